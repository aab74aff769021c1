"""An agent's policy, and the gates that hold its lanes."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Query, SetCommand
from ledger.contract.periods import Unit, ZoneName
from ledger.contract.values import Count, Dollars, Flag, Id, Period, Seconds
from ledger.contract.windows import AssignmentView, WindowView

Hold = Literal[
    "paused", "agent_unavailable", "card_budget", "in_flight", "no_window", "behind_blocked", "agent_loop",
    "over_budget", "backoff", "debounce",
]  # fmt: skip
# There is no mode that bypasses approvals: nothing sent over the network may switch them off on someone's machine.
PermissionMode = Literal["default", "acceptEdits", "plan", "dontAsk"]

Cause = Literal["usage_limit", "billing", "login"]
"""Why an agent can take no turn at all."""


class SetAgentPolicy(SetCommand):
    """Change when, how often and by whom an agent may be woken."""

    agent: Id
    paused: Flag = False
    debounce: Seconds = 0.0
    daily_deliveries: Count = 1000
    overdue_after: Period = 300.0
    backoff: Seconds = 5.0
    loop_limit: Annotated[Count, Field(ge=1)] = 20
    allowed_senders: Annotated[tuple[Id, ...], Field(max_length=10_000)] | None = None
    stand_in: Id | None = None
    permission_mode: PermissionMode = "default"
    quiet_after: Period = 900.0
    answer_within: Seconds = 60.0


class PauseAll(Command[Done]):
    """Hold, or release, every wake of every agent."""

    paused: Flag


class ResumeAgent(Command[Done]):
    """End the hold on an agent that is unavailable, without waiting for a trial."""

    agent: Id


class SetAgentBudget(Command[Done]):
    """Limit what an agent may cost in each day, week or month, or with null lift the limit. Past it, it is held."""

    agent: Id
    limit_usd: Dollars | None
    per: Unit | None = None
    tz: ZoneName = "UTC"


class BudgetView(Model):
    """`spent_usd` is for the present period, which ends at `until`."""

    limit_usd: str
    per: Unit
    tz: str
    spent_usd: str
    unpriced_calls: int
    until: AwareDatetime


class PolicyView(Model):
    paused: bool
    debounce: float
    daily_deliveries: int
    overdue_after: float
    backoff: float
    loop_limit: int
    allowed_senders: list[str] | None
    stand_in: str | None
    permission_mode: PermissionMode
    quiet_after: float
    answer_within: float


class Unavailability(Model):
    """From `retry_at`, one lane is let through as a trial. For a budget, that is the end of its period."""

    cause: Literal[Cause, "budget"]
    since: AwareDatetime
    retry_at: AwareDatetime


class LaneView(Model):
    """An agent's wakes in one room. `hold` is what keeps, or would keep, a queued wake from ringing `window`."""

    room: str
    room_name: str
    queued: int
    hold: Hold | None
    window: str | None


class AgentView(Model):
    id: str
    name: str
    owner: str
    all_paused: bool
    policy: PolicyView
    windows: list[WindowView]
    assignments: list[AssignmentView]
    lanes: list[LaneView]
    unavailable: Unavailability | None = None
    budget: BudgetView | None = None


class GetAgent(Query[AgentView], path="/v1/agents/{id}"):
    """An agent's policy, windows, assignments and lanes, for the agent, its owner and the service."""

    id: Id
