"""Query parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import AfterValidator

from ledger.contract.inbox import ItemKind
from ledger.contract.values import MAX_WAIT, Id, Time
from projections.inbox.query import InboxQuery
from projections.lists import Filters, Paging

_LARGEST_PAGE = 1000
Limit = Annotated[
    int,
    Query(ge=1, description=f"A page holds at most {_LARGEST_PAGE}, whatever is asked."),
    AfterValidator(lambda limit: min(limit, _LARGEST_PAGE)),
]
Cursor = Annotated[str | None, Query(max_length=200, description="The `next` of the page before.")]
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT, description="Seconds to wait for an answer worth giving.")]


async def _paging(limit: Limit = 50, cursor: Cursor = None) -> Paging:
    return Paging(limit, cursor)


async def _filters(
    agent: Id | None = None, room: Id | None = None, since: Time | None = None, until: Time | None = None
) -> Filters:
    return Filters(agent, room, None, since.timestamp() if since else None, until.timestamp() if until else None)


async def _inbox_query(
    limit: Limit = 50, cursor: Cursor = None, room: Id | None = None, kind: ItemKind | None = None
) -> InboxQuery:
    return InboxQuery(limit, cursor, room, kind)


Paged = Annotated[Paging, Depends(_paging)]
Filtered = Annotated[Filters, Depends(_filters)]
InboxAsked = Annotated[InboxQuery, Depends(_inbox_query)]
