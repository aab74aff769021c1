"""The deliveries that a gatekeeper has in hand, each in a task of its own."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable

from ledger.client import Refusal, reads
from ledger.contract.wakes import ClaimWakes, DeliveryView
from ledger.hosts.drivers import Driver
from ledger.hosts.gatekeeper.cards import read_all
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.gatekeeper.journal import Journal

log = logging.getLogger(__name__)

_NEVER_SENT = "The gatekeeper stopped before it sent this."
_TIME_FOR_PREDECESSOR = 60.0


class Turns:
    def __init__(self, context: GatekeeperContext, driver: Driver) -> None:
        self._context, self._driver = context, driver
        self._journal = Journal(context.folder)
        self._working: dict[asyncio.Task[None], DeliveryHandle] = {}
        self._reporting: dict[asyncio.Task[None], DeliveryHandle] = {}
        self._own: set[asyncio.Task[None]] = set()
        self._unanswered_claim: str | None = None
        self._taking_over = asyncio.create_task(self._journal.take_over())

    @property
    def busy_rooms(self) -> set[str]:
        return {handle.room for handle in self._working.values()}

    async def ring(self, room: str) -> DeliveryHandle | None:
        """Claims the room's wakes and starts their turn, without waiting for it."""
        id = self._unanswered_claim = str(uuid.uuid4())
        self._journal.hold(id)
        context = self._context
        claim = ClaimWakes(id=id, window=context.window, epoch=context.epoch, room=room, post_reply=context.post_reply)
        try:
            delivery = (await self._context.ledger.send(claim)).delivery
        except Refusal:
            # An earlier try may have gone through, with its answer lost.
            await self._give_back_claim()
            raise
        self._unanswered_claim = None
        if delivery is None:
            self._journal.forget(id)
            return None
        log.info("Delivery %s: claimed %d wake(s) in room %r", id, len(delivery.wakes), room)
        return self._start(delivery, self._deliver)

    async def _give_back_claim(self) -> None:
        if self._unanswered_claim and (delivery := await self._find(self._unanswered_claim)):
            self._start(delivery, self._check)
        self._unanswered_claim = None

    async def recover(self) -> None:
        """Takes up what this window left open under earlier epochs. Nothing that may have been sent is sent again."""
        in_hand = {handle.id for handle in self._reporting.values()}
        left = {
            delivery.id: delivery
            for state in ("claimed", "accepted", "blocked")
            for delivery in await read_all(self._context.ledger, reads.deliveries(state, agent=self._context.agent))
            if delivery.window == self._context.window
            and delivery.epoch < self._context.epoch
            and delivery.turn is None
        }
        for id in self._journal.deliveries() - left.keys() - in_hand - {self._unanswered_claim or ""}:
            if delivery := await self._find(id):
                left[id] = delivery
        for id in left.keys() - in_hand - {self._unanswered_claim}:
            self._start(left[id], self._check)

    async def _find(self, id: str) -> DeliveryView | None:
        try:
            return await self._context.ledger.read(reads.delivery(id))
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
        self._journal.forget(id)
        return None

    async def _deliver(self, handle: DeliveryHandle) -> None:
        # A claim whose answer was held up by an outage can come back already blocked.
        if handle.delivery.state == "claimed" and await asyncio.to_thread(self._journal.take, handle.id):
            await self._driver.deliver(handle)
        else:
            handle.refused(_NEVER_SENT)

    async def _check(self, handle: DeliveryHandle) -> None:
        if self._journal.void(handle.id):
            handle.refused(_NEVER_SENT)
            return
        await asyncio.wait([self._taking_over], timeout=_TIME_FOR_PREDECESSOR)
        handle.refresh(await self._context.ledger.read(reads.delivery(handle.id)))
        for report in self._journal.reports(handle.id):
            handle.recall(report)
        if handle.turn is None and handle.report != "refused" and handle.delivery.state not in ("resent", "dismissed"):
            log.info("Delivery %s: left open earlier, so it is checked and not sent again", handle.id)
            await self._driver.check(handle)

    def _start(self, delivery: DeliveryView, work: Callable[[DeliveryHandle], Awaitable[None]]) -> DeliveryHandle:
        handle = DeliveryHandle(delivery, self._context, self._journal, self._driver.route)
        working = asyncio.create_task(self._work(handle, work))
        self._working[working] = handle
        working.add_done_callback(self._working.pop)
        if work == self._deliver:
            self._own.add(working)
            working.add_done_callback(self._own.discard)
        working.add_done_callback(lambda _: handle.close())
        reporting = asyncio.create_task(self._report(handle, working))
        self._reporting[reporting] = handle
        reporting.add_done_callback(self._reporting.pop)
        return handle

    async def _work(self, handle: DeliveryHandle, work: Callable[[DeliveryHandle], Awaitable[None]]) -> None:
        doubt = "The gatekeeper stopped while it was sending this, and cannot tell whether it arrived."
        try:
            await work(handle)
        except Exception as error:
            log.exception("Delivery %s: the driver failed", handle.id)
            doubt = f"The {handle.route} driver failed with {type(error).__name__}. The gatekeeper's log has the cause."
            if handle.is_consumed:
                handle.failed(doubt)
        finally:
            if not handle.is_consumed and handle.turn is None:
                handle.uncertain(doubt)

    async def _report(self, handle: DeliveryHandle, working: asyncio.Task[None]) -> None:
        await handle.send_until_closed()
        # A turn that outlives this process is for the next one to follow.
        if handle.turn or handle.report == "refused" or not working.cancelled():
            self._journal.forget(handle.id)

    async def any_ends(self, seconds: float) -> None:
        if self._working:
            await asyncio.wait(self._working, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def all_end(self) -> None:
        """Returns when each turn that this process rang has ended. Mere checks are not waited for."""
        if self._own:
            await asyncio.wait(self._own)

    async def cut_short(self) -> None:
        for task in self._working:
            task.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def all_reported(self) -> None:
        await self._give_back_claim()
        if self._reporting:
            await asyncio.wait(self._reporting)
