"""Each event of a timeline in plain words, as far as its reader may know it."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from api.audit.spans import span
from api.locale import Language, Words
from api.locale.requests import NOT_FOLLOWED, SCOPES
from api.locale.verdicts import CAUSES, LABELS
from ledger.contract.audit import Step
from ledger.contract.scopes import session_scope
from ledger.contract.values import as_time
from ledger.domain.model import Facts
from ledger.domain.previews import permission_preview
from ledger.domain.rules.rights import existing, sees_permission
from ledger.domain.rules.rule import Actor
from ledger.domain.state.availability import AgentUnavailable
from ledger.domain.state.deliveries import (
    DeliveryChecked,
    DeliveryReported,
    DeliveryResolved,
    DeliveryServed,
    DeliveryTimerRestarted,
    TurnFinished,
)
from ledger.domain.state.directory import Account
from ledger.domain.state.permissions import (
    Permission,
    PermissionAnsweredAtTerminal,
    PermissionDecided,
    PermissionRequested,
)
from ledger.domain.state.policies import PolicySet, SwitchSet
from ledger.domain.state.pushes import PushFailed, PushOutcome, PushSent
from ledger.domain.state.turn_events import TurnAwaitsApproval, TurnEnded, TurnResumed
from ledger.domain.state.wakes import CancelCause, Wake, WakeQueued
from ledger.domain.state.windows import Assignment, WindowAssigned
from ledger.store.records import Record, kind_of

_LONGEST_QUOTE = 2000

CANCEL_CAUSES: dict[CancelCause, Words] = {
    "cancelled": Words("someone cancelled it while it was queued"),
    "dismissed": Words("its blocked delivery was dismissed"),
    "message_retracted": Words("its message was retracted"),
    "agent_removed": Words("the agent was removed from the room"),
    "mention_removed": Words("its message was edited, and no longer mentions the agent"),
    "room_archived": Words("its room was archived"),
    "erased": Words("its text was erased"),
    "card_finished": Words("its card was finished"),
    "card_reassigned": Words("its card was reassigned"),
}

# By event type, with a suffix where `_variant` gives one. `{id}` is the id of the event's stream.
STEPS = {
    "wake.queued/mention": Words("{sender} mentioned {agent} in message {message}."),
    "wake.queued/message": Words("{sender} posted message {message} to {agent}."),
    "wake.queued/request": Words("{sender} asked to wake {agent}."),
    "wake.queued/card": Words("Card {card} needs {agent}."),
    "wake.claimed": Words("The wake went into delivery {delivery}."),
    "wake.requeued": Words("The wake is queued again."),
    "wake.blocked": Words("The wake is blocked with delivery {delivery}."),
    "wake.consumed": Words("The wake was consumed in delivery {delivery}."),
    "wake.heard": Words("Its earlier delivery {delivery} proved consumed, so the agent may get it twice."),
    "wake.cancelled": Words("The wake was cancelled: {cause}."),
    "wake.deferred": Words("Still queued: {hold}. It gets {seconds} more."),
    "wake.withheld": Words("Held: card {card} is over its budget."),
    "wake.released": Words("No budget holds the wake any more."),
    "wake.moved": Words("It went to the stand-in {agent}."),
    "wake.overdue": Words("Overdue: {hold}."),
    "delivery.claimed": Words(
        "Window {window} (epoch {epoch}) claimed delivery {id}, to be consumed within {consume_within}."
    ),
    "delivery.reported/accepted": Words("The host accepted it, which only means queued."),
    "delivery.reported/refused": Words("The host refused it."),
    "delivery.reported/uncertain": Words("It is uncertain whether the host got it."),
    "delivery.checked/consumed": Words("Check: consumed."),
    "delivery.checked/busy": Words("Check: not consumed; the host is in another turn."),
    "delivery.checked": Words("Check: not consumed."),
    "delivery.turn_finished/done": Words("The turn finished."),
    "delivery.turn_finished/failed": Words("The turn failed."),
    "delivery.turn_finished/stopped": Words("The turn was stopped."),
    "delivery.no_reply": Words("The agent said that no reply is needed."),
    "delivery.refused": Words("Delivery {id} surely did not reach the agent."),
    "delivery.consumed": Words("The agent took delivery {id} into a turn."),
    "delivery.blocked": Words("Delivery {id} is blocked: {reason}."),
    "delivery.resolved/resend": Words("Delivery {id} was resent."),
    "delivery.resolved/dismiss": Words("Delivery {id} was dismissed."),
    "delivery.timer_stopped": Words(
        "The deadline stands still while a permission is pending, or its turn has stalled."
    ),
    "delivery.timer_restarted": Words("That wait is over, so the deadline restarts."),
    "delivery.deadline_restarted": Words("The deadline passed while the ledger was away, so it restarts."),
    "turn.started": Words("Turn {id} began."),
    "turn.prompted": Words("It waits at a prompt that only its host can show."),
    "turn.prompt_closed": Words("The host's prompt is closed."),
    "turn.silent": Words("The turn has gone silent."),
    "turn.timer_stopped": Words("The turn's timer stands still while it waits."),
    "turn.resumed": Words("The turn's timer starts over."),
    "turn.awaits_approval/overdue": Words("Those who asked are told that it waits for an approval."),
    "turn.awaits_approval": Words("No overdue request is left."),
    "turn.stop_requested": Words("The host was asked to stop the turn."),
    "turn.stop_unconfirmed": Words("The host has not confirmed the stop."),
    "turn.ended/done": Words("Turn {id} is done."),
    "turn.ended/failed": Words("Turn {id} failed."),
    "turn.ended/stopped": Words("Turn {id} was stopped."),
    "turn.interrupted": Words("Turn {id} was interrupted: its window or its machine has gone."),
    "turn.answered": Words("The agent answered with message {message}."),
    "turn.excused": Words("No answer is awaited any more."),
    "turn.unanswered": Words("The agent has posted nothing since."),
    "turn.dismissed": Words("The turn's item was dismissed."),
    "availability.lost": Words("The agent is unavailable: {cause}."),
    "availability.trial_opened": Words("One delivery may go out as a trial."),
    "availability.trial_claimed": Words("Delivery {delivery} is the trial."),
    "availability.over_budget": Words("The agent has cost more than its budget for the period."),
    "availability.within_budget": Words("The agent is within its budget again."),
    "availability.regained": Words("The agent is available again."),
    "timers.set_back": Words("The clock was set back, so its timer restarts."),
    "window.opened": Words("Window {id} came online ({kind}, epoch {epoch})."),
    "window.closed": Words("Window {id} was closed."),
    "window.lapsed": Words("Window {id} stopped renewing its lease, and went offline."),
    "window.assigned/here": Words("This room was assigned to window {window}."),
    "window.assigned/default": Words("Window {window} became the agent's default."),
    "window.assigned/elsewhere": Words("Window {window} was assigned to another room."),
    "window.assigned": Words("A window's assignment was cleared."),
    "policy.set/paused": Words("The agent is paused."),
    "policy.set": Words(
        "The agent's policy: not paused, daily budget {daily_deliveries}, debounce {debounce}, backoff {backoff}, "
        "loop limit {loop_limit}."
    ),
    "switch.set/paused": Words("Every agent was paused."),
    "switch.set": Words("The pause on every agent was lifted."),
    "permission.requested": Words("Permission {id} was asked for: {preview}"),
    "permission.decided/approved": Words("Permission {id} was approved."),
    "permission.decided/rule_approved": Words("Permission {id} was allowed by a standing rule."),
    "permission.decided/rule_denied": Words("Permission {id} was denied by a standing rule."),
    "permission.decided": Words("Permission {id} was denied."),
    "permission.overdue": Words("Permission {id} is overdue."),
    "permission.expired": Words("Permission {id} expired unanswered."),
    "permission.withdrawn": Words("Permission {id} was withdrawn."),
    "permission.answered_at_terminal/answered": Words("Permission {id} was answered at the terminal."),
    "permission.answered_at_terminal/allowed": Words("Permission {id} was allowed at the terminal, and ran."),
    "permission.answered_at_terminal/denied": Words("Permission {id} was refused at the terminal, and did not run."),
    "push.sent": Words("A push about it went to {account}."),
    "push.sent/reminder": Words("A reminder about it went to {account}."),
    "push.failed/retried": Words("A push to {account} failed: {cause}. The next try is in {retry_in}."),
    "push.failed": Words("A push to {account} failed for good: {cause}."),
    "push.dropped": Words("A push to {account} was not sent: {cause}."),
}
_PUSH_CAUSES = {
    "refused": Words("the receiver refused it"),
    "unreachable": Words("the receiver could not be reached"),
    "key_missing": Words("the server lacks the key to its channel"),
    "not_allowed": Words("its destination is no longer allowed"),
    "interrupted": Words("the server stopped while sending it"),
    "settled": Words("the item was settled first"),
    "destination_removed": Words("its destination was removed"),
}
_WITHHELD = Words("A permission request was pending.")
_CHANGED = Words("What was approved instead: {preview}")
_FOR_SESSION = Words("For the session, it allows {scope}.")
_KINDS = {"attended": Words("attended"), "sentinel": Words("sentinel")}
_QUOTED = {
    "route": Words("Route: {text}"),
    "host_session": Words("Host session: {text}"),
    "detail": Words("The host said: {text}"),
    "evidence": Words("Evidence: {text}"),
}
_CODES: dict[str, dict[Any, Words]] = {
    "hold": LABELS,
    "reason": LABELS,
    "cause": {**CANCEL_CAUSES, **_PUSH_CAUSES, **CAUSES},
    "kind": _KINDS,
}
_AFTER_A_DECISION = (DeliveryTimerRestarted, TurnResumed, TurnAwaitsApproval)
_SPANS = ("seconds", "consume_within", "debounce", "backoff", "retry_in")


def _variant(record: Record, wake: Wake) -> str | None:
    match record.event:
        case WakeQueued(reason=reason):
            return reason
        case DeliveryResolved(action=action):
            return action
        case DeliveryReported() | TurnFinished() | TurnEnded() as answer:
            return answer.outcome
        case TurnAwaitsApproval(deciders=(_, *_)):
            return "overdue"
        case DeliveryChecked(consumed=True):
            return "consumed"
        case DeliveryChecked(busy=True):
            return "busy"
        case PolicySet(paused=True) | SwitchSet(paused=True):
            return "paused"
        case PermissionDecided(rules=(_, *_), decision=decision):
            return f"rule_{decision}"
        case PermissionDecided(decision="approved" | "approved_for_session"):
            return "approved"
        case PermissionAnsweredAtTerminal(answer=given):
            return given
        case PushSent(reminder=True):
            return "reminder"
        case PushFailed(retry_in=float()):
            return "retried"
        case WindowAssigned(window=str()):
            room = Assignment(kind_of(record.stream)[1]).room
            return "default" if room is None else "here" if room == wake.room else "elsewhere"
    return None


def _worded(facts: Facts, name: str, value: Any, language: Language) -> Any:
    if name in ("sender", "agent", "account"):
        return existing(facts, Account, value).display_name
    if name in _SPANS and value is not None:
        return span(value, language)
    if name in _CODES and value in _CODES[name]:
        said = _CODES[name][value].say(language)
        return said[0].lower() + said[1:]
    return value


def _what_it_meant(
    event: PermissionDecided | PermissionAnsweredAtTerminal, permission: Permission, language: Language
) -> Iterator[str]:
    request = permission.request
    if isinstance(event, PermissionAnsweredAtTerminal):
        if permission.decided_by:
            yield NOT_FOLLOWED.say(language, who=permission.decided_by)
    elif event.decision in ("approved", "approved_for_session") and not permission.erased:
        if event.updated_input is not None and event.updated_input != request.input:
            yield _CHANGED.say(language, preview=permission_preview(replace(request, input=event.updated_input)))
        if event.decision == "approved_for_session" and request.kind == "tool":
            scope = session_scope(request.tool, request.input, request.cwd, event.updated_input)
            words = SCOPES[scope.kind].say(language, tool=request.tool, target=scope.target)
            yield _FOR_SESSION.say(language, scope=words)


def _detail(facts: Facts, record: Record, wake: Wake, language: Language) -> str:
    event, variant = record.event, _variant(record, wake)
    values = {name: _worded(facts, name, value, language) for name, value in asdict(event).items()}
    if isinstance(event, PermissionRequested):
        values["preview"] = permission_preview(event)
    words = STEPS.get(f"{event.TYPE}/{variant}" if variant else event.TYPE)
    lines = [words.say(language, **values | {"id": kind_of(record.stream)[1]}) if words else event.TYPE]
    if isinstance(event, PermissionDecided | PermissionAnsweredAtTerminal):
        lines += _what_it_meant(event, existing(facts, Permission, kind_of(record.stream)[1]), language)
    # A typed turn in another room can make an agent unavailable, and its words are the owner's alone.
    for name, label in () if isinstance(event, AgentUnavailable) else _QUOTED.items():
        if text := values.get(name):
            lines.append(label.say(language, text=text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"))
    return "\n".join(lines)


def steps(today: Facts, reader: Actor, wake: Wake, records: Sequence[Record], language: Language) -> Iterator[Step]:
    """Of a permission that the reader may not read today, they say only that one was pending."""
    readable: set[str] = set()
    has_turn = any(isinstance(record.event, TurnEnded) for record in records)
    for record in records:
        if isinstance(record.event, DeliveryServed) or (has_turn and isinstance(record.event, TurnFinished)):
            continue  # the turn's own events say the same
        kind, id = kind_of(record.stream)
        when: dict[str, Any] = {"position": record.position, "at": as_time(record.at), "type": record.event.TYPE}
        if isinstance(record.event, PushOutcome):
            # One push may tell of several things, and who was asked is part of a permission.
            if not set(record.event.about).isdisjoint(readable):
                yield Step(**when, actor=None, detail=_detail(today, record, wake, language))
        elif kind is not Permission or sees_permission(today, reader, existing(today, Permission, id)):
            readable.add(record.stream)
            # The actor of a restart is whoever answered the permission.
            is_by_rules = isinstance(record.event, PermissionDecided) and record.event.rules
            actor = None if is_by_rules or isinstance(record.event, _AFTER_A_DECISION) else record.actor
            yield Step(**when, actor=actor, detail=_detail(today, record, wake, language))
        elif isinstance(record.event, PermissionRequested):
            yield Step(**when, actor=None, detail=_WITHHELD.say(language))
