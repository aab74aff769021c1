"""Each call, with the card that it counts toward."""

from collections.abc import Iterable

from ledger.domain.state.usage import CALLS_OF_SESSION, Usage, session_id
from ledger.store.sql import BulkStatement, Row, Session, Table
from ledger.store.views import Changes
from projections.usage import sums
from projections.usage.tariffs import priced_prompt, tariff_key
from projections.usage.work_periods import Moment, Spans, Work

# `card` and `session` are empty for none. A call is `open` while its session's work decides its card, and `otherwise`
# is its card when that session was working on none.
CALLS = Table(
    "usage_calls",
    f"at DOUBLE PRECISION, id TEXT, {', '.join(f'{key} TEXT' for key in sums.KEYS)}, prompt BIGINT,"
    f" {', '.join(f'{count} BIGINT' for count in sums.COUNTS[1:])}, open BOOLEAN, otherwise TEXT, position BIGINT",
    key=2,
    indexes=["(card, at) WHERE card <> ''"],
)
_AT, _ID, _CARD, _AGENT, _SESSION, _OPEN, _OTHERWISE, _POSITION = 0, 1, 2, 3, 4, 16, 17, 18

_BY_KEY = BulkStatement(
    "at DOUBLE PRECISION, id TEXT",
    "SELECT c.* FROM given CROSS JOIN usage_calls c WHERE c.at = given.at AND c.id = given.id",
)
_LATEST = BulkStatement(
    "card TEXT",
    """SELECT c.at, c.agent FROM given CROSS JOIN usage_calls c WHERE c.card = given.card AND c.card <> ''
    AND c.at = (SELECT max(at) FROM usage_calls l WHERE l.card = given.card AND l.card <> '')""",
)
_OPEN_DURING = BulkStatement(
    "worker TEXT, since DOUBLE PRECISION, until DOUBLE PRECISION",
    f"""SELECT c.* FROM given CROSS JOIN lookup l CROSS JOIN usage_calls c
    WHERE l.name = '{CALLS_OF_SESSION.key("")}' || given.worker AND l.rank >= given.since AND l.rank <= given.until
      AND c.at = l.rank AND c.id = substr(l.stream, {len(Usage.stream("")) + 1}) AND c.open""",
)


def _row(usage: Usage) -> Row:
    call = usage.call
    named, otherwise = usage.moved_to or call.card, call.delivery_card or ""
    return (
        call.called_at, usage.id, named or otherwise, call.agent, call.session or "", tariff_key(call),
        call.room or "", call.project or "", priced_prompt(call), call.input, call.output, call.cache_read,
        call.cache_write_5m, call.cache_write_1h, call.web_searches, int(call.partial),
        not named and call.session is not None, otherwise, usage.position,
    )  # fmt: skip


def _attributed(session: Session, rows: list[Row]) -> list[Row]:
    moments: dict[tuple[str, str], list[Moment]] = {}
    for row in rows:
        if row[_OPEN]:
            moments.setdefault((row[_AGENT], row[_SESSION]), []).append((row[_AT], row[_POSITION]))
    work = Work(session, {session_id(*worker): (min(each)[0], max(each)[0]) for worker, each in moments.items()})
    cards = {worker: work.cards_at(session_id(*worker), each) for worker, each in moments.items()}

    def attributed(row: Row) -> Row:
        worked = cards[row[_AGENT], row[_SESSION]].get((row[_AT], row[_POSITION]))
        card = worked or row[_OTHERWISE]
        return row if card == row[_CARD] else (*row[:_CARD], card, *row[_CARD + 1 :])

    return [attributed(row) if row[_OPEN] else row for row in rows]


def cards_of(session: Session, usages: Iterable[Usage]) -> dict[str, str]:
    """By the call's id, for those that have a card."""
    rows = session.query_bulk(_BY_KEY, [(usage.call.called_at, usage.id) for usage in usages])
    return {row[_ID]: row[_CARD] for row in rows if row[_CARD]}


def last_caller(session: Session, cards: Iterable[str]) -> str:
    """The agent that made the latest call on any of some cards, of which one has usage."""
    agent: str = max(session.query_bulk(_LATEST, [(card,) for card in cards]))[1]
    return agent


def fold(session: Session, changes: Changes, doubted: Spans) -> None:
    changed = changes.net(Usage)
    if not (changed or doubted):
        return
    stored = session.query_bulk(_OPEN_DURING, [(worker, *period) for worker, period in doubted.items()])
    stored += session.query_bulk(_BY_KEY, [(was.call.called_at, was.id) for was, _ in changed if was])
    before = {row[_ID]: row for row in stored}
    replaced = {usage.id for _, usage in changed if usage.replaced}
    latest = before | {usage.id: _row(usage) for _, usage in changed}
    standing = [row for row in latest.values() if row[_ID] not in replaced]
    come = [row for row in _attributed(session, standing) if row != before.get(row[_ID])]
    gone = [before[id] for id in (*(row[_ID] for row in come), *replaced) if id in before]
    CALLS.replace(session, gone, come)
    sums.move(session, gone, come)
