"""Wakes: each is one reason to wake one agent in one room."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec.structs import replace

from ledger.contract.agents import Hold
from ledger.contract.directory import AccountKind
from ledger.contract.wakes import CardOccasion, WakeReason, WakeState
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.tokens import digest_of

CancelCause = Literal[
    "cancelled", "dismissed", "message_retracted", "agent_removed", "card_finished", "card_reassigned",
    "mention_removed", "room_archived", "erased",
]  # fmt: skip


class WakeQueued(Event, frozen=True, omit_defaults=True):
    """A wake was made. That of a message refers to it (the room's `message_number`th) and holds no text.
    `card_term` counts the card's reassignments so far. `agent_unavailable` says that its agent was, just then."""

    TYPE = "wake.queued"
    agent: str
    room: str
    reason: WakeReason
    sender: str
    sender_kind: AccountKind
    overdue_after: float
    text: str = ""
    message: str | None = None
    message_number: int | None = None
    card: str | None = None
    card_term: int = 0
    occasion: CardOccasion | None = None
    agent_unavailable: bool = False
    key: str | None = None


class WakeClaimed(Event, frozen=True):
    """A delivery took the wake."""

    TYPE = "wake.claimed"
    delivery: str


class WakeRequeued(Event, frozen=True):
    """Its delivery was refused or resent, so the wake is queued again."""

    TYPE = "wake.requeued"
    delivery: str


class WakeBlocked(Event, frozen=True):
    """Its delivery is blocked."""

    TYPE = "wake.blocked"
    delivery: str


class WakeConsumed(Event, frozen=True):
    """The agent took the wake into a turn."""

    TYPE = "wake.consumed"
    delivery: str


class WakeHeard(Event, frozen=True):
    """An earlier delivery of the wake proved consumed while a newer one held it."""

    TYPE = "wake.heard"
    delivery: str


class WakeCancelled(Event, frozen=True):
    """The wake will not be delivered."""

    TYPE = "wake.cancelled"
    cause: CancelCause


class WakeDeferred(Event, frozen=True):
    """The wake would be overdue, but its hold ends by itself, so it gets `seconds` more. Only format 1 holds this."""

    TYPE = "wake.deferred"
    hold: Hold
    seconds: float


class WakeOverdue(Event, frozen=True):
    """The wake has been queued too long. `hold` is `due` if nothing holds it and its window does not claim it."""

    TYPE = "wake.overdue"
    hold: Hold | Literal["due"]


class WakeWithheld(Event, frozen=True):
    """`card`, which is the wake's card or one above it, is over its budget. The wake stays queued and cannot ring."""

    TYPE = "wake.withheld"
    card: str


class WakeReleased(Event, frozen=True):
    """No card's budget holds the wake any more."""

    TYPE = "wake.released"


class WakeMoved(Event, frozen=True):
    """The queued wake's agent cannot take it, so it went to the stand-in `agent`."""

    TYPE = "wake.moved"
    agent: str


class WakeOutlived(Event, frozen=True):
    """The wake's text is older than texts are kept, and is erased once the wake is settled."""

    TYPE = "wake.outlived"


class WakeErased(Event, frozen=True):
    """The wake's own text was erased."""

    TYPE = "wake.erased"
    ERASES: ClassVar[dict[str, Any]] = {"text": ""}


WakeEvent = (
    WakeQueued | WakeClaimed | WakeRequeued | WakeBlocked | WakeConsumed | WakeHeard | WakeCancelled | WakeDeferred
    | WakeOverdue | WakeWithheld | WakeReleased | WakeMoved | WakeOutlived | WakeErased | TimersSetBack
)  # fmt: skip


class Wake(Aggregate, frozen=True):
    KIND = "wake"
    EVENTS = WakeEvent

    made: WakeQueued = WakeQueued("", "", "request", "", "person", 0.0)
    position: int = 0
    at: Instant = 0.0
    overdue_at: Instant = 0.0
    overdue: bool = False
    state: WakeState = "queued"
    delivery: str | None = None
    heard_in: str | None = None
    cancel_cause: CancelCause | None = None
    cancelled_by: str | None = None
    withheld_by: str | None = None
    moved: int = 0
    """The position at which it last went to a stand-in."""
    claimed: int = 0
    """The position at which a delivery last took it."""
    outlived: bool = False
    erased: bool = False

    @property
    def settled(self) -> bool:
        return self.state in ("consumed", "cancelled")

    @property
    def agent(self) -> str:
        return self.made.agent

    @property
    def room(self) -> str:
        return self.made.room

    def was_written_by(self, account: str | None) -> bool:
        """A card's wake can be sent in the name of someone who did not write its title."""
        return self.made.sender == account and self.made.reason != "card"

    def evolve(self, event: WakeEvent, stamp: Stamp) -> Self:
        match event:
            case WakeQueued():
                return type(self)(self.id, event, stamp.position, stamp.at, stamp.at + event.overdue_after)
            case WakeClaimed():
                return replace(self, state="delivering", delivery=event.delivery, claimed=stamp.position)
            case WakeRequeued():
                return replace(self, state="queued", delivery=None, heard_in=None)
            case WakeBlocked():
                return replace(self, state="blocked")
            case WakeConsumed():
                return replace(self, state="consumed", delivery=event.delivery, cancel_cause=None, heard_in=None)
            case WakeHeard():
                return replace(self, heard_in=event.delivery)
            case WakeCancelled():
                holder = self.delivery if event.cause == "dismissed" else None
                return replace(
                    self, state="cancelled", delivery=holder, cancel_cause=event.cause, cancelled_by=stamp.actor
                )
            case WakeDeferred():
                return replace(self, overdue_at=stamp.at + event.seconds)
            case WakeOverdue():
                return replace(self, overdue=True)
            case WakeWithheld():
                return replace(self, withheld_by=event.card)
            case WakeReleased():
                return replace(self, withheld_by=None)
            case WakeMoved():
                return replace(self, made=replace(self.made, agent=event.agent), moved=stamp.position)
            case WakeOutlived():
                return replace(self, outlived=True)
            case WakeErased():
                return replace(self, made=replace(self.made, text=""), outlived=False, erased=True)
            case TimersSetBack() if self.settled:
                return self
            case TimersSetBack():
                overdue_at = min(self.overdue_at, stamp.at + self.made.overdue_after)
                return replace(self, at=min(self.at, stamp.at), overdue_at=overdue_at)
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        made = self.made
        if self.state == "queued":
            lane = lane_id(made.agent, made.room)
            yield (WITHHELD_IN_LANE if self.withheld_by else QUEUED_IN_LANE).entry(lane, self.position)
            if made.sender_kind == "person" and not self.withheld_by:
                yield QUEUED_BY_PEOPLE.entry(lane, self.position)
            if not self.overdue:
                yield deadline(self.overdue_at)
            if made.key:
                yield QUEUED_WITH_KEY.entry(keyed_lane(made.agent, made.room, made.key), self.position)
        if made.card and not self.settled:
            yield UNSETTLED_OF_CARD.entry(made.card, self.position)
        if made.reason == "card" and made.card and not self.erased:
            yield QUOTING_CARD.entry(made.card, self.position)
        if self.outlived and self.settled:
            yield OUTLIVED.entry("", self.position)


def keyed_lane(agent: str, room: str, key: str) -> str:
    """Four long ids would not fit in a key on PostgreSQL."""
    return digest_of(f"{lane_id(agent, room)}/{key}")


QUEUED_IN_LANE: Lookup[Wake] = Lookup("queued")
"""Those that may ring. The rest of a lane's queued wakes are withheld."""
WITHHELD_IN_LANE: Lookup[Wake] = Lookup("withheld")
QUEUED_BY_PEOPLE: Lookup[Wake] = Lookup("queued_by_people")
UNSETTLED_OF_CARD: Lookup[Wake] = Lookup("card_wakes")
QUEUED_WITH_KEY: Lookup[Wake] = Lookup("keyed_wakes")
QUOTING_CARD: Lookup[Wake] = Lookup("quoting_card")
OUTLIVED: Lookup[Wake] = Lookup("outlived_wakes")
