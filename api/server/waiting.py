"""The reads that wait: long polls and streams, for any way in."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import TypeVar

from api.server.queries import serves
from api.server.service import Ledger, Look, Reader
from ledger.contract.audit import Events, EventView, ListEvents, StreamEvents
from ledger.contract.inbox import Badge, GetInbox, Inbox, StreamBadges, StreamInbox
from ledger.contract.permissions import GetPermission, PermissionView
from ledger.contract.turns import GetTurn, TurnView
from ledger.contract.windows import Due, WaitForDue
from ledger.domain.model import Instant
from ledger.domain.rules.rights import visible_permission, visible_turn
from ledger.domain.rules.rule import SERVICE, Actor
from ledger.domain.rules.serializers import permission_view, turn_view
from ledger.domain.state.permissions import Permission
from ledger.domain.state.turns import Turn
from ledger.store.sql import Session
from projections import topics
from projections.agents import due_lanes, visible_window
from projections.audit.feed import list_events
from projections.inbox.badges import Badges
from projections.inbox.query import read_inbox
from projections.queries import Reading

T = TypeVar("T")
V = TypeVar("V", PermissionView, TurnView)

_STREAM_PAUSE = 0.02
"""After each look, so that a busy room costs its readers a bounded number of them."""
_BADGES_PAUSE = 0.04
_BADGES_AT_ONCE = 500


@serves
async def wait_for_due(ledger: Ledger, reader: Reader, query: WaitForDue) -> Due:
    window = await ledger.read(reader, lambda facts, actor: visible_window(facts, actor, query.window, query.epoch))

    def look(session: Session, now: Instant) -> Look[Due]:
        rooms, again_at = due_lanes(session, window, now)
        return Look(Due(rooms=rooms), again_at=again_at)

    gates = [topics.gate(window.agent), topics.gate("")]
    async with aclosing(ledger.watch(reader.caller, look, gates, seconds=query.wait)) as looks:
        async for due in looks:
            if due and due.rooms:
                return due
    return Due(rooms=[])


async def _once_settled(
    ledger: Ledger, reader: Reader, stream: str, read: Callable[[Reading, Actor], V], state: str, seconds: float
) -> V:
    """One thing, as soon as it has left a state or the time is over."""

    def look(facts: Reading, actor: Actor) -> Look[V | None]:
        """It is not kept through the wait, since it may be megabytes."""
        found = read(facts, actor)
        return Look(None if found.state == state else found)

    if seconds:
        followed = [stream, topics.account(reader.account or "")]
        views = ledger.watch(reader.caller, ledger.with_facts(reader, look), followed, seconds=seconds, snapshot=True)
        async with aclosing(views):
            async for settled in views:
                if settled:
                    return settled
    return await ledger.read(reader, read)


@serves
async def get_permission(ledger: Ledger, reader: Reader, query: GetPermission) -> PermissionView:
    def read(facts: Reading, actor: Actor) -> PermissionView:
        return permission_view(facts, actor, visible_permission(facts, actor, query.id))

    return await _once_settled(ledger, reader, Permission.stream(query.id), read, "pending", query.wait)


@serves
async def get_turn(ledger: Ledger, reader: Reader, query: GetTurn) -> TurnView:
    def read(facts: Reading, actor: Actor) -> TurnView:
        return turn_view(facts, actor, visible_turn(facts, actor, query.id))

    return await _once_settled(ledger, reader, Turn.stream(query.id), read, "running", query.wait)


@serves
async def get_inbox(ledger: Ledger, reader: Reader, query: GetInbox) -> Inbox:
    me, read_only = reader.require_account(), reader.caller.read_only
    return await ledger.query(reader.caller, lambda s, now: read_inbox(s, me, now, query, read_only=read_only).inbox)


@serves
def stream_inbox(ledger: Ledger, reader: Reader, query: StreamInbox) -> AsyncGenerator[Inbox | None, None]:
    """The inbox at once and after each change to it, and None every so often in between."""
    return follow_inbox_as(ledger, reader, query, lambda inbox: inbox)


def follow_inbox_as(
    ledger: Ledger, reader: Reader, query: GetInbox, show: Callable[[Inbox], T], pause: float = _STREAM_PAUSE
) -> AsyncGenerator[T | None, None]:
    """The same in another form. `show` runs off the event loop, as part of the account's reading."""
    me = reader.require_account()
    shown = b""  # only a digest, since an account may have hundreds of streams

    def look(session: Session, now: Instant) -> Look[T | None]:
        nonlocal shown
        inbox, again_at, _ = read_inbox(session, me, now, query, read_only=reader.caller.read_only)
        before, shown = shown, hashlib.sha256(inbox.model_dump_json(exclude={"position"}).encode()).digest()
        return Look(None if shown == before else show(inbox), topics.inbox_topics(session, me, inbox), again_at)

    return ledger.watch(reader.caller, look, pause=pause)


@serves
async def stream_badges(
    ledger: Ledger, reader: Reader, query: StreamBadges
) -> AsyncGenerator[list[Badge] | None, None]:
    badges = Badges()
    with ledger.subscription(SERVICE, [topics.ANY_CHANGE]) as subscription:
        subscription.keeps_topics = True
        changed = await ledger.query(SERVICE, badges.everyones, snapshot=True)
        changed = changed if query.initial else []
        while not ledger.closing:
            for start in range(0, len(changed), _BADGES_AT_ONCE):
                yield changed[start : start + _BADGES_AT_ONCE]
            yield None
            await asyncio.sleep(_BADGES_PAUSE)
            await subscription.wait(min(15.0, badges.again_at - ledger.now()))
            look = partial(badges.changed, heard=subscription.take_topics())
            changed = await ledger.query(SERVICE, look, snapshot=True)


@serves
async def stream_events(ledger: Ledger, reader: Reader, query: StreamEvents) -> AsyncGenerator[EventView | None, None]:
    """Every event after a position, in order, and None every so often while there is none."""
    after = query.after

    def look(facts: Reading, _: Actor) -> Look[Events]:
        page = list_events(facts, replace(ListEvents(**vars(query)), after=after))
        return Look(page, again_at=facts.now if page.more else None)

    watched = ledger.watch(reader.caller, ledger.with_facts(reader, look), [topics.ANY_CHANGE], snapshot=True)
    async with aclosing(watched) as pages:
        async for page in pages:
            events: list[EventView | None] = [*page.events] if page else []
            for event in events or [None]:
                yield event
            if page:
                after = page.position
                await asyncio.sleep(0 if page.more else _STREAM_PAUSE)
