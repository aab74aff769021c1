"""Keeping a page of any list within a number of bytes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import Any, TypeVar

from pydantic import BaseModel

from ledger.contract.base import Page
from ledger.store.facts import StoredFacts
from ledger.store.read_facts import OverAllowance, ReadFacts
from projections.lists import Paging

A = TypeVar("A")
P = TypeVar("P", bound=Page[Any])

PAGE_BYTES = 2 * 1024 * 1024


def how_many_fit(items: Iterable[BaseModel]) -> int:
    """At least one, so that every item can be reached."""
    sizes = accumulate(len(item.__pydantic_serializer__.to_json(item)) for item in items)
    return max(1, len(list(takewhile(lambda size: size <= PAGE_BYTES, sizes))))


def fitted_page(
    facts: StoredFacts,
    page: type[P],
    paging: Paging,
    find: Callable[[Paging], tuple[Sequence[A], str | None]],
    show: Callable[[Sequence[A]], Sequence[BaseModel]],
) -> P:
    """Asks for fewer items until both what is loaded for them and what is shown of them fit.

    The two differ: a card loads its children to show their ids, and many wakes show the text of one message.
    """
    assert isinstance(facts, ReadFacts)
    while True:
        limit = paging.limit // 2
        with suppress(OverAllowance), facts.allowance(PAGE_BYTES) if paging.limit > 1 else nullcontext():
            found, next = find(paging)
            items = show(found)
            if len(items) <= 1 or (limit := how_many_fit(items)) == len(items):
                return page(items=list(items), next=next)
        paging = replace(paging, limit=limit)
