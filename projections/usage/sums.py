"""Tokens summed over UTC weeks and over four hours, so that a report reads few rows, in any time zone.

A call's price is linear in its counts, given its model, its date and the size of its prompt. So calls are summed only
with others of the same model and the same band of prompt size, and pricing such a sum is pricing each call on its own.
"""

from bisect import bisect_left
from collections.abc import Iterable
from operator import add, sub

from ledger.store.sql import BulkStatement, Row, Session, Table

WEEK, FOUR_HOURS = 7 * 86400, 4 * 3600
A_MONDAY = 4 * 86400
"""Spans are counted from here, so that weeks begin on Mondays."""

BAND_EDGES = (199_999, 200_000, 272_000)
"""The prompt sizes above which the common models cost more. Any other model's tiers are read from single calls."""

KEYS = "card, agent, session, model"
COUNTS = ("calls", "input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "partial")

# `card` is empty for usage with no card, and `session` is empty for usage with one.
SUMS = Table(
    "usage_sums",
    "span BIGINT, start BIGINT, card TEXT, agent TEXT, session TEXT, model TEXT, band BIGINT, "
    + ", ".join(f"{name} BIGINT" for name in COUNTS),
    key=7,
    indexes=[f"(card) WHERE span = {WEEK}"],
    hot=True,
)
_ADD = SUMS.merging(", ".join(f"{name} = usage_sums.{name} + excluded.{name}" for name in COUNTS))
_DROP_EMPTY = BulkStatement(
    ", ".join(" ".join(column) for column in SUMS.columns[: SUMS.key]), f"{SUMS.delete.sql} AND calls = 0"
)
_NOTHING = (0,) * len(COUNTS)


def start_of(span: int, at: float) -> int:
    return int((at - A_MONDAY) // span) * span + A_MONDAY


def _by_watch(calls: Iterable[Row]) -> dict[Row, Row]:
    grouped: dict[Row, list[Row]] = {}
    for at, _, card, agent, session, model, fresh, output, read, write_5m, write_1h, partial, _, _, _ in calls:
        band = bisect_left(BAND_EDGES, fresh + read + write_5m + write_1h)
        key = (at // FOUR_HOURS, card, agent, "" if card else session, model, band)
        grouped.setdefault(key, []).append((1, fresh, output, read, write_5m, write_1h, partial))
    return {key: tuple(map(sum, zip(*counts, strict=True))) for key, counts in grouped.items()}


def move(session: Session, gone: Iterable[Row], come: Iterable[Row]) -> None:
    """Takes rows of `usage_calls` out of the sums, and puts others in."""
    changed: dict[Row, Row] = {}
    for calls, apply in ((gone, sub), (come, add)):
        for (watch, *rest), counts in _by_watch(calls).items():
            for span in (FOUR_HOURS, WEEK):
                key = (span, start_of(span, watch * FOUR_HOURS), *rest)
                changed[key] = tuple(map(apply, changed.get(key, _NOTHING), counts))
    session.write(_ADD, [key + counts for key, counts in changed.items() if counts != _NOTHING])
    session.write(_DROP_EMPTY, [key for key, counts in changed.items() if counts[0] < 0])
