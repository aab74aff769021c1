"""The weekly report's route, which also gives it as a file."""

from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request, Response

from api.http import problems
from api.http.access import Asking, ledger_of
from api.http.reads import parameters
from api.locale import Language, chosen_language
from api.reports.markdown import as_markdown
from api.reports.spreadsheet import as_csv
from ledger.contract.reports import GetWeeklyReport, WeeklyReport
from projections.usage import report

Format = Literal["json", "csv", "md"]
_FILES: dict[str, Any] = {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/markdown")}


def as_response(found: WeeklyReport, format: Format, language: Language) -> Response:
    match format:
        case "json":
            return Response(found.model_dump_json(), media_type="application/json")
        case "csv":
            disposition = {"Content-Disposition": f'attachment; filename="usage-{found.week}.csv"'}
            return Response(as_csv(found), headers=disposition, media_type="text/csv")
        case "md":
            return Response(as_markdown(found, language), media_type="text/markdown")


async def get_weekly_report(
    request: Request,
    reader: Asking,
    query: Annotated[GetWeeklyReport, parameters(GetWeeklyReport, "format", "lang")],
    format: Format = "json",
    lang: Annotated[str | None, Query(description="For Markdown. By default, from Accept-Language.")] = None,
) -> Response:
    language = chosen_language(lang, request.headers.get("accept-language"))
    return await ledger_of(request).read(
        reader, lambda facts, _: as_response(report.get_weekly_report(facts, query), format, language)
    )


def install(app: FastAPI) -> None:
    app.get(
        GetWeeklyReport.PATH,
        description=GetWeeklyReport.__doc__,
        tags=["reads"],
        response_model=WeeklyReport,
        responses={200: {"content": _FILES}, **problems.RESPONSES},
    )(get_weekly_report)
