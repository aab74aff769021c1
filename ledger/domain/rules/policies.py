"""Setting an agent's policy, and pausing everything."""

from msgspec.structs import replace

from ledger.contract.agents import PauseAll, SetAgentPolicy
from ledger.contract.errors import Refusal
from ledger.domain.model import World
from ledger.domain.rules.rights import existing_agent, known_agent, require
from ledger.domain.rules.rule import Actor, Subject, by_either, by_service
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.state.policies import EVERYTHING, Policy, PolicySet, Switch, SwitchSet, all_paused, policy_of


def set_agent_policy(world: World, actor: Actor, command: SetAgentPolicy) -> None:
    agent = known_agent(world, actor, command.agent)
    require(actor is None or actor.id == agent.owner, "Only the owner of '{agent}' sets its policy.", agent=agent.id)
    if command.stand_in is not None:
        stand_in = existing_agent(world, command.stand_in)
        if stand_in.id == agent.id or stand_in.owner != agent.owner:
            raise Refusal("invalid", "stand_in: must be another agent of the same owner.")
    present = policy_of(world, agent.id)
    wanted = replace(present, **command.given(*PolicySet.__struct_fields__))
    if wanted != present:
        world.record(Policy, agent.id, wanted)
        review_stand_ins(world, agent.id)


def pause_all(world: World, command: PauseAll) -> None:
    if command.paused != all_paused(world):
        world.record(Switch, EVERYTHING, SwitchSet(command.paused))


SUBJECT = Subject((Policy, Switch), (by_either(SetAgentPolicy, set_agent_policy), by_service(PauseAll, pause_all)))
