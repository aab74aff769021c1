"""The report for any period, divided one way."""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from ledger.contract.errors import Refusal
from ledger.contract.periods import CalendarPeriod, Unit, moment_named, zone_named
from ledger.contract.reports import (
    Division,
    GetUsageReport,
    ListReportSchedules,
    SchedulePage,
    ScheduleView,
    UsageReport,
)
from ledger.contract.values import as_time
from ledger.domain.model import Instant
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.schedules import SCHEDULES_OF
from projections.queries import Reading, answers
from projections.usage import cards
from projections.usage.meter import Amount, as_totals, total
from projections.usage.sight import MOST_LINES, Found, Sight, dearest_first, readable, summed
from projections.usage.sums import WEEK
from projections.usage.tariffs import Billed

_MOST_PERIODS = 4000
_HIDDEN = "/"
"""No id can be this."""
_COLUMNS = {"card": ("card",), "room": ("card", "room"), "session": ("agent", "session"), "model": ()}


def _by_period(
    sight: Sight, unit: Unit, zone: ZoneInfo, since: Instant, until: Instant, weeks: list[int]
) -> Iterator[tuple[str, Found]]:
    touched = (
        period
        for start in weeks
        if start < until and start + WEEK > since
        for period in CalendarPeriod.around(unit, max(since, start), zone).onward(min(until, start + WEEK))
    )
    periods = list(islice(dict.fromkeys(touched), _MOST_PERIODS + 1))
    if len(periods) > _MOST_PERIODS:
        raise Refusal(
            "too_large", "That is over {most} rows. Name a shorter period, or a longer `by`.", most=_MOST_PERIODS
        )
    for period in periods:
        start, end = period.bounds
        if found := sight.read(max(since, start), min(until, end)):
            yield period.name, found


def _keyed(facts: Reading, by: Division, found: Found) -> tuple[dict[str, Amount], dict[str, str]]:
    """The amounts by key, and the titles of the cards among them."""
    if by == "model":
        return summed((Billed.of(row[-1]).model, amount) for row, amount in found), {}
    if by not in ("card", "room"):
        return summed((row[-2], amount) for row, amount in found), {}
    may_read = readable(facts, facts.actor)
    seen = {card.id: card for card in cards.by_id(facts.session, {row[0] for row, _ in found}) if may_read(card)}

    def key(card: str, otherwise: str) -> str:
        return otherwise if not card else _HIDDEN if card not in seen else card if by == "card" else seen[card].room

    amounts = summed((key(row[0], row[1] if by == "room" else ""), amount) for row, amount in found)
    return amounts, {id: card.title for id, card in seen.items()} if by == "card" else {}


def _by_key(facts: Reading, sight: Sight, by: Division, found: Found) -> list[dict[str, Any]]:
    amounts, titles = _keyed(facts, by, found)
    keys = dearest_first(amounts)[:MOST_LINES]
    if by == "session":
        shown = set(keys)
        titles = {
            id: title for (_, id), title in sight.titles({row[:2] for row, _ in found if row[1] in shown}).items()
        }
    elif by in ("agent", "room"):
        named = facts.get_all(Account, keys) if by == "agent" else facts.get_all(Room, keys)
        titles = {each.id: each.display_name[:1000] for each in named}
    return [
        {
            "key": None if key in ("", _HIDDEN) else key,
            "title": titles.get(key),
            "hidden": key == _HIDDEN,
            "total": as_totals(amounts[key]),
        }
        for key in keys
    ]


@answers
def get_usage_report(facts: Reading, query: GetUsageReport) -> UsageReport:
    zone = zone_named(query.tz)
    sight = Sight(facts, query.room, zone)
    weeks = sight.weeks_in_utc()
    today = CalendarPeriod.around("day", facts.now, zone).bounds
    until = moment_named("until", query.until, zone) if query.until else None
    since = moment_named("since", query.since, zone) if query.since else None
    if until is None:  # a host's clock may be ahead
        until = max(
            today[1],
            since or 0,
            *(start + WEEK for start in weeks[-1:] if start + WEEK > today[1] and sight.read(today[1], start + WEEK)),
        )
    if since is None:
        since = min(until, CalendarPeriod.around("day", weeks[0], zone).bounds[0] if weeks else today[0])
    if since > until:
        raise Refusal("invalid", "since: it is later than until. Name an earlier time.")
    if query.by == "day" or query.by == "week" or query.by == "month":
        periods = dict(_by_period(sight, query.by, zone, since, until, weeks))
        found = [each for part in periods.values() for each in part]
        rows = [{"key": name, "total": as_totals(total([each for _, each in part]))} for name, part in periods.items()]
    else:
        found = sight.read(since, until, _COLUMNS.get(query.by, (query.by,)))
        rows = _by_key(facts, sight, query.by, found)
    return UsageReport.model_validate(sight.heading(since, until, found) | {"by": query.by, "rows": rows})


@answers
def list_report_schedules(facts: Reading, query: ListReportSchedules) -> SchedulePage:
    if facts.actor is None:
        raise Refusal("forbidden", "This belongs to an account. Add actor=ACCOUNT.")
    views = [
        ScheduleView(
            id=each.id,
            room=terms.room,
            tz=terms.tz,
            hour=terms.hour,
            language=terms.language,
            next_at=as_time(each.next_at or 0),
        )
        for each in facts.find(SCHEDULES_OF, facts.actor.id)
        for terms in [each.terms]
    ]
    return SchedulePage(items=views, next=None)
