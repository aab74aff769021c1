"""The weekly report's page, and its CSV."""

from datetime import timedelta

from fastapi import APIRouter, Response

from api.http.reports import as_response
from api.web.visit import Values, Visiting
from ledger.contract.reports import GetWeeklyReport, WeeklyReport
from ledger.contract.values import OptionalId
from ledger.domain.state.directory import Account
from projections.queries import Reading
from projections.usage.report import get_weekly_report

router = APIRouter()


def _neighbours(report: WeeklyReport, now: float) -> Values:
    monday = (report.days or [])[0].day
    before, after = (f"{monday + timedelta(weeks=weeks):%G-W%V}" for weeks in (-1, 1))
    return {"before": before, "after": after if report.until.timestamp() <= now else None}


@router.get("/report")
async def report_page(visit: Visiting, week: str = "this", room: OptionalId = None) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        report = get_weekly_report(facts, GetWeeklyReport(week, visit.viewer.zone.key, room, days=True))
        return {"report": report, **_neighbours(report, facts.now)}

    return await visit.page("report.html", ask)


@router.get("/report.csv")
async def report_csv(visit: Visiting, week: str = "this", room: OptionalId = None) -> Response:
    query, language = GetWeeklyReport(week, visit.viewer.zone.key, room), visit.viewer.language
    return await visit.ledger.read(
        visit.reader, lambda facts, _: as_response(get_weekly_report(facts, query), "csv", language)
    )
