"""Who worked on each card, in which host session, from when until when.

A mirrored card's history can arrive late and in any order, so a call's card is worked out here and not when the call
is recorded. It is the same whichever came first.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ledger.contract.values import MAX_LABEL
from ledger.domain.model import Instant
from ledger.domain.state.card_events import CardRecorded
from ledger.domain.state.cards import Card
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.usage import session_id
from ledger.store.sql import BulkStatement, Session, Table
from ledger.store.views import Changes
from projections.usage import cards

_FOR_EVER = 1e12

WORK_PERIODS = Table(
    "work_periods",
    "card TEXT, position BIGINT, worker TEXT, since DOUBLE PRECISION, since_order BIGINT, until DOUBLE PRECISION,"
    " until_order BIGINT",
    key=2,
    indexes=["(worker, until) WHERE worker IS NOT NULL"],
)
_FROM = BulkStatement(
    "card TEXT, since DOUBLE PRECISION",
    "SELECT s.* FROM given CROSS JOIN work_periods s WHERE s.card = given.card AND s.until >= given.since",
)
_OVERLAPPING = BulkStatement(
    "card TEXT",
    """SELECT s.* FROM given CROSS JOIN work_periods s WHERE s.card = given.card AND (
        SELECT 1 FROM work_periods o
        WHERE o.worker = s.worker AND o.until >= s.since AND o.since <= s.until AND o.card <> s.card LIMIT 1) = 1""",
)
_DURING = BulkStatement(
    "worker TEXT, since DOUBLE PRECISION, until DOUBLE PRECISION",
    """SELECT s.* FROM given CROSS JOIN work_periods s
    WHERE s.worker = given.worker AND s.until >= given.since AND s.since <= given.until""",
)

Moment = tuple[Instant, int]
"""An instant, and a position that orders what happened in it."""
Spans = dict[str, tuple[Instant, Instant]]
"""For each host session, by its `session_id`, a first and a last instant."""


class WorkPeriod(NamedTuple):
    """A card's time from one transition to the next. `worker` is a `session_id`, or None while nobody works on it.

    The commands of one commit share one instant, so a position orders what the ledger timed itself.
    """

    card: str
    position: int
    worker: str | None
    since: Instant
    since_order: int
    until: Instant = _FOR_EVER
    until_order: int = 0


def _worker(work: Card | CardRecorded | None) -> str | None:
    if work and work.state == "working" and work.assignee and work.holder and len(work.holder) <= MAX_LABEL:
        return session_id(work.assignee, work.holder)
    return None


def _timed_by_ledger(card: Card) -> bool:
    return card.present_record is None or card.present_record.happened_at is None


def _transitions(changes: Changes) -> Iterator[WorkPeriod]:
    for record, before, card in changes.of(Card):
        event = record.event
        if isinstance(event, CardRecorded):
            since = (record.at, record.position) if event.happened_at is None else (event.happened_at, 0)
            yield WorkPeriod(card.id, record.position, _worker(event), *since)
        elif _worker(before) != _worker(card) or (isinstance(event, TimersSetBack) and _timed_by_ledger(card)):
            yield WorkPeriod(card.id, record.position, _worker(card), record.at, record.position)


def _in_log_order(periods: list[WorkPeriod]) -> Iterator[WorkPeriod]:
    """After the clock was set back, one that the ledger timed may seem to begin after a later one. It did not."""
    latest = _FOR_EVER
    for period in sorted(periods, key=lambda period: -period.position):
        if period.since_order:
            latest = min(latest, period.since)
        yield period._replace(since=latest) if period.since_order else period


def _end_to_end(periods: list[WorkPeriod]) -> Iterator[WorkPeriod]:
    periods = sorted(_in_log_order(periods), key=lambda period: (period.since, period.since_order, period.position))
    for period, following in pairwise(periods):
        yield period._replace(until=following.since, until_order=following.since_order)
    yield periods[-1]


def _widen(spans: Spans, worker: str, since: Instant, until: Instant) -> None:
    first, last = spans.get(worker, (since, until))
    spans[worker] = (min(first, since), max(last, until))


def fold(session: Session, changes: Changes, moved: Sequence[str]) -> Spans:
    """Gives the periods whose calls may now belong to another card."""
    doubted: Spans = {}
    by_card: dict[str, list[WorkPeriod]] = defaultdict(list)
    for period in _transitions(changes):
        by_card[period.card].append(period)
    if by_card:
        earliest = {card: min(period.since for period in periods) for card, periods in by_card.items()}
        before = {WorkPeriod._make(row) for row in session.query_bulk(_FROM, list(earliest.items()))}
        for period in before:
            by_card[period.card].append(period)
        after = [period for periods in by_card.values() for period in _end_to_end(periods)]
        WORK_PERIODS.replace(session, before, after)
        for period in before.symmetric_difference(after):
            if period.worker:
                _widen(doubted, period.worker, max(period.since, earliest[period.card]), period.until)
    if moved:
        # Depth matters only where a session worked on several cards at once.
        below = [(card,) for card in cards.with_descendants(session, moved)]
        for _, _, worker, since, _, until, _ in session.query_bulk(_OVERLAPPING, below):
            _widen(doubted, worker, since, until)
    return doubted


def _depths(tree: Mapping[str, cards.CardRow], ids: Iterable[str]) -> dict[str, int]:
    depths = dict.fromkeys(ids, 0)
    for id in depths:
        card = tree.get(id)
        while card and card.parent:
            depths[id] += 1
            card = tree.get(card.parent)
    return depths


class Work:
    """What some host sessions worked on during some periods."""

    def __init__(self, session: Session, spans: Spans) -> None:
        self.periods: dict[str | None, list[WorkPeriod]] = {}
        for row in session.query_bulk(_DURING, [(worker, *span) for worker, span in spans.items()]):
            self.periods.setdefault(row[2], []).append(WorkPeriod._make(row))
        rivals = {period.card for periods in self.periods.values() if len(periods) > 1 for period in periods}
        depths = _depths(cards.with_ancestors(session, rivals), rivals)
        for periods in self.periods.values():
            periods.sort(key=lambda period: (depths.get(period.card, 0), period.since, period.position), reverse=True)

    def cards_at(self, worker: str, moments: Iterable[Moment]) -> dict[Moment, str]:
        """For each moment with work, the deepest card, and among equals the one begun last."""
        left, found = sorted(moments), {}
        for card, _, _, since, since_order, until, until_order in self.periods.get(worker, ()):
            during = slice(bisect_left(left, (since, since_order)), bisect_left(left, (until, until_order)))
            found.update(dict.fromkeys(left[during], card))
            del left[during]
        return found
