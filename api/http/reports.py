"""The routes that read usage."""

from fastapi import APIRouter, Request

from api.http import problems
from api.http.access import Reading, ledger_of
from ledger.contract.reports import WeeklyReport
from ledger.contract.usage import CallView
from ledger.contract.values import Id
from projections.usage.report import ReportQuery, call_view, weekly_report

router = APIRouter(responses=problems.RESPONSES, tags=["usage"])


@router.get("/v1/reports/weekly")
async def get_weekly_report(
    request: Request, reader: Reading, week: str = "this", tz: str = "UTC", room: Id | None = None, days: bool = False
) -> WeeklyReport:
    """What each card, model and agent used and cost in one ISO week."""
    query = ReportQuery(week, tz, room, days)
    return await ledger_of(request).read(reader, lambda facts, actor: weekly_report(facts, actor, query))


@router.get("/v1/usage/{id}")
async def get_call(request: Request, reader: Reading, id: Id) -> CallView:
    """One model call, and the card that it counts toward."""
    return await ledger_of(request).read(reader, lambda facts, actor: call_view(facts, actor, id))
