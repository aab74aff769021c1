"""Stand-ins, which take the messages of an agent that has no window or is unavailable."""

from ledger.domain.model import Facts, World
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.gates import routing_of
from ledger.domain.rules.rights import allows_sender, existing, membership
from ledger.domain.rules.wakes import lane_is_full
from ledger.domain.state.availability import availability_of
from ledger.domain.state.directory import Account
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.messages import Message
from ledger.domain.state.policies import STOOD_IN_FOR, policy_of
from ledger.domain.state.wakes import QUEUED_IN_LANE, Wake, WakeMoved


def stand_in_of(facts: Facts, agent: str, room: str) -> str | None:
    stand_in = policy_of(facts, agent).stand_in
    if stand_in is None or not membership(facts, room, stand_in):
        return None
    # Either may have changed hands since the policy was set.
    return stand_in if existing(facts, Account, stand_in).owner == existing(facts, Account, agent).owner else None


def _can_be_reached(facts: Facts, agent: str, room: str) -> bool:
    return routing_of(facts, agent).window_for(room) is not None and not availability_of(facts, agent).holds(room)


def _covering(facts: Facts, agent: str, room: str) -> str | None:
    stand_in = stand_in_of(facts, agent, room)
    if stand_in is None or policy_of(facts, agent).paused or _can_be_reached(facts, agent, room):
        return None
    return stand_in if _can_be_reached(facts, stand_in, room) else None


def stand_in_on_duty(facts: Facts, agent: str, room: str, author: Account) -> str | None:
    stand_in = _covering(facts, agent, room)
    return stand_in if stand_in and stand_in != author.id and allows_sender(facts, stand_in, author) else None


def move_to_stand_in(world: World, wake: Wake, _: str = "") -> None:
    if wake.state != "queued" or wake.made.message is None:
        return
    sender = existing(world, Account, wake.made.sender)
    stand_in = stand_in_on_duty(world, wake.agent, wake.room, sender)
    if stand_in and not lane_is_full(world, stand_in, wake.room, sender):
        its_wakes = world.get_all(Wake, existing(world, Message, wake.made.message).wakes)
        if all(each.agent != stand_in or each.state == "cancelled" for each in its_wakes):
            world.record(Wake, wake.id, WakeMoved(stand_in))


_MOVE = Action("move_to_stand_in", QUEUED_IN_LANE, move_to_stand_in)


def review_stand_ins(world: World, agent: str) -> None:
    """After a change to whether an agent can be reached, in either of its roles."""
    principals = [policy.id for policy in world.find(STOOD_IN_FOR, agent)]
    for principal in [*principals, *([agent] if policy_of(world, agent).stand_in else [])]:
        rooms = [room for room in world.branches(QUEUED_IN_LANE, principal) if _covering(world, principal, room)]
        cascade(world, [_MOVE.on(lane_id(principal, room)) for room in rooms])
