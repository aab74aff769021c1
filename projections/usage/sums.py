"""Tokens summed over spans of UTC time, so that a report reads few rows, in any time zone.

A call's price is linear in its counts, given its tariff, its date and the size of its prompt. So calls are summed only
with others of the same tariff and the same band of prompt size, and pricing such a sum is pricing each call on its own.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from operator import add, itemgetter, sub

from ledger.store.sql import BulkStatement, Row, Session, Table

WEEK, DAY, FOUR_HOURS, HOUR = 7 * 86400, 86400, 4 * 3600, 3600
A_MONDAY = 4 * 86400
"""Spans are counted from here, so that weeks begin on Mondays."""

BAND_EDGES = (100_000, 199_999, 200_000, 272_000)
"""The prompt sizes above which the common models cost more. Any other model's tiers are read from single calls."""

KEYS = ("card", "agent", "session", "tariff", "room", "project")
"""Each is empty for none."""
COUNTS = ("calls", "input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "web_searches", "partial")
_NOTHING = (0,) * len(COUNTS)


def start_of(span: int, at: float) -> int:
    return int((at - A_MONDAY) // span) * span + A_MONDAY


class Sums:
    """`spans` go from long to short. The keys would not fit in one of PostgreSQL's, so their digest stands for them."""

    def __init__(self, name: str, keys: Sequence[str], spans: Sequence[int], *indexes: str) -> None:
        self.keys, self.spans, self._pick = keys, spans, itemgetter(*map(KEYS.index, keys), len(KEYS))
        columns = [*(f"{key} TEXT" for key in keys), *(f"{count} BIGINT" for count in ("band", *COUNTS))]
        key = "span BIGINT, start BIGINT, digest TEXT"
        self.table = Table(name, f"{key}, {', '.join(columns)}", key=3, indexes=indexes, hot=True)
        self._add = self.table.merging(", ".join(f"{count} = {name}.{count} + excluded.{count}" for count in COUNTS))
        self._drop_empty = BulkStatement(key, f"{self.table.delete.sql} AND calls = 0")

    def change(self, session: Session, by_hour: dict[tuple[float, Row], Row]) -> None:
        changed: dict[tuple[int, int, Row], Row] = {}
        for (hour, keys), counts in by_hour.items():
            for span in self.spans:
                place = (span, start_of(span, hour * HOUR), self._pick(keys))
                changed[place] = tuple(map(add, changed[place], counts)) if place in changed else counts
        digests = {
            keys: blake2b("\0".join(map(str, keys)).encode(), digest_size=12).hexdigest() for _, _, keys in changed
        }
        rows: list[Row] = [
            (span, start, digests[keys], *keys, *counts)
            for (span, start, keys), counts in changed.items()
            if counts != _NOTHING
        ]
        session.write(self._add, rows)
        session.write(self._drop_empty, [row[:3] for row in rows if row[-len(COUNTS)] < 0])


FINE = Sums("usage_sums", KEYS, (WEEK, FOUR_HOURS), f"(card) WHERE span = {WEEK}")
COARSE = Sums("usage_totals", ("agent", "tariff", "project"), (WEEK, DAY, HOUR))
"""A year of these is a few thousand rows, however many cards and sessions it had."""


def _by_hour(calls: Iterable[Row]) -> dict[tuple[float, Row], Row]:
    grouped: dict[tuple[float, Row], list[Row]] = {}
    for row in calls:
        grouped.setdefault((row[0] // HOUR, (*row[2:8], bisect_left(BAND_EDGES, row[8]))), []).append(row[9:16])
    return {key: (len(counts), *map(sum, zip(*counts, strict=True))) for key, counts in grouped.items()}


def move(session: Session, gone: Iterable[Row], come: Iterable[Row]) -> None:
    """Takes rows of `usage_calls` out of the sums, and puts others in."""
    changed = _by_hour(come)
    for key, counts in _by_hour(gone).items():
        changed[key] = tuple(map(sub, changed.get(key, _NOTHING), counts))
    for sums in (FINE, COARSE):
        sums.change(session, changed)
