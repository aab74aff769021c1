"""Who worked on each card, in which host session, from when until when.

A mirrored card's history can arrive late and in any order, so a call's card is worked out here and not when the call
is recorded. It is the same whichever came first.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ledger.contract.usage import MAX_LABEL
from ledger.domain.model import Instant
from ledger.domain.state.cards import Card, CardRecorded
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.usage import session_id
from ledger.store.sql import Given, Session, Table
from ledger.store.views import Changes
from projections.usage import cards

_FOR_EVER = 1e12

STINTS = Table(
    "usage_stints",
    "card TEXT, position BIGINT, worker TEXT, since DOUBLE PRECISION, since_order BIGINT, until DOUBLE PRECISION,"
    " until_order BIGINT",
    key=2,
    indexes=["(worker, until) WHERE worker IS NOT NULL"],
)
_FROM = Given(
    "card TEXT, since DOUBLE PRECISION",
    "SELECT s.* FROM given CROSS JOIN usage_stints s WHERE s.card = given.card AND s.until >= given.since",
)
_OVERLAPPING = Given(
    "card TEXT",
    """SELECT s.* FROM given CROSS JOIN usage_stints s WHERE s.card = given.card AND (
        SELECT 1 FROM usage_stints o
        WHERE o.worker = s.worker AND o.until >= s.since AND o.since <= s.until AND o.card <> s.card LIMIT 1) = 1""",
)
_DURING = Given(
    "worker TEXT, since DOUBLE PRECISION, until DOUBLE PRECISION",
    """SELECT s.* FROM given CROSS JOIN usage_stints s
    WHERE s.worker = given.worker AND s.until >= given.since AND s.since <= given.until""",
)

Moment = tuple[Instant, int]
"""An instant, and a position that orders what happened in it."""
Periods = dict[str, tuple[Instant, Instant]]
"""For each host session, by its `session_id`, a first and a last instant."""


class Stint(NamedTuple):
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


def _transitions(changes: Changes) -> Iterator[Stint]:
    for record, before, card in changes.of(Card):
        event = record.event
        if isinstance(event, CardRecorded):
            since = (record.at, record.position) if event.happened_at is None else (event.happened_at, 0)
            yield Stint(card.id, record.position, _worker(event), *since)
        elif _worker(before) != _worker(card) or (isinstance(event, TimersSetBack) and _timed_by_ledger(card)):
            yield Stint(card.id, record.position, _worker(card), record.at, record.position)


def _in_log_order(stints: list[Stint]) -> Iterator[Stint]:
    """After the clock was set back, one that the ledger timed may seem to begin after a later one. It did not."""
    latest = _FOR_EVER
    for stint in sorted(stints, key=lambda stint: -stint.position):
        if stint.since_order:
            latest = min(latest, stint.since)
        yield stint._replace(since=latest) if stint.since_order else stint


def _end_to_end(stints: list[Stint]) -> Iterator[Stint]:
    stints = sorted(_in_log_order(stints), key=lambda stint: (stint.since, stint.since_order, stint.position))
    for stint, following in pairwise(stints):
        yield stint._replace(until=following.since, until_order=following.since_order)
    yield stints[-1]


def _widen(periods: Periods, worker: str, since: Instant, until: Instant) -> None:
    first, last = periods.get(worker, (since, until))
    periods[worker] = (min(first, since), max(last, until))


def fold(session: Session, changes: Changes, moved: Sequence[str]) -> Periods:
    """Gives the periods whose calls may now belong to another card."""
    doubted: Periods = {}
    by_card: dict[str, list[Stint]] = defaultdict(list)
    for stint in _transitions(changes):
        by_card[stint.card].append(stint)
    if by_card:
        earliest = {card: min(stint.since for stint in stints) for card, stints in by_card.items()}
        before = {Stint._make(row) for row in session.query_given(_FROM, list(earliest.items()))}
        for stint in before:
            by_card[stint.card].append(stint)
        after = [stint for stints in by_card.values() for stint in _end_to_end(stints)]
        STINTS.replace(session, before, after)
        for stint in before.symmetric_difference(after):
            if stint.worker:
                _widen(doubted, stint.worker, max(stint.since, earliest[stint.card]), stint.until)
    if moved:
        # Depth matters only where a session worked on several cards at once.
        below = [(card,) for card in cards.with_descendants(session, moved)]
        for _, _, worker, since, _, until, _ in session.query_given(_OVERLAPPING, below):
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

    def __init__(self, session: Session, periods: Periods) -> None:
        self.stints: dict[str | None, list[Stint]] = {}
        for row in session.query_given(_DURING, [(worker, *period) for worker, period in periods.items()]):
            self.stints.setdefault(row[2], []).append(Stint._make(row))
        rivals = {stint.card for stints in self.stints.values() if len(stints) > 1 for stint in stints}
        depths = _depths(cards.with_ancestors(session, rivals), rivals)
        for stints in self.stints.values():
            stints.sort(key=lambda stint: (depths.get(stint.card, 0), stint.since, stint.position), reverse=True)

    def cards_at(self, worker: str, moments: Iterable[Moment]) -> dict[Moment, str]:
        """For each moment with work, the deepest card, and among equals the one begun last."""
        left, found = sorted(moments), {}
        for card, _, _, since, since_order, until, until_order in self.stints.get(worker, ()):
            during = slice(bisect_left(left, (since, since_order)), bisect_left(left, (until, until_order)))
            found.update(dict.fromkeys(left[during], card))
            del left[during]
        return found
