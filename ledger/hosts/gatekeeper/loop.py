"""The loop: open, renew, wait, claim, and hand each delivery to the driver."""

import asyncio
import logging
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import tenacity

from ledger.client import Refusal, reads
from ledger.client.retries import IF_NOT_OUR_FAULT
from ledger.contract.base import Query
from ledger.contract.wakes import ReplyMode
from ledger.contract.windows import CloseWindow, OpenWindow, RenewWindow
from ledger.hosts.drivers import CannotWatch, Driver
from ledger.hosts.gatekeeper.cards import keep_cards_alive, tree_is_finished, wait_for_tree
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.gatekeeper.lookout import Lookout, When
from ledger.hosts.gatekeeper.turns import Turns

log = logging.getLogger(__name__)

T = TypeVar("T")
Ending = Literal["stopped", "fenced", "rang", "card_finished"]

_LONG_POLL = 30.0
_PAUSE_WHILE_BUSY = 0.2
"""A due room whose turn still runs makes the long poll answer at once, so then the loop paces itself."""
_PAUSE_IN_OUTAGE = 0.5
_TIME_FOR_LAST_REPORTS = 5.0


@dataclass(frozen=True)
class WatchOptions:
    opening: OpenWindow
    once: bool = False
    until_done: str | None = None
    grace: float = 10.0
    post_reply: ReplyMode = "never"
    when: When | None = None


async def _first(*work: Coroutine[Any, Any, T]) -> T:
    """The result of whichever ends first. The others are cancelled."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Gatekeeper:
    def __init__(self, context: GatekeeperContext, driver: Driver, options: WatchOptions) -> None:
        self._context, self._driver, self._options = context, driver, options
        self._turns = Turns(context, driver)
        self._stops: asyncio.Queue[None] = asyncio.Queue()
        self._reopening = asyncio.Lock()
        self._rung: DeliveryHandle | None = None
        self._without_retries = copy(context.ledger)
        self._without_retries.patience = 0

    def stop(self) -> None:
        """The first call lets running turns have the grace period. A second one ends them at once."""
        self._stops.put_nowait(None)

    async def run(self) -> Ending:
        ending: Ending | None = None
        try:
            ending = await _first(self._watch(), self._stopped())
            log.info("Stopping: %s", ending.replace("_", " "))
            return ending
        except Refusal as refusal:
            raise CannotWatch(refusal.detail) from refusal
        finally:
            await self._leave(close=ending != "fenced" and not (ending == "rang" and self._driver.rings_by_exiting))

    async def _stopped(self) -> Ending:
        await self._stops.get()
        return "stopped"

    async def _watch(self) -> Ending:
        me, card = await self._look(reads.me()), self._options.until_done
        if me.kind != "agent" or me.id is None or me.read_only:
            raise CannotWatch("This needs an agent's own token, not read-only. Set ATTENTION_TOKEN or --token-file.")
        self._context.agent = me.id
        if card and await tree_is_finished(self._context.ledger, card):
            return "card_finished"
        lookouts = [await Lookout.start(self._context, self._options.when)] if self._options.when else []
        await self._driver.start(self._context)
        await self._open()
        cards = keep_cards_alive(self._context, self._driver)
        return await _first(self._serve(), self._keep_window(), cards, *(each.run() for each in lookouts))

    async def _open(self) -> None:
        context = self._context
        context.epoch = (await context.ledger.send(self._options.opening)).epoch
        log.info("Window %r of %r is open at epoch %d", context.window, context.agent, context.epoch)
        await self._driver.opened()
        await self._turns.recover()

    async def _look(self, query: Query[T]) -> T:
        """A read that waits out an outage, and logs its beginning and end."""
        try:
            return await self._without_retries.read(query)
        except Refusal as refusal:
            if refusal.status < 500 and refusal.code != "rate_limited":
                raise
            log.warning("Waiting for the ledger. %s", refusal.detail)
        retrying = tenacity.AsyncRetrying(retry=IF_NOT_OUR_FAULT, wait=tenacity.wait_fixed(_PAUSE_IN_OUTAGE))
        await retrying(self._without_retries.read, reads.me())
        log.info("The ledger is back")
        return await retrying(self._without_retries.read, query)

    async def _holds_window(self, step: Awaitable[object]) -> bool:
        """Runs a step that names the epoch. A window that only lapsed, as when a laptop sleeps, is opened again."""
        context, epoch = self._context, self._context.epoch
        try:
            await step
        except Refusal as refusal:
            if refusal.status >= 500:
                log.warning("The ledger failed: %s", refusal.detail)
                await asyncio.sleep(_PAUSE_IN_OUTAGE)
                return True
            if refusal.code != "stale_epoch":
                raise
            async with self._reopening:
                if context.epoch == epoch:
                    windows = (await self._look(reads.agent(context.agent))).windows
                    if any(w.id == context.window and (w.epoch, w.state) != (epoch, "lapsed") for w in windows):
                        return False
                    await self._open()
        return True

    async def _keep_window(self) -> Ending:
        context = self._context
        while True:
            await asyncio.sleep(self._options.opening.lease / 3)
            if not await self._holds_window(
                context.ledger.send(RenewWindow(window=context.window, epoch=context.epoch))
            ):
                return "fenced"

    async def _serve(self) -> Ending:
        work = [self._ring_rooms()]
        if self._options.until_done:
            work.append(self._await_card(self._options.until_done))
        ending = await _first(*work)
        if ending != "fenced":
            await self._turns.all_end()
        if ending == "rang" and self._rung and self._rung.report == "refused":
            raise CannotWatch(self._rung.detail)
        return ending

    async def _await_card(self, card: str) -> Ending:
        await wait_for_tree(self._context.ledger, card)
        log.info("Card %r is finished, with all its sub-cards", card)
        return "card_finished"

    async def _ring_rooms(self) -> Ending:
        while not self._rung:
            if not await self._holds_window(self._ring_due_rooms()):
                return "fenced"
        return "rang"

    async def _ring_due_rooms(self) -> None:
        due = await self._look(reads.due(self._context.window, self._context.epoch, wait=_LONG_POLL))
        free = [room for room in due.rooms if room not in self._turns.busy_rooms]
        for room in free:
            handle = await self._turns.ring(room)
            if handle and (self._options.once or self._driver.rings_by_exiting):
                self._rung = handle
                return
        if due.rooms and not free:
            await self._turns.any_ends(_PAUSE_WHILE_BUSY)

    async def _leave(self, *, close: bool) -> None:
        context = self._context
        with suppress(TimeoutError):
            await asyncio.wait_for(_first(self._turns.all_end(), self._stops.get()), self._options.grace)
        await self._turns.cut_short()
        if hasattr(self._driver, "context"):
            await self._driver.stop()
        try:
            async with asyncio.timeout(_TIME_FOR_LAST_REPORTS):
                await self._turns.all_reported()
                if close and context.epoch:
                    await self._without_retries.send(CloseWindow(window=context.window, epoch=context.epoch))
        except (TimeoutError, Refusal):
            log.warning("The ledger did not take the last reports. The next start of this window sends them.")
