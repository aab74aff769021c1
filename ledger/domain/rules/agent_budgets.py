"""Agents' budgets. As for a card's, `judge_agent` is told what the period has cost, in the same commit."""

from decimal import Decimal

from ledger.contract.agents import SetAgentBudget
from ledger.contract.errors import Refusal
from ledger.contract.periods import zone_named
from ledger.domain.model import Instant, World
from ledger.domain.rules.rights import known_agent, require
from ledger.domain.rules.rule import Actor, Subject, by_either
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.state.agent_budgets import (
    AgentBudget,
    AgentBudgetNeared,
    AgentBudgetSet,
    BudgetWarningDismissed,
    BudgetWarningEnded,
)
from ledger.domain.state.availability import AgentOverBudget, AgentWithinBudget, Availability, availability_of

WARN_AT = Decimal("0.8")


def set_agent_budget(world: World, actor: Actor, command: SetAgentBudget) -> None:
    agent = known_agent(world, actor, command.agent)
    require(actor is None or actor.id == agent.owner, "Only the owner of '{agent}' sets its budget.", agent=agent.id)
    present = (world.get(AgentBudget, agent.id) or AgentBudget(agent.id)).terms
    if command.per is None and command.limit_usd is not None and present.limit_usd is None:
        raise Refusal("invalid", "per: a limit is for each day, week or month. Say which.")
    keeps_zone = command.per is None and command.tz == "UTC"
    terms = AgentBudgetSet(
        command.limit_usd, command.per or present.per, present.tz if keeps_zone else zone_named(command.tz).key
    )
    if terms != present and (terms.limit_usd or present.limit_usd):
        world.record(AgentBudget, agent.id, terms)


def judge_agent(world: World, budget: AgentBudget, spent_usd: str) -> None:
    agent, spent, limit = budget.agent, Decimal(spent_usd), Decimal(budget.terms.limit_usd or "inf")
    ends_at, held = budget.terms.period(world.now).bounds[1], availability_of(world, agent).over_budget
    if spent > limit and not (held and held.ends_at == ends_at):
        world.record(Availability, agent, AgentOverBudget(spent_usd, ends_at))
        review_stand_ins(world, agent)
    elif held and spent <= limit:
        world.record(Availability, agent, AgentWithinBudget())
        review_stand_ins(world, agent)
    if spent > limit and budget.warning and not budget.dismissed:
        world.record(AgentBudget, agent, BudgetWarningDismissed())
    elif spent and WARN_AT * limit <= spent <= limit and not budget.warning:
        world.record(AgentBudget, agent, AgentBudgetNeared(spent_usd, ends_at))
    elif spent < WARN_AT * limit and budget.warning:
        world.record(AgentBudget, agent, BudgetWarningEnded())


def period_ended(world: World, budget: AgentBudget, due: Instant) -> None:
    world.record(AgentBudget, budget.id, BudgetWarningEnded())


SUBJECT = Subject((AgentBudget,), (by_either(SetAgentBudget, set_agent_budget),), ((AgentBudget, period_ended),))
