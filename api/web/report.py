"""The reports' pages, and their CSV."""

import time
from datetime import timedelta
from typing import Annotated
from uuid import NAMESPACE_OID, uuid5

from fastapi import APIRouter, Depends, Response

from api.http.reports import as_response
from api.reports.figures import last_day
from api.reports.outline import DIVISIONS, row_name
from api.web.visit import Values, Visiting
from ledger.contract.periods import CalendarPeriod, ZoneName, moment_named, month_named, zone_named
from ledger.contract.reports import Division, GetUsageReport, GetWeeklyReport, ListReportSchedules, WeeklyReport
from ledger.contract.values import OptionalId
from ledger.domain.state.directory import Account
from projections.queries import Reading
from projections.usage.any_period import get_usage_report, list_report_schedules
from projections.usage.report import get_weekly_report

router = APIRouter()

Zone = ZoneName | None
"""A page names its zone to its CSV, since the browser's may have changed meanwhile."""


def _neighbours(report: WeeklyReport, now: float) -> Values:
    monday = (report.days or [])[0].day
    before, after = (f"{monday + timedelta(weeks=weeks):%G-W%V}" for weeks in (-1, 1))
    return {"before": before, "after": after if report.until.timestamp() <= now else None}


@router.get("/report")
async def report_page(visit: Visiting, week: str = "this", room: OptionalId = None) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        report = get_weekly_report(facts, GetWeeklyReport(week, visit.viewer.zone.key, room, days=True, time=True))
        own = [each.id for each in list_report_schedules(facts, ListReportSchedules()).items if each.room is None]
        monday = {"scheduled": own[0] if own else None, "new_id": f"monday-{uuid5(NAMESPACE_OID, me.id)}"}
        return {"report": report, "divisions": DIVISIONS, **monday, **_neighbours(report, facts.now)}

    return await visit.page("report.html", ask)


@router.get("/report.csv")
async def report_csv(visit: Visiting, week: str = "this", room: OptionalId = None, tz: Zone = None) -> Response:
    query, language = GetWeeklyReport(week, tz or visit.viewer.zone.key, room), visit.viewer.language
    return await visit.ledger.read(
        visit.reader, lambda facts, _: as_response(get_weekly_report(facts, query), "csv", language)
    )


def _query(
    visit: Visiting,
    first: str = "",
    last: str = "",
    month: str = "",
    by: Division = "day",
    room: OptionalId = None,
    tz: Zone = None,
) -> GetUsageReport:
    """A form's last day is part of its period."""
    zone = zone_named(tz) if tz else visit.viewer.zone
    if month:
        period = month_named(month, zone.key, time.time())
        return GetUsageReport(period.first.isoformat(), period.shifted(1).first.isoformat(), zone.key, by, room)
    until = CalendarPeriod.around("day", moment_named("until", last, zone), zone).shifted(1).name if last else None
    return GetUsageReport(first or None, until, zone.key, by, room)


Asked = Annotated[GetUsageReport, Depends(_query)]


@router.get("/usage")
async def usage_page(visit: Visiting, query: Asked) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        report = get_usage_report(facts, query)
        asked = {"first": report.since.date(), "last": last_day(report), "by": query.by, "room": query.room}
        return {"report": report, "asked": asked, "divisions": DIVISIONS, "row_name": row_name}

    return await visit.page("usage.html", ask)


@router.get("/usage.csv")
async def usage_csv(visit: Visiting, query: Asked) -> Response:
    language = visit.viewer.language
    return await visit.ledger.read(
        visit.reader, lambda facts, _: as_response(get_usage_report(facts, query), "csv", language)
    )
