"""Answering any query, for every adapter."""

from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar, cast, get_type_hints

from api.server.service import Ledger, Reader
from ledger.contract.base import Query, T_co
from projections.queries import ANSWERS

F = TypeVar("F", bound=Callable[[Ledger, Reader, Any], Any])
_SERVED: dict[type[Query[Any]], Callable[[Ledger, Reader, Any], Any]] = {}


def serves(serve: F) -> F:
    """As `projections.queries.answers`, for a query that needs the running ledger: one that waits or streams."""
    _SERVED[get_type_hints(serve)["query"]] = serve
    return serve


def all_queries() -> list[type[Query[Any]]]:
    return [*_SERVED, *ANSWERS]


async def ask(ledger: Ledger, reader: Reader, query: Query[T_co]) -> T_co:
    if query.FOR_SERVICE:
        reader.require_service()
    if serve := _SERVED.get(type(query)):
        return cast(T_co, await serve(ledger, reader, query))
    return cast(T_co, await ledger.read(reader, lambda facts, _: ANSWERS[type(query)](facts, query)))


def follow(ledger: Ledger, reader: Reader, query: Query[T_co]) -> AsyncGenerator[T_co | list[T_co] | None, None]:
    """A stream's events, alone or several at once, and None every so often in between."""
    if query.FOR_SERVICE:
        reader.require_service()
    return cast(AsyncGenerator[T_co | None, None], _SERVED[type(query)](ledger, reader, query))
