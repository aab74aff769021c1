"""Finding an agent's wakes by a rough time, and which agents a reader may ask about."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from ledger.contract.errors import not_found
from ledger.domain.rules.rights import existing_agent, sees_room
from ledger.domain.rules.rule import Actor
from ledger.domain.state.directory import ROOMS_OF_AGENT, Account
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections.audit.past import position_at

IN_SIGHT = "(:everything OR room IN (SELECT m.room FROM members m WHERE m.account = :me))"
"""The SQL form of `sees_work` for one agent's rows, with the parameters of `sight`."""

_WAKES = f"""
    SELECT id, at, state FROM wakes WHERE agent = :agent AND position > :after AND position <= :upto AND {IN_SIGHT}
"""
# A blocked wake is often the cause of the queued ones.
_URGENCY = {"blocked": 0, "delivering": 1, "queued": 1, "cancelled": 2, "consumed": 2}
_TICK = timedelta(microseconds=1)


def sight(reader: Actor, agent: Account) -> dict[str, Any]:
    return {
        "agent": agent.id,
        "everything": reader is None or reader.id == agent.owner,
        "me": reader.id if reader else "",
    }


def known_agent(facts: StoredFacts, reader: Actor, id: str) -> Account:
    """To the service, to itself, to its owner, and to those who share a room with it."""
    agent = existing_agent(facts, id)
    if reader is None or reader.id in (agent.id, agent.owner):
        return agent
    if any(sees_room(facts, reader, member.room) for member in facts.find(ROOMS_OF_AGENT, id)):
        return agent
    raise not_found("agent", id)


def position_before(facts: StoredFacts, time: datetime) -> int:
    return position_at(facts, time - _TICK)


def wakes_near(
    facts: StoredFacts, reader: Actor, agent: Account, around: datetime, within: float, limit: int
) -> tuple[Sequence[Wake], bool]:
    """The blocked first, then others that are unsettled, each by nearness. And whether there are more."""
    reach, middle = timedelta(seconds=within), around.timestamp()
    stretch = {"after": position_before(facts, around - reach), "upto": position_at(facts, around + reach)}
    rows = facts.session.query(_WAKES, stretch | sight(reader, agent))
    rows.sort(key=lambda row: (_URGENCY[row[2]], abs(row[1] - middle)))
    return facts.get_all(Wake, [id for id, _, _ in rows[:limit]]), len(rows) > limit
