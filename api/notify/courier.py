"""One try of one push: claim it, check that it still stands, send it, and record how that went."""

import asyncio
import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from api.notify.channels import log_missing_key, url_of
from api.notify.settings import PushSettings
from api.notify.wording import compose
from api.service import Ledger, Reader
from ledger.contract.base import Command, R_co
from ledger.contract.errors import Refusal
from ledger.contract.inbox import Item
from ledger.domain.rules.pushes import Fate, ReportPush, TryPush
from ledger.domain.rules.rule import SERVICE, Actor
from ledger.domain.state.pushes import REPORT_WITHIN, Channel, Push
from ledger.store.facts import StoredFacts
from projections.pushes.query import standing_items

if TYPE_CHECKING:
    from api.notify.webhook import Platform

logger = logging.getLogger(__name__)

THE_SERVER = Reader(SERVICE, None)
_SEND_WITHIN = REPORT_WITHIN * 0.75
_LEFT_TO_OTHERS = 2.0
"""Seconds in which a server that has a channel's key can take the try, before one that lacks it does."""


class _Parcel(NamedTuple):
    push: Push
    channel: Channel | None
    items: list[Item]
    badge: int

    @property
    def reminder(self) -> bool:
        return self.push.only_reminds([item.id for item in self.items])


def _pack(push: Push, facts: StoredFacts, _: Actor) -> _Parcel:
    standing, wanted = standing_items(facts.session, push.queued.account, facts.now), set(push.items)
    channel = facts.get(Channel, push.queued.channel) if push.queued.channel else None
    return _Parcel(push, channel, [item for id, item in standing.items.items() if id in wanted], standing.badge)


def _lacks_key(push: Push, facts: StoredFacts, _: Actor) -> bool:
    channel = facts.get(Channel, push.queued.channel) if push.queued.channel else None
    return channel is not None and not channel.removed and url_of(channel) is None


async def _on_its_own_thread(send: Callable[[], Fate]) -> Fate:
    """Not a pool's thread, which the process would wait for at exit however slow the receiver."""
    fate: Future[Fate] = Future()
    fate.set_running_or_notify_cancel()

    def run() -> None:
        try:
            fate.set_result(send())
        except Exception:
            logger.exception("Sending a push failed")
            fate.set_result(Fate("unreachable"))

    threading.Thread(target=run, name="push", daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(fate), _SEND_WITHIN)
    except TimeoutError:
        return Fate("unreachable")


class Courier:
    def __init__(self, ledger: Ledger, settings: PushSettings, base_url: str | None) -> None:
        self._ledger, self._settings, self._base_url = ledger, settings, base_url
        self._platform: Platform | None = None
        if settings.webhook_url and settings.webhook_secret:
            from api.notify import webhook

            url, secret = settings.webhook_url.get_secret_value(), settings.webhook_secret.get_secret_value()
            self._platform = webhook.Platform(url, secret)

    def close(self) -> None:
        if self._platform:
            self._platform.close()

    async def try_once(self, push: Push) -> None:
        with suppress(Refusal):  # an outage, which the claim waits out
            if self._ledger.log.database.shared and await self._ledger.read(THE_SERVER, partial(_lacks_key, push)):
                await asyncio.sleep(_LEFT_TO_OTHERS)
        claim = secrets.token_hex(8)
        tries = (await self._insist(TryPush(push=push.id, claim=claim))).tries
        if tries is None:
            return
        try:
            parcel = await self._ledger.read(THE_SERVER, partial(_pack, push))
        except Refusal:
            fate, told = Fate("unreachable"), []
        else:
            fate, told = await _on_its_own_thread(partial(self._send, parcel)), parcel.items
        pauses = self._settings.push_retries[tries - 1 :]
        may_pass = fate.cause in ("refused", "unreachable", "key_missing")
        again = pauses[0] if pauses and may_pass and not push.is_trial else None
        if fate.cause in ("refused", "unreachable", "not_allowed"):
            logger.warning("Push %s failed on try %d: %s, status %s", push.id, tries, *fate)
        ids = tuple(item.id for item in told)
        await self._insist(ReportPush(push=push.id, claim=claim, fate=fate, told=ids, retry_in=again))

    async def _insist(self, command: Command[R_co]) -> R_co:
        """Repeats a command whose outcome is unknown, for as long as the database is away."""
        while True:
            try:
                return await self._ledger.run(SERVICE, command)
            except Refusal as refusal:
                if refusal.status not in (429, 503):
                    raise
            await asyncio.sleep(1)

    def _send(self, parcel: _Parcel) -> Fate:
        push, channel, items, badge = parcel
        if not items and not push.is_trial:
            return Fate("settled")
        if channel and not channel.removed:
            return self._send_to_channel(channel, parcel)
        if channel or self._platform is None:
            return Fate("destination_removed")
        from api.notify.webhook import payload

        return self._platform.send(push.id, payload(push, items, badge, self._base_url, reminder=parcel.reminder))

    def _send_to_channel(self, channel: Channel, parcel: _Parcel) -> Fate:
        from api.notify.destinations import destination

        if (url := url_of(channel)) is None:
            log_missing_key([channel.id])
            return Fate("key_missing")
        try:
            to = destination(url, self._settings)
        except Refusal:
            return Fate("not_allowed")
        language, markup = channel.added.language, to.service.markup
        return to.send(compose(parcel.items, language, self._base_url, reminder=parcel.reminder, markup=markup))
