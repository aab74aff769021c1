"""Deliveries: each is one attempt to hand a lane's wakes to the agent's host."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, assert_never

from msgspec.structs import replace

from ledger.contract.agents import Cause
from ledger.contract.wakes import BlockReason, DeliveryState, ReplyMode, ReportOutcome, Resolution, TurnOutcome
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.lanes import lane_id

LONGEST_BUSY = 3600.0
_AFTER_A_TURN = ("turn_failed", "interrupted")


class DeliveryClaimed(Event, frozen=True):
    """A window took a lane's wakes. `first_wake` is the position of the oldest; `people` are the persons among
    `senders`; `room_named` says whether the claim asked for this room."""

    TYPE = "delivery.claimed"
    agent: str
    room: str
    window: str
    epoch: int
    consume_within: float
    wakes: tuple[str, ...] = ()
    first_wake: int = 0
    senders: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    room_named: bool = False
    post_reply: ReplyMode = "never"


class DeliveryReported(Event, frozen=True):
    """What the host answered."""

    TYPE = "delivery.reported"
    outcome: ReportOutcome
    detail: str | None
    route: str | None
    host_session: str | None


class DeliveryChecked(Event, frozen=True):
    """Evidence that the agent did, or did not yet, take the delivery into a turn."""

    TYPE = "delivery.checked"
    consumed: bool
    busy: bool
    evidence: str | None


class DeliveryServed(Event, frozen=True):
    """A turn serves the delivery, which does not yet prove consumption."""

    TYPE = "delivery.served"
    turn: str


class DeliveryNeedsNoReply(Event, frozen=True):
    """The agent chose not to answer."""

    TYPE = "delivery.no_reply"


class TurnFinished(Event, frozen=True):
    """The turn that the delivery started has ended."""

    TYPE = "delivery.turn_finished"
    outcome: TurnOutcome
    detail: str | None
    cause: Cause | None = None


class DeliveryRefused(Event, frozen=True):
    """The agent surely did not get the delivery."""

    TYPE = "delivery.refused"


class DeliveryConsumed(Event, frozen=True):
    """The agent took the delivery into a turn."""

    TYPE = "delivery.consumed"


class DeliveryBlocked(Event, frozen=True):
    """The delivery needs a person, or its reason for that changed."""

    TYPE = "delivery.blocked"
    reason: BlockReason


class DeliveryResolved(Event, frozen=True):
    """A person settled a blocked delivery."""

    TYPE = "delivery.resolved"
    action: Resolution


class DeliveryTimerStopped(Event, frozen=True):
    """The deadline came while its window had a pending permission or its turn had stalled, so it stands still."""

    TYPE = "delivery.timer_stopped"


class DeliveryTimerRestarted(Event, frozen=True):
    """The wait that stopped the deadline is over, so the deadline restarts in full."""

    TYPE = "delivery.timer_restarted"


class DeliveryDeadlineRestarted(Event, frozen=True):
    """The deadline passed while the ledger was away, and restarted in full."""

    TYPE = "delivery.deadline_restarted"


class DeliveryErased(Event, frozen=True):
    """What the host said about the delivery was erased."""

    TYPE = "delivery.erased"
    ERASES: ClassVar[dict[str, Any]] = {"detail": None, "evidence": None}


DeliveryEvent = (
    DeliveryClaimed | DeliveryReported | DeliveryChecked | TurnFinished | DeliveryRefused | DeliveryConsumed
    | DeliveryBlocked | DeliveryResolved | DeliveryTimerStopped | DeliveryTimerRestarted | DeliveryDeadlineRestarted
    | DeliveryServed | DeliveryNeedsNoReply | DeliveryErased | TimersSetBack
)  # fmt: skip


class Delivery(Aggregate, frozen=True):
    KIND = "delivery"
    EVENTS = DeliveryEvent

    claim: DeliveryClaimed = DeliveryClaimed("", "", "", 0, 0.0)
    position: int = 0
    at: Instant = 0.0
    due_at: Instant | None = None
    state: DeliveryState = "claimed"
    reason: BlockReason | None = None
    blocked_at: Instant = 0.0
    blocked_by: int = 0
    """The position of the event that began its present trouble. A failed turn is a new one."""
    report: DeliveryReported | None = None
    last_check: DeliveryChecked | None = None
    checked_at: Instant = 0.0
    turn_id: str | None = None
    finish: TurnFinished | None = None
    interrupted: bool = False
    no_reply: bool = False
    resolved_by: str | None = None
    misdated: bool = False
    erased: bool = False

    @property
    def agent(self) -> str:
        return self.claim.agent

    @property
    def room(self) -> str:
        return self.claim.room

    @property
    def turn(self) -> TurnOutcome | None:
        return self.finish.outcome if self.finish else None

    @property
    def in_flight(self) -> bool:
        return self.state in ("claimed", "accepted")

    @property
    def is_spent(self) -> bool:
        """Whether it counts toward the agent's daily budget. One whose true day is unknown does not."""
        return self.state != "refused" and not self.misdated

    @property
    def bars_its_window(self) -> bool:
        """A host that swallowed one delivery would swallow the next. One whose turn failed is still listening."""
        return self.state == "blocked" and self.reason not in _AFTER_A_TURN

    def evolve(self, event: DeliveryEvent, stamp: Stamp) -> Self:
        match event:
            case DeliveryClaimed():
                return type(self)(self.id, event, stamp.position, stamp.at, stamp.at + event.consume_within)
            case DeliveryReported():
                accepted = self.state == "claimed" and event.outcome == "accepted"
                return replace(self, report=event, state="accepted" if accepted else self.state)
            case DeliveryChecked():
                due_at = self.due_at
                if event.busy and due_at is not None:
                    due_at = max(due_at, min(stamp.at + self.claim.consume_within, self.at + LONGEST_BUSY))
                return replace(self, last_check=event, checked_at=stamp.at, due_at=due_at)
            case TurnFinished():
                return replace(self, finish=event, interrupted=False)
            case DeliveryServed():
                return replace(self, turn_id=event.turn)
            case DeliveryNeedsNoReply():
                return replace(self, no_reply=True)
            case DeliveryRefused():
                return replace(self, state="refused", reason=None)
            case DeliveryConsumed():
                return replace(self, state="consumed", reason=None)
            case DeliveryBlocked():
                since = self.blocked_at if self.state == "blocked" else stamp.at
                is_new = self.state != "blocked" or event.reason in _AFTER_A_TURN
                by = stamp.position if is_new else self.blocked_by
                delivery = replace(self, state="blocked", reason=event.reason, blocked_at=since, blocked_by=by)
                return replace(delivery, interrupted=event.reason == "interrupted")
            case DeliveryResolved():
                state = "resent" if event.action == "resend" else "dismissed"
                return replace(self, state=state, reason=None, resolved_by=stamp.actor)
            case DeliveryTimerStopped():
                return replace(self, due_at=None)
            case DeliveryTimerRestarted() | DeliveryDeadlineRestarted():
                return replace(self, due_at=stamp.at + self.claim.consume_within)
            case DeliveryErased():
                return replace(
                    self,
                    report=self.report and replace(self.report, detail=None),
                    last_check=self.last_check and replace(self.last_check, evidence=None),
                    finish=self.finish and replace(self.finish, detail=None),
                    erased=True,
                )
            case TimersSetBack():
                return self._set_back(stamp.at)
            case _:
                assert_never(event)

    def _set_back(self, now: Instant) -> Self:
        delivery = replace(self, misdated=self.misdated or self.at > now)
        if self.state == "blocked":
            return replace(delivery, blocked_at=min(self.blocked_at, now))
        if self.in_flight:
            due_at = self.due_at and min(self.due_at, now + self.claim.consume_within)
            return replace(delivery, at=min(self.at, now), due_at=due_at, checked_at=min(self.checked_at, now))
        return delivery

    def entries(self) -> Iterator[Entry]:
        if self.is_spent:
            yield SPENT_BY_AGENT.entry(self.agent, self.at)
        if self.in_flight or self.bars_its_window:
            yield HOLDING_LANE.entry(lane_id(self.agent, self.room), self.position)
        if self.in_flight:
            yield IN_FLIGHT_AT_WINDOW.entry(self.claim.window, self.position)
            if self.due_at is not None:
                yield deadline(self.due_at)


SPENT_BY_AGENT: Lookup[Delivery] = Lookup("spent")
HOLDING_LANE: Lookup[Delivery] = Lookup("holding")
IN_FLIGHT_AT_WINDOW: Lookup[Delivery] = Lookup("in_flight")
