"""The latest turn that a person typed in a session, once it is done."""

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.previews import preview
from ledger.domain.rules.rights import sees_turn, who_is_told_of
from ledger.domain.state.turns import Turn


def trouble(turn: Turn) -> Trouble | None:
    if not (turn.typed and turn.end and turn.state == "done" and turn.is_latest) or turn.dismissed:
        return None
    owner, text = who_is_told_of(turn), preview(turn.end.reply or "")
    actions = {"dismiss_turn": owner}
    return Trouble(owner, turn.changed_by, turn.changed_at, None, actions, owner_preview=text, pushed=not turn.watched)


KIND = FiledKind(Turn, trouble, sees_turn, urgent=False)
