"""The deliveries that a gatekeeper has in hand, each in a task of its own."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable
from functools import partial

from ledger.client import Refusal, reads
from ledger.client.calls import Call
from ledger.contract.base import Page
from ledger.contract.wakes import ClaimWakes, DeliveryView
from ledger.hosts.drivers import Driver
from ledger.hosts.gatekeeper.cards import read_all
from ledger.hosts.gatekeeper.journal import Journal
from ledger.hosts.gatekeeper.post import Post
from ledger.hosts.gatekeeper.ring import Ring

log = logging.getLogger(__name__)

_NEVER_SENT = "The gatekeeper stopped before it sent this."
_TIME_FOR_PREDECESSOR = 60.0


class Turns:
    def __init__(self, post: Post, driver: Driver) -> None:
        self._post, self._driver = post, driver
        self._journal = Journal(post.folder)
        self._working: dict[asyncio.Task[None], Ring] = {}
        self._reporting: dict[asyncio.Task[None], Ring] = {}
        self._own: set[asyncio.Task[None]] = set()
        self._unanswered_claim: str | None = None
        self._taking_over = asyncio.create_task(self._journal.take_over())

    @property
    def busy_rooms(self) -> set[str]:
        return {ring.room for ring in self._working.values()}

    async def ring(self, room: str) -> Ring | None:
        """Claims the room's wakes and starts their turn, without waiting for it."""
        id = self._unanswered_claim = str(uuid.uuid4())
        self._journal.hold(id)
        claim = ClaimWakes(id=id, window=self._post.window, epoch=self._post.epoch, room=room)
        try:
            delivery = (await self._post.ledger.send(claim)).delivery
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
        in_hand = {ring.id for ring in self._reporting.values()}
        left = {
            delivery.id: delivery
            for state in ("claimed", "accepted", "blocked")
            for delivery in await read_all(self._post.ledger, partial(self._deliveries, state))
            if delivery.window == self._post.window and delivery.epoch < self._post.epoch and delivery.turn is None
        }
        for id in self._journal.deliveries() - left.keys() - in_hand - {self._unanswered_claim or ""}:
            if delivery := await self._find(id):
                left[id] = delivery
        for id in left.keys() - in_hand - {self._unanswered_claim}:
            self._start(left[id], self._check)

    def _deliveries(self, state: str, cursor: str | None) -> Call[Page[DeliveryView]]:
        return reads.deliveries(agent=self._post.agent, state=state, cursor=cursor)

    async def _find(self, id: str) -> DeliveryView | None:
        try:
            return await self._post.ledger.read(reads.delivery(id))
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
        self._journal.forget(id)
        return None

    async def _deliver(self, ring: Ring) -> None:
        # A claim whose answer was held up by an outage can come back already blocked.
        if ring.delivery.state == "claimed" and await asyncio.to_thread(self._journal.take, ring.id):
            await self._driver.deliver(ring)
        else:
            ring.refused(_NEVER_SENT)

    async def _check(self, ring: Ring) -> None:
        if self._journal.void(ring.id):
            ring.refused(_NEVER_SENT)
            return
        await asyncio.wait([self._taking_over], timeout=_TIME_FOR_PREDECESSOR)
        ring.refresh(await self._post.ledger.read(reads.delivery(ring.id)))
        for report in self._journal.reports(ring.id):
            ring.recall(report)
        if ring.turn is None and ring.report != "refused" and ring.delivery.state not in ("resent", "dismissed"):
            log.info("Delivery %s: left open earlier, so it is checked and not sent again", ring.id)
            await self._driver.check(ring)

    def _start(self, delivery: DeliveryView, work: Callable[[Ring], Awaitable[None]]) -> Ring:
        ring = Ring(delivery, self._post, self._journal, self._driver.route)
        working = asyncio.create_task(self._work(ring, work))
        self._working[working] = ring
        working.add_done_callback(self._working.pop)
        if work == self._deliver:
            self._own.add(working)
            working.add_done_callback(self._own.discard)
        working.add_done_callback(lambda _: ring.close())
        reporting = asyncio.create_task(self._report(ring, working))
        self._reporting[reporting] = ring
        reporting.add_done_callback(self._reporting.pop)
        return ring

    async def _work(self, ring: Ring, work: Callable[[Ring], Awaitable[None]]) -> None:
        doubt = "The gatekeeper stopped while it was sending this, and cannot tell whether it arrived."
        try:
            await work(ring)
        except Exception as error:
            log.exception("Delivery %s: the driver failed", ring.id)
            doubt = f"The {ring.route} driver failed with {type(error).__name__}. The gatekeeper's log has the cause."
            if ring.is_consumed:
                ring.failed(doubt)
        finally:
            if not ring.is_consumed and ring.turn is None:
                ring.uncertain(doubt)

    async def _report(self, ring: Ring, working: asyncio.Task[None]) -> None:
        await ring.send_until_closed()
        # A turn that outlives this process is for the next one to follow.
        if ring.turn or ring.report == "refused" or not working.cancelled():
            self._journal.forget(ring.id)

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
