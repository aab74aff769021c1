"""Following the log as it grows."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from api.service import Ledger, Look, Reader
from ledger.contract.audit import Events, EventView
from ledger.domain.rules.rule import Actor
from ledger.store.facts import StoredFacts
from projections.audit.feed import EventFilters, event_page
from projections.topics import ANY_CHANGE

_PAGE = 500
_PAUSE = 0.02
"""Once it has caught up, so that a busy ledger costs each follower a bounded number of looks."""


async def follow_events(
    ledger: Ledger, reader: Reader, filters: EventFilters, after: int
) -> AsyncGenerator[EventView | None, None]:
    """Every event after a position, in order, and None every so often while there is none."""

    def look(facts: StoredFacts, _: Actor) -> Look[Events]:
        page = event_page(facts, filters, _PAGE, after)
        return Look(page, again_at=facts.now if page.more else None)

    watched = ledger.watch(reader.caller, ledger.with_facts(reader, look), [ANY_CHANGE], snapshot=True)
    async with aclosing(watched) as pages:
        async for page in pages:
            events: list[EventView | None] = [*page.events] if page else []
            for event in events or [None]:
                yield event
            if page:
                after = page.position
                await asyncio.sleep(0 if page.more else _PAUSE)
