"""Whether an agent can take turns at all."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, assert_never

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


class AgentOverBudget(Event, frozen=True):
    """The agent has cost `spent_usd`, which is over its budget for the period that `ends_at`. No turn is tried."""

    TYPE = "availability.over_budget"

    spent_usd: str
    ends_at: Instant


class AgentWithinBudget(Event, frozen=True):
    """The period is over, or the limit was raised."""

    TYPE = "availability.within_budget"


class AvailabilityErased(Event, frozen=True):
    """What the agent's host said of its failures was erased."""

    TYPE = "availability.erased"
    ERASES: ClassVar[dict[str, Any]] = {"detail": ""}


AvailabilityEvent = (
    AgentUnavailable
    | TrialOpened
    | TrialClaimed
    | AgentAvailable
    | AgentOverBudget
    | AgentWithinBudget
    | AvailabilityErased
    | TimersSetBack
)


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
    over_budget: AgentOverBudget | None = None
    passed: Stamp = Stamp(0, 0.0, None)

    @property
    def agent(self) -> str:
        return self.id

    @property
    def reason(self) -> Literal[Cause, "budget"] | None:
        return "budget" if self.over_budget else self.cause

    @property
    def ends_at(self) -> Instant:
        """Or at least, when it is next tried."""
        return self.over_budget.ends_at if self.over_budget else self.retry_at

    def holds(self, room: str) -> bool:
        is_tried = self.trial and self.trial.room in (None, room)
        return self.over_budget is not None or (self.cause is not None and not is_tried)

    def evolve(self, event: AvailabilityEvent, stamp: Stamp) -> Self:
        match event:
            case AgentUnavailable():
                began = (self.position, self.since) if event.cause == self.cause else (stamp.position, stamp.at)
                return type(self)(
                    self.id,
                    event.cause,
                    event.room,
                    event.detail,
                    *began,
                    event.retry_at,
                    None,
                    self.over_budget,
                    self.passed,
                )
            case TrialOpened():
                return replace(self, trial=event, retry_at=stamp.at)
            case TrialClaimed():
                return replace(self, trial=None, retry_at=stamp.at + BETWEEN_TRIALS)
            case AgentAvailable():
                return replace(self, cause=None, trial=None)
            case AgentOverBudget():
                passed = self.passed if self.over_budget else Stamp(stamp.position, stamp.at, None)
                return replace(self, over_budget=event, passed=passed)
            case AgentWithinBudget():
                return replace(self, over_budget=None)
            case AvailabilityErased():
                return replace(self, detail="")
            case TimersSetBack():
                over_budget = None if self.passed.at > stamp.at else self.over_budget
                return replace(
                    self,
                    over_budget=over_budget,
                    since=min(self.since, stamp.at),
                    retry_at=min(self.retry_at, stamp.at),
                )
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.over_budget:
            yield deadline(self.over_budget.ends_at)
        elif self.cause and self.trial is None:
            yield deadline(self.retry_at)
        elif self.trial and self.trial.room:  # that lane may lose its wakes or its window before it is claimed
            yield deadline(self.retry_at + BETWEEN_TRIALS)


def availability_of(facts: Facts, agent: str) -> Availability:
    return facts.get(Availability, agent) or Availability(agent)
