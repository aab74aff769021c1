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

import tenacity

from api.notify.channels import log_missing_key, url_of
from api.notify.reports import room_report
from api.notify.wording import compose
from api.server.push_settings import PushSettings
from api.server.service import Ledger, Reader
from ledger.client.retries import IF_UNAVAILABLE
from ledger.contract.base import Command, R_co
from ledger.contract.errors import Refusal
from ledger.contract.inbox import Badge, Item
from ledger.contract.values import as_time
from ledger.contract.webhooks import ReportReady, RoomReport
from ledger.domain.rules.pushes import ReportPush, SendResult, TryPush
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import SERVICE, Actor
from ledger.domain.state.pushes import REPORT_WITHIN, Channel, Push
from ledger.domain.state.schedules import Schedule
from ledger.store.facts import StoredFacts
from projections.pushes.query import standing_items
from projections.queries import Reading

if TYPE_CHECKING:
    from api.notify.webhook import Platform

logger = logging.getLogger(__name__)

THE_SERVER = Reader(SERVICE, None)
_SEND_WITHIN = REPORT_WITHIN * 0.75
_LEFT_TO_OTHERS = 2.0
"""Seconds in which a server that has a channel's key can take the try, before one that lacks it does."""


class _Prepared(NamedTuple):
    push: Push
    channel: Channel | None
    items: list[Item]
    badge: Badge
    report: RoomReport | None

    @property
    def reminder(self) -> bool:
        return self.push.only_reminds([item.id for item in self.items])


def _prepare(push: Push, facts: Reading, _: Actor) -> _Prepared:
    standing, wanted = standing_items(facts.session, push.queued.account, facts.now), set(push.items)
    channel = facts.get(Channel, push.queued.channel) if push.queued.channel else None
    report = room_report(facts, existing(facts, Schedule, push.queued.report)) if push.queued.report else None
    return _Prepared(
        push, channel, [item for id, item in standing.items.items() if id in wanted], standing.badge, report
    )


def _lacks_key(push: Push, facts: StoredFacts, _: Actor) -> bool:
    channel = facts.get(Channel, push.queued.channel) if push.queued.channel else None
    return channel is not None and not channel.removed and url_of(channel) is None


async def _on_its_own_thread(send: Callable[[], SendResult]) -> SendResult:
    """Not a pool's thread, which the process would wait for at exit however slow the receiver."""
    result: Future[SendResult] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(send())
        except Exception:
            logger.exception("Sending a push failed")
            result.set_result(SendResult("unreachable"))

    threading.Thread(target=run, name="push", daemon=True).start()
    try:
        return await asyncio.wait_for(asyncio.wrap_future(result), _SEND_WITHIN)
    except TimeoutError:
        return SendResult("unreachable")


class PushSender:
    def __init__(self, ledger: Ledger, settings: PushSettings, base_url: Callable[[], str | None]) -> None:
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
            has_company = push.queued.channel and self._ledger.log.database.shared
            if has_company and await self._ledger.read(THE_SERVER, partial(_lacks_key, push)):
                await asyncio.sleep(_LEFT_TO_OTHERS)
        claim = secrets.token_hex(8)
        tries = (await self._run_until_known(TryPush(push=push.id, claim=claim))).tries
        if tries is None:
            return
        try:
            prepared = await self._ledger.read(THE_SERVER, partial(_prepare, push))
        except Refusal:
            result, told = SendResult("unreachable"), []
        else:
            result, told = await _on_its_own_thread(partial(self._send, prepared)), prepared.items
        pauses = self._settings.push_retries[tries - 1 :]
        may_pass = result.cause in ("refused", "unreachable", "key_missing")
        again = max(pauses[0], result.retry_after or 0) if pauses and may_pass and not push.is_trial else None
        if result.cause in ("refused", "unreachable", "not_allowed"):
            logger.warning("Push %s failed on try %d: %s, status %s", push.id, tries, result.cause, result.status)
        ids = tuple(item.id for item in told)
        await self._run_until_known(ReportPush(push=push.id, claim=claim, result=result, told=ids, retry_in=again))

    async def _run_until_known(self, command: Command[R_co]) -> R_co:
        retrying = tenacity.AsyncRetrying(retry=IF_UNAVAILABLE, wait=tenacity.wait_fixed(1))
        return await retrying(self._ledger.run, SERVICE, command)

    def _send(self, prepared: _Prepared) -> SendResult:
        push, channel, items, badge, report = prepared
        if push.items and not items:
            return SendResult("settled")
        if channel and not channel.removed:
            return self._send_to_channel(channel, prepared)
        if channel or self._platform is None:
            return SendResult("destination_removed")
        if report:
            return self._platform.send(push.id, ReportReady(timestamp=as_time(push.at), data=report).model_dump_json())
        from api.notify.webhook import payload

        return self._platform.send(push.id, payload(push, items, badge, self._base_url(), reminder=prepared.reminder))

    def _send_to_channel(self, channel: Channel, prepared: _Prepared) -> SendResult:
        from api.notify.destinations import destination

        if (url := url_of(channel)) is None:
            log_missing_key([channel.id])
            return SendResult("key_missing")
        try:
            to = destination(url, self._settings)
        except Refusal:
            return SendResult("not_allowed")
        language, markup = channel.added.language, to.service.markup
        return to.send(compose(prepared.items, language, self._base_url(), reminder=prepared.reminder, markup=markup))
