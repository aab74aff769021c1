"""The weekly report's page, and its CSV."""

from datetime import timedelta

from fastapi import APIRouter, Response

from api.reports.spreadsheet import as_csv
from api.web.visit import OptionalId, Values, Visiting
from ledger.contract.reports import WeeklyReport
from ledger.domain.state.directory import Account
from ledger.store.facts import StoredFacts
from projections.usage.report import ReportQuery, weekly_report

router = APIRouter()


def _neighbours(report: WeeklyReport, now: float) -> Values:
    monday = (report.days or [])[0].day
    before, after = (f"{monday + timedelta(weeks=weeks):%G-W%V}" for weeks in (-1, 1))
    return {"before": before, "after": after if report.until.timestamp() <= now else None}


@router.get("/report")
async def report_page(visit: Visiting, week: str = "this", room: OptionalId = None) -> Response:
    def ask(facts: StoredFacts, me: Account) -> Values:
        report = weekly_report(facts, me, ReportQuery(week, visit.viewer.zone.key, room, days=True))
        return {"report": report, **_neighbours(report, facts.now)}

    return await visit.page("report.html", ask)


@router.get("/report.csv")
async def report_csv(visit: Visiting, week: str = "this", room: OptionalId = None) -> Response:
    query = ReportQuery(week, visit.viewer.zone.key, room)

    def download(facts: StoredFacts, me: Account | None) -> Response:
        report = weekly_report(facts, me, query)
        named = {"Content-Disposition": f'attachment; filename="usage-{report.week}.csv"'}
        return Response(as_csv(report), headers=named, media_type="text/csv")

    return await visit.ledger.read(visit.reader, download)
