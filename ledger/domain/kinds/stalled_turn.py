"""A turn that has stopped moving, waits where its people cannot see, or ended with no answer."""

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.previews import preview
from ledger.domain.rules.rights import Who, sees_turn, who_is_told_of, who_stops
from ledger.domain.state.turns import Turn


def trouble(turn: Turn) -> Trouble | None:
    if (reason := turn.stall) is None:
        return None
    audience, end = who_is_told_of(turn), turn.end
    actions = {"stop_turn": who_stops(turn)} if turn.state == "running" else {}
    if reason == "unanswered" and end and end.reply and end.reply.strip():
        actions["post_reply"] = Who(turn.agent, turn.room)
    texts = {"at_host_prompt": turn.prompt, "failed": end and end.detail}
    for_owner = texts.get(reason) or (turn.start.title if turn.typed else None)
    return Trouble(
        audience=audience,
        began=turn.changed_by,
        since=turn.changed_at,
        reason=reason,
        actions=actions | {"dismiss_turn": audience},
        preview=(lambda: preview(turn.decider_names)) if reason == "needs_approval" else None,
        wake=turn.awaited[0].wake if reason == "unanswered" else turn.first_wake,
        owner_preview=for_owner and preview(for_owner),
    )


KIND = FiledKind(Turn, trouble, sees_turn)
