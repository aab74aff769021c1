"""Whether an agent can take turns at all."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, assert_never

from msgspec.structs import replace

from ledger.contract.agents import Cause
from ledger.domain.model import Aggregate, Entry, Event, Facts, Instant, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack

BETWEEN_TRIALS = 900.0


class AgentUnavailable(Event, frozen=True):
    """A turn in `room` failed for a cause that would fail every other. `detail` is the start of what the host said."""

    TYPE = "availability.lost"
    cause: Cause
    room: str
    detail: str
    retry_at: Instant


class TrialOpened(Event, frozen=True):
    """One delivery may go out: for `room`, or with none for whichever lane is claimed first."""

    TYPE = "availability.trial_opened"
    room: str | None


class TrialClaimed(Event, frozen=True):
    """The trial went out as `delivery`, so every lane is held again."""

    TYPE = "availability.trial_claimed"
    delivery: str


class AgentAvailable(Event, frozen=True):
    """A turn ended as done, or the owner resumed the agent."""

    TYPE = "availability.regained"


class AvailabilityErased(Event, frozen=True):
    """What the agent's host said of its failures was erased."""

    TYPE = "availability.erased"
    ERASES: ClassVar[dict[str, Any]] = {"detail": ""}


AvailabilityEvent = AgentUnavailable | TrialOpened | TrialClaimed | AgentAvailable | AvailabilityErased | TimersSetBack


class Availability(Aggregate, frozen=True):
    KIND = "availability"
    EVENTS = AvailabilityEvent
    ID_PARTS = ("agent",)

    cause: Cause | None = None
    room: str = ""
    detail: str = ""
    position: int = 0
    """Of the event that began its present trouble. A trial that fails for the same cause is no new one."""
    since: Instant = 0.0
    retry_at: Instant = 0.0
    trial: TrialOpened | None = None

    @property
    def agent(self) -> str:
        return self.id

    def holds(self, room: str) -> bool:
        return self.cause is not None and not (self.trial and self.trial.room in (None, room))

    def evolve(self, event: AvailabilityEvent, stamp: Stamp) -> Self:
        match event:
            case AgentUnavailable():
                began = (self.position, self.since) if event.cause == self.cause else (stamp.position, stamp.at)
                return type(self)(self.id, event.cause, event.room, event.detail, *began, event.retry_at)
            case TrialOpened():
                return replace(self, trial=event, retry_at=stamp.at)
            case TrialClaimed():
                return replace(self, trial=None, retry_at=stamp.at + BETWEEN_TRIALS)
            case AgentAvailable():
                return replace(self, cause=None, trial=None)
            case AvailabilityErased():
                return replace(self, detail="")
            case TimersSetBack():
                return replace(self, since=min(self.since, stamp.at), retry_at=min(self.retry_at, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.cause and self.trial is None:
            yield deadline(self.retry_at)
        elif self.trial and self.trial.room:  # that lane may lose its wakes or its window before it is claimed
            yield deadline(self.retry_at + BETWEEN_TRIALS)


def availability_of(facts: Facts, agent: str) -> Availability:
    return facts.get(Availability, agent) or Availability(agent)
