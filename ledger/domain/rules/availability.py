"""Holding every lane of an agent whose turns cannot succeed, and trying one now and then."""

from msgspec.structs import replace

from ledger.contract.agents import Cause, ResumeAgent
from ledger.contract.errors import Refusal
from ledger.domain.model import Instant, World
from ledger.domain.previews import preview
from ledger.domain.rules.gates import gate_of, lane_facts
from ledger.domain.rules.rights import known_agent, require
from ledger.domain.rules.rule import Actor, Subject, by_either
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.state.availability import (
    BETWEEN_TRIALS,
    AgentAvailable,
    AgentUnavailable,
    AgentWithinBudget,
    Availability,
    TrialOpened,
    availability_of,
)
from ledger.domain.state.wakes import QUEUED_IN_LANE


def make_unavailable(world: World, agent: str, room: str, cause: Cause, detail: str, retry_at: Instant | None) -> None:
    if retry_at is None:  # another room's turn may have told the time
        known = availability_of(world, agent)
        retry_at = max(world.now + BETWEEN_TRIALS, known.retry_at if known.cause == cause else 0)
    world.record(Availability, agent, AgentUnavailable(cause, room, preview(detail), max(retry_at, world.now)))
    review_stand_ins(world, agent)


def make_available(world: World, agent: str) -> None:
    if availability_of(world, agent).cause:
        world.record(Availability, agent, AgentAvailable())
        review_stand_ins(world, agent)


def resume_agent(world: World, actor: Actor, command: ResumeAgent) -> None:
    agent = known_agent(world, actor, command.agent)
    require(actor is None or actor.id == agent.owner, "Only the owner of '{agent}' resumes it.", agent=agent.id)
    if availability_of(world, agent.id).over_budget:
        raise Refusal("over_budget", "'{agent}' is over its budget. Raise it with set_agent_budget.", agent=agent.id)
    make_available(world, agent.id)


def hold_ended(world: World, availability: Availability, due: Instant) -> None:
    agent = availability.agent
    if availability.over_budget:
        world.record(Availability, agent, AgentWithinBudget())
        return review_stand_ins(world, agent)
    gate = gate_of(world, agent)._replace(availability=replace(availability, cause=None))
    ready = (room for room in world.branches(QUEUED_IN_LANE, agent) if not gate.hold(lane_facts(world, agent, room)))
    world.record(Availability, agent, TrialOpened(next(ready, None)))
    return None


SUBJECT = Subject((Availability,), (by_either(ResumeAgent, resume_agent),), ((Availability, hold_ended),))
