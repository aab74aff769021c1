"""Which agents a message wakes."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.contract.wakes import WakeReason
from ledger.domain.model import Facts, World
from ledger.domain.rules.rights import allows_sender
from ledger.domain.rules.stand_ins import stand_in_of, stand_in_on_duty
from ledger.domain.rules.wakes import lane_is_full
from ledger.domain.state.directory import AGENTS_IN_ROOM, Account, Member, Room
from ledger.domain.state.messages import PassedOver


class Addressees(NamedTuple):
    woken: dict[str, WakeReason]
    passed_over: dict[str, PassedOver]


def addressees(world: World, room: Room, author: Account, mentioned: Sequence[Member], *, plain: bool) -> Addressees:
    """A `plain` message is one that may be meant for the room's only agent."""
    meant: dict[str, WakeReason] = {member.account: "mention" for member in mentioned if member.kind == "agent"}
    if plain and not (meant or room.terms.mentions_only or author.is_agent) and (agent := _only_agent(world, room.id)):
        meant[agent] = "message"
    found = Addressees({}, {})
    for agent, reason in meant.items():
        stand_in = stand_in_on_duty(world, agent, room.id, author)
        if not allows_sender(world, agent, author):
            found.passed_over[agent] = "sender_not_allowed"
        elif lane_is_full(world, stand_in or agent, room.id, author):
            found.passed_over[agent] = "lane_full"
        elif stand_in:
            found.passed_over[agent] = "stood_in"
            found.woken[stand_in] = reason
        else:
            found.woken[agent] = reason
    return found


def _only_agent(facts: Facts, room: str) -> str | None:
    """The room's agent if it has exactly one, counting an agent and its stand-in as one."""
    agents = [member.account for member in facts.find(AGENTS_IN_ROOM, room, limit=3)]
    if len(agents) == 1:
        return agents[0]
    if len(agents) == 2:
        return next((agent for agent in agents if stand_in_of(facts, agent, room)), None)
    return None
