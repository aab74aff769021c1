"""What an agent may cost in each period. The hold that follows from passing it is in its availability."""

from typing import Self, assert_never

from msgspec.structs import replace

from ledger.contract.periods import CalendarPeriod, Unit, zone_named
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class AgentBudgetSet(Event, frozen=True):
    """A limit in dollars for each period in the zone `tz`, or None for no limit."""

    TYPE = "agent_budget.set"

    limit_usd: str | None
    per: Unit
    tz: str

    def period(self, now: Instant) -> CalendarPeriod:
        return CalendarPeriod.around(self.per, now, zone_named(self.tz))


class AgentBudgetNeared(Event, frozen=True):
    """The agent has spent most of its budget for the period that `ends_at`."""

    TYPE = "agent_budget.neared"

    spent_usd: str
    ends_at: Instant


class BudgetWarningDismissed(Event, frozen=True):
    """The owner has seen the warning, or the budget is passed."""

    TYPE = "agent_budget.dismissed"


class BudgetWarningEnded(Event, frozen=True):
    """The period is over, or the agent is well within its budget again."""

    TYPE = "agent_budget.cleared"


BudgetEvent = AgentBudgetSet | AgentBudgetNeared | BudgetWarningDismissed | BudgetWarningEnded | TimersSetBack


class AgentBudget(Aggregate, frozen=True):
    KIND = "agent_budget"
    EVENTS = BudgetEvent
    ID_PARTS = ("agent",)

    terms: AgentBudgetSet = AgentBudgetSet(None, "day", "UTC")
    warning: AgentBudgetNeared | None = None
    dismissed: bool = False
    position: int = 0
    at: Instant = 0.0

    @property
    def agent(self) -> str:
        return self.id

    @property
    def room(self) -> str:
        return ""

    def evolve(self, event: BudgetEvent, stamp: Stamp) -> Self:
        match event:
            case AgentBudgetSet():
                return type(self)(self.id, event)
            case AgentBudgetNeared():
                return type(self)(self.id, self.terms, event, False, stamp.position, stamp.at)
            case BudgetWarningDismissed():
                return replace(self, dismissed=True)
            case BudgetWarningEnded():
                return replace(self, warning=None)
            case TimersSetBack():
                return replace(self, warning=None) if self.at > stamp.at else self
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        limited = [BUDGETED_AGENTS.entry("", 0)] if self.terms.limit_usd is not None else []
        return [*limited, deadline(self.warning.ends_at)] if self.warning else limited


BUDGETED_AGENTS: Lookup[AgentBudget] = Lookup("budgeted_agents")
