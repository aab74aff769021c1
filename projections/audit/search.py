"""Finding an agent's wakes by a rough time, and which of an agent's rows a reader may see."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from ledger.domain.rules.rule import Actor
from ledger.domain.state.directory import Account
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections.times import position_at, position_before
from projections.visibility import MY_ROOMS

IN_SIGHT = f"(:everything OR room IN ({MY_ROOMS}))"
"""The SQL form of `sees_work` for one agent's rows, with the parameters of `sight`."""

# A blocked wake is often the cause of the queued ones.
_WAKES = f"""
    SELECT id FROM wakes WHERE agent = :agent AND position > :after AND position <= :upto AND {IN_SIGHT}
    ORDER BY CASE WHEN state = 'blocked' THEN 0 WHEN state IN ('queued', 'delivering') THEN 1 ELSE 2 END,
             abs(at - :middle), position
    LIMIT :limit
"""


def sight(reader: Actor, agent: Account) -> dict[str, Any]:
    return {
        "agent": agent.id,
        "everything": reader is None or reader.id == agent.owner,
        "me": reader.id if reader else "",
    }


def wakes_near(
    facts: StoredFacts, reader: Actor, agent: Account, around: datetime, within: float, limit: int
) -> tuple[Sequence[Wake], bool]:
    """The blocked first, then others that are unsettled, each by nearness. And whether there are more."""
    reach, middle = timedelta(seconds=within), around.timestamp()
    stretch = {"after": position_before(facts, around - reach), "upto": position_at(facts, around + reach)}
    rows = facts.session.query(_WAKES, stretch | sight(reader, agent) | {"middle": middle, "limit": limit + 1})
    return facts.get_all(Wake, [id for (id,) in rows[:limit]]), len(rows) > limit
