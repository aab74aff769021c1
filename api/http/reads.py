"""A route for each query."""

from collections.abc import Awaitable, Callable
from dataclasses import MISSING, fields, replace
from inspect import Parameter, Signature
from typing import Annotated, Any, cast

import fastapi
from fastapi import Depends, FastAPI, Header, Request, Response

from api.http import problems
from api.http.access import Asking, ledger_of, refuse_unknown_parameters
from api.http.bodies import read_json
from api.http.commands import parse_fields
from api.http.sse import described, event_stream
from api.locale import chosen_language
from api.server.queries import all_queries, ask, follow
from api.server.service import Reader
from ledger.contract.audit import Explanation, StreamEvents
from ledger.contract.base import Query
from ledger.contract.values import MAX_COUNT


def parameters(kind: type[Query[Any]], *others: str) -> Any:
    """A dependency that makes a query from a request's path and parameters. The route itself reads the `others`."""
    known = {"actor", *others, *(field.name for field in fields(kind))} - {kind.IN_PATH or ""}

    async def make(request: Request, **given: Any) -> Query[Any]:
        refuse_unknown_parameters(request.scope, known)
        return kind(**given)

    make.__signature__ = Signature(  # type: ignore[attr-defined]
        [Parameter("request", Parameter.KEYWORD_ONLY, annotation=Request)]
        + [
            Parameter(
                field.name,
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if field.default is MISSING else field.default,
                annotation=Annotated[
                    field.type, fastapi.Path(alias="id") if field.name == kind.IN_PATH else fastapi.Query()
                ],
            )
            for field in fields(kind)
        ]
    )
    return Depends(make)


def _body_of(kind: type[Query[Any]]) -> Any:
    return fields(kind)[0].type


def _endpoint(kind: type[Query[Any]]) -> Callable[..., Awaitable[Any]]:
    async def answer(request: Request, reader: Asking, query: Annotated[Any, parameters(kind)]) -> Any:
        return await ask(ledger_of(request), reader, query)

    async def explain(
        request: Request,
        response: Response,
        reader: Asking,
        query: Annotated[Any, parameters(kind)],
        accept_language: Annotated[str | None, Header()] = None,
    ) -> Any:
        language = chosen_language(query.language, accept_language)
        response.headers.update({"Content-Language": language, "Vary": "Accept-Language"})
        return await ask(ledger_of(request), reader, replace(query, language=language))

    async def stream(request: Request, reader: Asking, query: Annotated[Any, parameters(kind)]) -> Response:
        return await event_stream(query.EVENT, follow(ledger_of(request), reader, query))

    async def resume(
        request: Request,
        reader: Asking,
        query: Annotated[Any, parameters(kind)],
        last_event_id: Annotated[int | None, Header(ge=0, le=MAX_COUNT)] = None,
    ) -> Response:
        query = query if last_event_id is None else replace(query, after=last_event_id)
        events = follow(ledger_of(request), reader, query)
        return await event_stream(query.EVENT, events, lambda event: str(event.position))

    async def posted(request: Request, reader: Asking) -> Any:
        refuse_unknown_parameters(request.scope, {"actor"})
        body = await read_json(request)
        given = parse_fields(_body_of(kind), body)
        acting = Reader.of(reader.caller, given.actor) if given.actor else reader
        return await ask(ledger_of(request), acting, cast(Any, kind)(given))

    if kind.IN_BODY:
        return posted
    if kind.EVENT:
        return resume if kind is StreamEvents else stream
    return explain if issubclass(kind, Explanation) else answer


def install(app: FastAPI) -> None:
    """A query whose route is there already, as one with file formats, keeps that."""
    routed = {getattr(route, "path", None) for route in app.routes}
    for kind in all_queries():
        if kind.PATH not in routed:
            options: dict[str, Any] = (
                described(kind.RESULT) if kind.EVENT else {"response_model": kind.RESULT, "responses": {}}
            )
            options["responses"] |= problems.RESPONSES
            if kind.IN_BODY:
                content = {"application/json": {"schema": _body_of(kind).model_json_schema()}}
                options |= {
                    "methods": ["POST"],
                    "openapi_extra": {"requestBody": {"required": True, "content": content}},
                }
            tag = "streams" if kind.EVENT else "reads"
            app.add_api_route(
                kind.PATH, _endpoint(kind), name=kind.NAME, description=kind.__doc__, tags=[tag], **options
            )
