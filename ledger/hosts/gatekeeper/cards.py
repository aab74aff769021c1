"""The gatekeeper's two duties toward cards: heartbeats, and noticing that a tree is finished."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import NoReturn, TypeVar

from ledger.client import AsyncClient, Refusal, reads
from ledger.contract.base import Page, Paged
from ledger.contract.cards import HeartbeatCard
from ledger.hosts.drivers import Driver
from ledger.hosts.gatekeeper.context import GatekeeperContext

log = logging.getLogger(__name__)

T = TypeVar("T")
_LOOK_EVERY = 1.0


async def read_all(ledger: AsyncClient, query: Paged[Page[T]]) -> list[T]:
    page = await ledger.read(query)
    items = list(page.items)
    while page.next:
        page = await ledger.read(replace(query, cursor=page.next))
        items += page.items
    return items


async def keep_cards_alive(context: GatekeeperContext, driver: Driver) -> NoReturn:
    next_beats: dict[tuple[str, int], float] = {}
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        try:
            next_beats = await _beat(context, driver, next_beats)
        except Refusal as refusal:
            log.warning("No heartbeat: %s", refusal.detail)


async def _beat(
    context: GatekeeperContext, driver: Driver, planned: dict[tuple[str, int], float]
) -> dict[tuple[str, int], float]:
    if not await driver.live_sessions():
        return {}
    working = await read_all(context.ledger, reads.cards(agent=context.agent, state="working"))
    # Asked again, since the read may have waited out an outage.
    alive, next_beats = await driver.live_sessions(), {}
    for card in working:
        if card.holder in alive and card.lease and card.lost_after and not card.mirrored:
            key = (card.id, card.epoch)
            next_beats[key] = planned.get(key, 0.0)
            if next_beats[key] <= time.time():
                next_beats[key] = time.time() + min(card.lease, card.lost_after) / 3
                (result,) = await context.ledger.send_all([HeartbeatCard(card=card.id, epoch=card.epoch)])
                if isinstance(result, Refusal):
                    log.info("No heartbeat: %s", result.detail)
    return next_beats


async def tree_is_finished(ledger: AsyncClient, root: str) -> bool:
    """A mirrored card can be finished before its sub-cards are, so the root alone does not tell."""
    waiting = [root]
    while waiting:
        card = await ledger.read(reads.card(waiting.pop()))
        if card.state in ("queued", "working"):
            return False
        waiting += card.children
    return True


async def wait_for_tree(ledger: AsyncClient, root: str) -> None:
    while not await tree_is_finished(ledger, root):
        await asyncio.sleep(_LOOK_EVERY)
