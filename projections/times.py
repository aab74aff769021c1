"""Finding a time in the log."""

from bisect import bisect_right
from datetime import datetime, timedelta
from itertools import pairwise
from math import inf

from ledger.contract.values import as_time
from ledger.domain.model import Instant
from ledger.domain.state.clock import LEDGER_CLOCK, Clock
from ledger.store.facts import StoredFacts
from ledger.store.records import time_in
from ledger.store.sql import Session

_TICK = timedelta(microseconds=1)


def time_of(session: Session, position: int) -> Instant:
    rows = session.query("SELECT state FROM log WHERE position = :position", {"position": position})
    return time_in(rows[0][0]) if rows else 0.0


def position_at(facts: StoredFacts, time: datetime) -> int:
    """The last position at or before a time. Times compare as they are shown."""

    def shown(position: int) -> datetime:
        return as_time(time_of(facts.session, position))

    def gap_after(position: int) -> float:
        if position + 1 in set_backs:
            return inf
        following = facts.now if position == facts.position else time_of(facts.session, position + 1)
        return following - time_of(facts.session, position)

    # Times fall only where the clock was set back. If several runs pass the time, a wrong clock did so in a jump.
    clock = facts.get(Clock, LEDGER_CLOCK)
    set_backs = clock.set_backs if clock else ()
    runs = [range(*ends) for ends in pairwise([1, *set_backs, facts.position + 1])]
    found = [run[count - 1] for run in runs if (count := bisect_right(run, time, key=shown))]
    return min(reversed(found), key=gap_after, default=0)


def position_before(facts: StoredFacts, time: datetime) -> int:
    return position_at(facts, time - _TICK)
