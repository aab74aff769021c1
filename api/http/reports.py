"""The routes that read usage."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BeforeValidator

from api.http import problems
from api.http.access import Reading, ledger_of
from api.language import Language, negotiate
from api.reports.markdown import as_markdown
from api.reports.spreadsheet import as_csv
from ledger.contract.reports import WeeklyReport
from ledger.contract.usage import CallView
from ledger.contract.values import Id
from projections.usage.report import ReportQuery, call_view, weekly_report

router = APIRouter(responses=problems.RESPONSES, tags=["usage"])

Format = Literal["json", "csv", "md"]
_FILES: dict[str, Any] = {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/markdown")}


def _response(report: WeeklyReport, format: Format, language: Language) -> Response:
    match format:
        case "json":
            return Response(report.model_dump_json(), media_type="application/json")
        case "csv":
            disposition = {"Content-Disposition": f'attachment; filename="usage-{report.week}.csv"'}
            return Response(as_csv(report), headers=disposition, media_type="text/csv")
        case "md":
            return Response(as_markdown(report, language), media_type="text/markdown")


@router.get("/v1/reports/weekly", response_model=WeeklyReport, responses={200: {"content": _FILES}})
async def get_weekly_report(
    request: Request,
    reader: Reading,
    week: Annotated[str, Query(description="`this`, `last`, or an ISO week such as `2026-W40`.")] = "this",
    tz: Annotated[str, Query(max_length=100, description="An IANA time zone.")] = "UTC",
    room: Annotated[Id | None, BeforeValidator(lambda value: value or None)] = None,
    format: Format = "json",
    days: Annotated[bool, Query(description="Add each day's total.")] = False,
    lang: Annotated[Language | None, Query(description="For Markdown. By default, from Accept-Language.")] = None,
) -> Response:
    """What each card, model and agent used and cost in one ISO week."""
    query, language = ReportQuery(week, tz, room, days), lang or negotiate(request.headers.get("accept-language"))
    return await ledger_of(request).read(
        reader, lambda facts, actor: _response(weekly_report(facts, actor, query), format, language)
    )


@router.get("/v1/usage/{id}")
async def get_call(request: Request, reader: Reading, id: Id) -> CallView:
    """One model call, and the card that it counts toward."""
    return await ledger_of(request).read(reader, lambda facts, actor: call_view(facts, actor, id))
