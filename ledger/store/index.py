"""The one index through which rules find aggregates. It is derived: each aggregate says under which keys it stands."""

from bisect import bisect_left
from collections.abc import Iterable

from ledger.domain.model import COUNTED, DEADLINE, Entry, Place, Tally
from ledger.store.counts import Counts
from ledger.store.deadlines import Deadlines
from ledger.store.sql import Session, Table

LOOKUP = Table("lookup", "name TEXT, rank DOUBLE PRECISION, stream TEXT", key=3)

_FIRST_FETCHED = 4
_KEPT_PER_KEY = 32
_KEYS_KEPT = 20_000
_EVERYTHING = 2**31 - 1
_FIND = "SELECT rank, stream FROM lookup WHERE name = :name ORDER BY rank, stream LIMIT :limit"
_FOLLOWING = """
SELECT rank, stream FROM lookup WHERE name = :name AND (rank, stream) > (:rank, :stream)
ORDER BY rank, stream LIMIT :limit
"""
_SIZE = "SELECT count(*) FROM lookup WHERE name = :name"
_COUNT = """
SELECT count(*) FROM (SELECT 1 FROM lookup WHERE name = :name AND rank >= :low AND rank < :high LIMIT :limit) found
"""
_TALLY = "SELECT count(*), min(rank) FROM lookup WHERE name = :name AND rank > :above"
# Steps from key to key, so that a long key costs no more than a short one.
_KEYS_BETWEEN = """
WITH RECURSIVE step(name) AS (
    SELECT min(name) FROM lookup WHERE name > :low AND name < :high
    UNION ALL
    SELECT (SELECT min(name) FROM lookup WHERE name > step.name AND name < :high) FROM step WHERE name IS NOT NULL)
SELECT name FROM step WHERE name IS NOT NULL ORDER BY (SELECT min(rank) FROM lookup WHERE name = step.name)
"""


class _Front:
    """The lowest entries of one key. `whole` says that there are no others."""

    __slots__ = ("entries", "whole")

    def __init__(self, entries: list[tuple[float, str]], whole: bool) -> None:
        self.entries, self.whole = entries, whole


class Index:
    """Changes reach the table at the commit, or sooner when a query needs them. Undoing one is just another change."""

    def __init__(self) -> None:
        self._fronts: dict[str, _Front] = {}
        self._unwritten: dict[tuple[str, float, str], bool] = {}
        self._tallies: dict[str, tuple[float, Tally]] = {}
        self._sizes: dict[str, int] = {}
        self.deadlines, self.counts = Deadlines(), Counts()

    def move(self, stream: str, before: Iterable[Entry], after: Iterable[Entry]) -> None:
        old, new = set(before), []
        for entry in after:
            if entry in old:
                old.remove(entry)
            else:
                new.append(entry)
        for entry in old:
            self._change(entry, stream, False)
        for entry in new:
            self._change(entry, stream, True)

    def _change(self, entry: Entry, stream: str, present: bool) -> None:
        name, rank = entry
        if name == DEADLINE:
            self.deadlines.move(stream, *((None, rank) if present else (rank, None)))
            return
        if name[0] == COUNTED:
            self.counts.take(name, int(rank)) if present else self.counts.undo(name)
            return
        if name in self._sizes:
            self._sizes[name] += 1 if present else -1
        row = (name, rank, stream)
        if self._unwritten.pop(row, None) is None:
            self._unwritten[row] = present
        if self._tallies and (known := self._tallies.pop(name, None)) and present and rank > known[0]:
            above, (size, lowest) = known
            self._tallies[name] = (above, Tally(size + 1, rank if lowest is None else min(rank, lowest)))
        front = self._fronts.get(name)
        if front is None:
            return
        entries, item = front.entries, (rank, stream)
        place = bisect_left(entries, item)
        if place < len(entries) and entries[place] == item:
            if not present:
                del entries[place]
        elif present and (front.whole or place < len(entries)):
            entries.insert(place, item)
            if len(entries) > _KEPT_PER_KEY:
                entries.pop()
                front.whole = False

    def find(self, session: Session, name: str, limit: int | None) -> list[tuple[float, str]]:
        front = self._fronts.get(name)
        if front is not None and (front.whole or (limit is not None and len(front.entries) >= limit)):
            return front.entries[:limit]
        self.write(session)
        # Most keys are asked only for their first entry. One that comes back for more is worth a longer front.
        wanted = _EVERYTHING if limit is None else max(limit, _FIRST_FETCHED if front is None else _KEPT_PER_KEY)
        entries: list[tuple[float, str]] = session.query(_FIND, {"name": name, "limit": wanted})
        if len(self._fronts) >= _KEYS_KEPT:
            self._fronts.clear()
        self._fronts[name] = _Front(entries[:_KEPT_PER_KEY], whole=len(entries) < min(wanted, _KEPT_PER_KEY))
        return entries[:limit]

    def following(self, session: Session, name: str, after: Place, limit: int) -> list[Place]:
        self.write(session)
        return session.query(_FOLLOWING, {"name": name, "rank": after[0], "stream": after[1], "limit": limit})

    def size(self, session: Session, name: str) -> int:
        if name not in self._sizes:
            if len(self._sizes) >= _KEYS_KEPT:
                self._sizes.clear()
            self.write(session)
            self._sizes[name] = session.query(_SIZE, {"name": name})[0][0]
        return self._sizes[name]

    def count(self, session: Session, name: str, ranks: tuple[float, float], limit: int) -> int:
        self.write(session)
        return int(session.query(_COUNT, {"name": name, "low": ranks[0], "high": ranks[1], "limit": limit})[0][0])

    def branches(self, session: Session, name: str) -> list[str]:
        self.write(session)
        keys = session.query(_KEYS_BETWEEN, {"low": f"{name}/", "high": f"{name}0"})  # '0' follows '/'
        return [key[len(name) + 1 :] for (key,) in keys]

    def tally(self, session: Session, name: str, above: float) -> Tally:
        known = self._tallies.get(name)
        # An earlier count still holds until its lowest entry is left behind.
        if known is None or above < known[0] or (known[1].lowest is not None and known[1].lowest <= above):
            if len(self._tallies) >= _KEYS_KEPT:
                self._tallies.clear()
            self.write(session)
            known = self._tallies[name] = (above, Tally(*session.query(_TALLY, {"name": name, "above": above})[0]))
        return known[1]

    def write(self, session: Session) -> None:
        if self._unwritten:
            session.write(LOOKUP.delete, [row for row, present in self._unwritten.items() if not present])
            session.write(LOOKUP.insert, [row for row, present in self._unwritten.items() if present])
            self._unwritten.clear()

    def end_transaction(self) -> None:
        """What is still unwritten came from another server's events, and is in the table already."""
        self._unwritten.clear()
        self.deadlines.end_transaction()
        self.counts.end_transaction()
