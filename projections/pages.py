"""Keeping a page of any list within a number of bytes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from ledger.contract.base import Page, Paged
from ledger.store.read_facts import OverAllowance, ReadFacts

A = TypeVar("A")
T = TypeVar("T")
P = TypeVar("P", bound=Page[Any])

PAGE_BYTES = 2 * 1024 * 1024


def how_many_fit(items: Iterable[BaseModel]) -> int:
    """At least one, so that every item can be reached."""
    sizes = accumulate(len(item.__pydantic_serializer__.to_json(item)) for item in items)
    return max(1, len(list(takewhile(lambda size: size <= PAGE_BYTES, sizes))))


def as_many_as_fit(facts: ReadFacts, most: int, read: Callable[[int], T]) -> T:
    """Halves the number of things to read until what is loaded for them fits a page. One thing always fits."""
    while most > 1:
        with suppress(OverAllowance), facts.allowance(PAGE_BYTES):
            return read(most)
        most //= 2
    return read(most)


def fitted_page(
    facts: ReadFacts,
    query: Paged[P],
    find: Callable[[Any], tuple[Sequence[A], str | None]],
    show: Callable[[Sequence[A]], Sequence[BaseModel]],
) -> P:
    """A page for which both what is loaded for them and what is shown of them fit.

    The two differ: a card loads its children to show their ids, and many wakes show the text of one message.
    """

    def read(limit: int) -> P:
        found, next = find(replace(query, limit=limit))
        page: Callable[..., P] = cast(Any, query.RESULT)
        return page(items=list(show(found)), next=next)

    loaded = as_many_as_fit(facts, query.limit, read)
    if len(loaded.items) > 1 and (fitting := how_many_fit(loaded.items)) < len(loaded.items):
        return read(fitting)
    return loaded
