"""The facts as they stood at an earlier position, so that the rules which decide today can answer for then."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ledger.contract.audit import Moment
from ledger.contract.errors import Refusal
from ledger.contract.values import as_time
from ledger.domain.model import A, Instant, Lookup, Tally
from ledger.domain.state.deliveries import SPENT_BY_AGENT
from ledger.domain.state.permissions import Permission
from ledger.domain.state.windows import ASSIGNMENTS
from ledger.store.facts import StoredFacts
from ledger.store.sql import BulkStatement
from projections.audit.views import REMEMBERED, SCALE_BITS
from projections.times import position_at, position_before, time_of

# An assignment never leaves its lookup, so it needs no remembering.
_ASKABLE = (*REMEMBERED, ASSIGNMENTS)
_SCALES = range(1, 13)
_LOADED_AT_ONCE = 32
_CANDIDATES = BulkStatement(
    "name TEXT, scale BIGINT, upto BIGINT, reach BIGINT",
    """
    SELECT l.rank, l.stream FROM given CROSS JOIN lookup l
    WHERE given.scale = 1 AND l.name = given.name AND l.rank <= given.upto
    UNION
    SELECT p.rank, p.stream FROM given CROSS JOIN past_entries p
    WHERE p.name = given.name AND p.scale = given.scale AND p.ended > given.upto AND p.ended <= given.reach
      AND p.rank <= given.upto
    """,
)
_SPENT = """
    SELECT count(*), min(claimed_at) FROM delivery_fates
    WHERE agent = :agent AND claim > :after AND claim <= :upto AND claimed_at > :above AND claimed_at <= :now
      AND (given_back IS NULL OR given_back > :upto OR counted_again BETWEEN given_back AND :upto)
"""


class PastFacts(StoredFacts):
    """It answers the lookups that the gates and the verdicts read, and refuses the others rather than mislead."""

    def find(self, lookup: Lookup[A], part: str, limit: int | None = None) -> Sequence[A]:
        return [found for _, found in self._entries(lookup, part, limit)]

    def lowest(self, lookup: Lookup[A], part: str) -> float | None:
        return next((rank for rank, _ in self._entries(lookup, part, 1)), None)

    def branches(self, lookup: Lookup[A], part: str) -> list[str]:
        raise _not_kept(lookup)

    def tally(self, lookup: Lookup[A], part: str, above: float) -> Tally:
        if lookup.name != SPENT_BY_AGENT.name:
            raise _not_kept(lookup)
        params = {"agent": part, "above": above, "now": self.now, "upto": self.position}
        return Tally(*self.session.query(_SPENT, params | {"after": position_before(self, as_time(above))})[0])

    def _entries(self, lookup: Lookup[A], part: str, limit: int | None) -> list[tuple[float, Any]]:
        """The tables only name candidates. Each aggregate, as it stood, says whether it was under the key."""
        if lookup not in _ASKABLE:
            raise _not_kept(lookup)
        key, upto = lookup.key(part), self.position
        scales = [(key, scale, upto, upto + 2 ** (scale * SCALE_BITS)) for scale in _SCALES]
        candidates = sorted(self.session.query_bulk(_CANDIDATES, scales))
        found: list[tuple[float, Any]] = []
        at_once = 1 if REMEMBERED.get(lookup) is Permission else _LOADED_AT_ONCE  # a request may be megabytes
        for start in range(0, len(candidates), at_once):
            some = candidates[start : start + at_once]
            self.fetch([stream for _, stream in some])
            for rank, stream in some:
                if (aggregate := self._versioned(stream)[1]) and (key, rank) in aggregate.entries():
                    found.append((rank, aggregate))
            if limit is not None and len(found) >= limit:
                break
        return found[:limit]


def _not_kept(lookup: Lookup[Any]) -> LookupError:
    return LookupError(f"The past of lookup '{lookup.name}' is not kept. See projections.audit.views.")


def back_to(facts: StoredFacts, position: int, now: Instant) -> PastFacts:
    return PastFacts(facts.log, facts.session, position, now)


def as_of(today: StoredFacts, at: Moment | None) -> StoredFacts:
    """A position's time is its event's. A time that has not come yet means now."""
    if at is None:
        return today
    if isinstance(at, datetime):
        position = position_at(today, at)
        return back_to(today, position, max(min(at.timestamp(), today.now), time_of(today.session, position)))
    if at > today.position:
        raise Refusal(
            "invalid",
            "at: the log ends at position {position}. Name that one or an earlier one.",
            position=today.position,
        )
    return back_to(today, at, time_of(today.session, at))
