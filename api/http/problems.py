"""Every error leaves as RFC 9457 problem JSON."""

from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from api.locale import negotiate
from api.locale.refusals import in_words
from ledger.contract.errors import Code, Refusal
from ledger.contract.values import clean_text
from ledger.phrase import Phrase
from ledger.store.writer import internal

MEDIA_TYPE = "application/problem+json"
_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused, and nothing changed.", "content": _CONTENT},
    "5XX": {"description": "On 503, repeat the request.", "content": _CONTENT},
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_CODES: dict[int, Code] = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}


def response(refusal: Refusal, scope: Scope) -> Response:
    problem, language = refusal.problem(), negotiate(Headers(scope=scope).get("accept-language"))
    if language != "en":
        problem["message"] = str(clean_text(in_words(refusal, language, {})))
    return Response(msgspec.json.encode(problem), refusal.status, _HEADERS.get(refusal.status), MEDIA_TYPE)


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return response(error, request.scope)
    if isinstance(error, RequestValidationError):
        return response(Refusal.from_validation(error.errors()), request.scope)
    if isinstance(error, HTTPException):
        detail = Phrase(
            "{detail}: {method} {path}. /openapi.json lists the routes.",
            detail=error.detail,
            method=request.method,
            path=request.scope["path"][:300],
        )
        answer = response(Refusal(_CODES.get(error.status_code, "invalid"), clean_text(detail)), request.scope)
        answer.headers.update(error.headers or {})
        return answer
    return response(internal(), request.scope)


def install(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
