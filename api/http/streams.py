"""The routes that stream."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from api import waiting
from api.http import problems
from api.http.access import Reading, ledger_of
from api.http.parameters import InboxAsked
from api.http.sse import described, event_stream
from ledger.contract.inbox import Badge, Inbox

router = APIRouter(responses=problems.RESPONSES, tags=["streams"])


@router.get("/v1/inbox/stream", **described(Inbox))
async def stream_inbox(request: Request, reader: Reading, query: InboxAsked) -> Response:
    """An `inbox` event at once, and after each change to it."""
    return await event_stream("inbox", waiting.follow_inbox(ledger_of(request), reader, query))


@router.get("/v1/badges/stream", **described(Badge))
async def stream_badges(
    request: Request,
    reader: Reading,
    initial: Annotated[bool, Query(description="Begin with every person's badge.")] = False,
) -> Response:
    """For the service: a `badge` event when a person's badge changes."""
    reader.require_service()
    return await event_stream("badge", waiting.follow_badges(ledger_of(request), initial))
