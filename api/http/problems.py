"""Every error leaves as RFC 9457 problem JSON."""

from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ledger.contract.errors import Code, Refusal
from ledger.contract.values import clean_text
from ledger.store.writer import internal

MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused, and nothing changed.", "content": _CONTENT},
    "5XX": {"description": "On 503, repeat the request.", "content": _CONTENT},
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_CODES: dict[int, Code] = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}


def response(refusal: Refusal) -> Response:
    return Response(msgspec.json.encode(refusal.problem()), refusal.status, _HEADERS.get(refusal.status), MEDIA_TYPE)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return response(error)
    if isinstance(error, RequestValidationError):
        return response(Refusal.from_validation(error.errors()))
    if isinstance(error, HTTPException):
        detail = f"{error.detail}: {request.method} {request.scope['path'][:300]}. /openapi.json lists the routes."
        answer = response(Refusal(_CODES.get(error.status_code, "invalid"), clean_text(detail)))
        answer.headers.update(error.headers or {})
        return answer
    return response(internal())


def install(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
