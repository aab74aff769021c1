"""The reads that wait: long polls and streams, for any way in."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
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
from projections.inbox.query import InboxReading, read_inbox
from projections.queries import Reading

T = TypeVar("T")
V = TypeVar("V", PermissionView, TurnView)

_STREAM_PAUSE = 0.02
"""After each look, so that a busy room costs its readers a bounded number of them."""
_BADGES_AT_ONCE = 100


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


class _Badges:
    """Every person's badge as last seen, and when a snooze of theirs ends."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._badges: dict[str, int] = {}
        self.again_at: dict[str, Instant] = {}

    async def concerned(self, heard: set[str] | None) -> set[str]:
        people = await self._ledger.query(SERVICE, lambda session, _: topics.people_concerned(session, heard))
        return people | {person for person, at in self.again_at.items() if at <= self._ledger.now()}

    async def changed(self, people: Iterable[str], unknown: int | None = 0) -> list[Badge]:
        """`unknown` is the badge to assume for someone not yet seen."""
        waiting, changed = sorted(people), []
        while part := waiting[:_BADGES_AT_ONCE]:
            del waiting[:_BADGES_AT_ONCE]
            for person, (inbox, again_at, _) in zip(part, await self._read(part), strict=True):
                self.again_at.pop(person, None)
                if again_at is not None:
                    self.again_at[person] = again_at
                if self._badges.get(person, unknown) != inbox.badge:
                    self._badges[person] = inbox.badge
                    changed.append(Badge(account=person, badge=inbox.badge, position=inbox.position))
        return changed

    async def _read(self, people: list[str]) -> list[InboxReading]:
        counts_only = GetInbox(limit=0)
        return await self._ledger.query(
            SERVICE, lambda s, now: [read_inbox(s, me, now, counts_only, even_if_gone=True) for me in people]
        )


@serves
async def stream_badges(ledger: Ledger, reader: Reader, query: StreamBadges) -> AsyncGenerator[Badge | None, None]:
    badges = _Badges(ledger)
    with ledger.subscription(SERVICE, [topics.ANY_CHANGE]) as subscription:
        subscription.keeps_topics = True
        present = await badges.changed(await badges.concerned(None), unknown=None)
        for badge in present if query.initial else ():
            yield badge
        while not ledger.closing:
            yield None
            await asyncio.sleep(_STREAM_PAUSE)
            await subscription.wait(min([15.0, *(at - ledger.now() for at in badges.again_at.values())]))
            for badge in await badges.changed(await badges.concerned(subscription.take_topics())):
                yield badge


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
