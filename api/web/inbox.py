"""The inbox page, its items, and the stream that keeps every page's badge alive."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response

from api.http.reads import parameters
from api.http.sse import event_stream
from api.server import waiting
from api.web.details import detail_of
from api.web.visit import Values, Visit, Visiting
from ledger.contract.base import Model
from ledger.contract.errors import Refusal
from ledger.contract.inbox import GetInbox, Inbox
from ledger.contract.values import Text
from ledger.domain.rules.rights import sees_room
from ledger.domain.state.directory import Account
from projections.inbox.query import read_inbox
from projections.personal import rooms_called
from projections.queries import Reading

router = APIRouter()
InboxAsked = Annotated[GetInbox, parameters(GetInbox, "item", "name", "rows", "looking")]

_ROOMS_OFFERED = 30
_PAUSE = 0.2
"""Between frames: no eye needs more, and each takes the event loop from commands."""


class Frame(Model):
    """An empty one only shows that the connection lives."""

    badge: int | None = None
    counts: dict[str, int] | None = None
    rows: str | None = None


@router.get("/inbox")
async def inbox_page(visit: Visiting, query: InboxAsked, item: Text = "") -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        inbox = read_inbox(facts.session, me.id, facts.now, query, read_only=visit.reader.caller.read_only).inbox
        # The request that has waited longest is why most people come, so it is open from the start.
        first = [each.id for each in inbox.items[:1] if each.kind == "pending_permission"]
        opened = None
        for id in [item[:500]] if item else first:
            with suppress(Refusal):
                opened = detail_of(facts, me, id)
        rooms = rooms_called(facts.session, me.id, "") if query.room else []
        room = dict(rooms).get(query.room or "", query.room)
        return {"inbox": inbox, "query": query, "opened": opened, "linked": item, "room": room}

    return await visit.page("inbox.html", ask)


@router.get("/item")
async def item_detail(visit: Visiting, id: Text) -> Response:
    return await visit.fragment("detail.html", lambda facts, me: {"detail": detail_of(facts, me, id[:500])})


@router.get("/rooms")
async def room_choices(visit: Visiting, query: InboxAsked, name: Text = "") -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        rooms, is_mine = rooms_called(facts.session, me.id, name), partial(sees_room, facts, me)
        return {"rooms": rooms, "offered": _ROOMS_OFFERED, "is_mine": is_mine, "query": query}

    return await visit.fragment("rooms.html", ask)


async def _frames(visit: Visit, query: GetInbox, looking: bool) -> AsyncGenerator[Frame | None, None]:
    def show(inbox: Inbox) -> Frame:
        rows = visit.viewer.render("rows.html", inbox=inbox, query=query, opened=None) if query.limit else None
        return Frame(badge=inbox.badge, counts=inbox.counts.model_dump(), rows=rows)

    me = visit.reader.require_account()
    visit.ledger.looking[me] += looking
    try:
        async with aclosing(waiting.follow_inbox_as(visit.ledger, visit.reader, query, show, _PAUSE)) as frames:
            async for frame in frames:
                yield frame or Frame()
                del frame  # not kept through the wait
    finally:
        visit.ledger.looking[me] -= looking


@router.get("/stream")
async def stream(visit: Visiting, query: InboxAsked, rows: bool = False, looking: bool = False) -> Response:
    return await event_stream("frame", _frames(visit, query if rows else GetInbox(limit=0), looking))
