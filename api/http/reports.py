"""The reports' routes, which also give them as files."""

from typing import Annotated, Any, Literal, cast

from fastapi import FastAPI, Query, Request, Response

from api.http import problems
from api.http.access import Asking, ledger_of
from api.http.reads import parameters
from api.locale import Language, chosen_language
from api.reports.markdown import as_markdown
from api.reports.outline import outline
from api.reports.spreadsheet import as_csv, file_name
from ledger.contract.reports import GetUsageReport, GetWeeklyReport, UsageReport, WeeklyReport
from projections.queries import ANSWERS

Format = Literal["json", "csv", "md"]
_FILES: dict[str, Any] = {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/markdown")}


def as_response(found: WeeklyReport | UsageReport, format: Format, language: Language) -> Response:
    match format:
        case "json":
            return Response(found.model_dump_json(), media_type="application/json")
        case "csv":
            disposition = {"Content-Disposition": f'attachment; filename="{file_name(found)}"'}
            return Response(as_csv(found), headers=disposition, media_type="text/csv")
        case "md":
            return Response(as_markdown(outline(found, language)), media_type="text/markdown")


def _add_route(app: FastAPI, kind: type[GetWeeklyReport | GetUsageReport]) -> None:
    async def answer(
        request: Request,
        reader: Asking,
        query: Annotated[Any, parameters(kind, "format", "lang")],
        format: Format = "json",
        lang: Annotated[str | None, Query(description="For Markdown. By default, from Accept-Language.")] = None,
    ) -> Response:
        language, report = chosen_language(lang, request.headers.get("accept-language")), cast(Any, ANSWERS[kind])
        return await ledger_of(request).read(
            reader, lambda facts, _: as_response(report(facts, query), format, language)
        )

    responses: dict[int | str, Any] = {200: {"content": _FILES}, **problems.RESPONSES}
    app.get(
        kind.PATH,
        name=kind.NAME,
        description=kind.__doc__,
        tags=["reads"],
        response_model=kind.RESULT,
        responses=responses,
    )(answer)


def install(app: FastAPI) -> None:
    _add_route(app, GetWeeklyReport)
    _add_route(app, GetUsageReport)
