"""One delivery in a driver's hands, and what the driver can say of it."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import tenacity

from ledger.client import Refusal, reads
from ledger.client.retries import IF_NOT_OUR_FAULT
from ledger.contract.base import Command
from ledger.contract.wakes import CheckConsumption, DeliveryView, FinishTurn, Outcome, ReportDelivery, ReportOutcome
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.journal import Journal, Report
from ledger.hosts.gatekeeper.marker import marker
from ledger.hosts.gatekeeper.prompt import prompt_for

log = logging.getLogger(__name__)

_DETAIL_LIMIT = 2000
_SIX_TRIES = tenacity.stop_after_attempt(6)
"""The client waits out an outage by itself. These are for a 500, which may or may not pass."""


class DeliveryHandle:
    """Saying something never waits or fails: it is noted on disk, and reaches the ledger in order, after an outage or
    a restart if need be. The first report and the first ending stand, and later ones are ignored."""

    def __init__(self, delivery: DeliveryView, context: GatekeeperContext, journal: Journal, route: str) -> None:
        self.id, self.room, self.marker, self.route = delivery.id, delivery.room, marker(delivery.id), route
        self.detail: str | None = None
        self.refresh(delivery)
        self._context, self._journal = context, journal
        self._outbox: asyncio.Queue[Command[Any] | None] = asyncio.Queue()

    def refresh(self, delivery: DeliveryView) -> None:
        self.delivery = delivery
        self.route, self.host_session = delivery.route or self.route, delivery.host_session
        self.report: ReportOutcome | None = delivery.report
        self.is_consumed = delivery.state == "consumed"
        self.turn: Outcome | None = delivery.turn

    def prompt(self, host_session: str | None = None) -> str:
        """`host_session` is the name under which the agent should hold cards, for them to get heartbeats."""
        return prompt_for(self.delivery, host_session)

    def accepted(self, host_session: str | None = None, *, route: str | None = None, detail: str | None = None) -> None:
        """The host has queued the prompt."""
        self.route, self.host_session = route or self.route, host_session or self.host_session
        self._report("accepted", detail)

    def refused(self, detail: str) -> None:
        """The agent surely did not get it, so it will be rung again."""
        self._report("refused", detail)

    def uncertain(self, detail: str) -> None:
        """The agent may have got it, so a person must decide."""
        self._report("uncertain", detail)

    def consumed(self, evidence: str) -> None:
        if not self.is_consumed:
            self.say(CheckConsumption(delivery=self.id, consumed=True, evidence=evidence))

    def not_yet(self, evidence: str, *, busy: bool = False) -> None:
        """`busy` puts off the deadline."""
        if not self.is_consumed:
            self.tell(CheckConsumption(delivery=self.id, consumed=False, busy=busy, evidence=evidence))

    def done(self, detail: str | None = None) -> None:
        self._finish("done", detail)

    def failed(self, detail: str) -> None:
        self._finish("failed", detail)

    def tell(self, command: Command[Any]) -> None:
        """Sends any other command, such as the turn's usage, in order with the reports."""
        self._outbox.put_nowait(command)

    @contextmanager
    def busy(self, evidence: str) -> Iterator[None]:
        """Keeps putting off the deadline, while the host is at work and consumption is not yet proved."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(self._context.consume_within / 4)
                if self._outbox.empty():
                    self.not_yet(evidence, busy=True)

        task = asyncio.create_task(repeat())
        try:
            yield
        finally:
            task.cancel()

    async def is_resolved(self) -> bool:
        """Whether a person has resent or dismissed it. A driver that is waiting for consumption should then return."""
        return (await self._context.ledger.read(reads.delivery(self.id))).state in ("resent", "dismissed")

    def _report(self, outcome: ReportOutcome, detail: str | None) -> None:
        if self.report is None:
            where = {"route": self.route, "host_session": self.host_session}
            self.say(ReportDelivery(delivery=self.id, outcome=outcome, detail=_brief(detail), **where))

    def _finish(self, outcome: Outcome, detail: str | None) -> None:
        if self.turn is None:
            self.say(FinishTurn(delivery=self.id, outcome=outcome, detail=_brief(detail)))

    def say(self, report: Report) -> None:
        self._journal.note(report)
        self.recall(report)

    def recall(self, report: Report) -> None:
        match report:
            case ReportDelivery():
                self.report, self.detail, self.host_session = report.outcome, report.detail, report.host_session
                self.route = report.route or self.route
                news = f"{report.outcome}. {report.detail or ''}"
            case CheckConsumption():
                self.is_consumed = True
                news = f"consumed. {report.evidence}"
            case FinishTurn():
                self.turn = report.outcome
                news = f"turn {report.outcome}. {report.detail or ''}"
        log.info("Delivery %s: %s", self.id, news.strip())
        self.tell(report)

    def close(self) -> None:
        self._outbox.put_nowait(None)

    async def send_until_closed(self) -> None:
        while command := await self._outbox.get():
            with suppress(Refusal):
                await self._send(command)

    @tenacity.retry(
        retry=IF_NOT_OUR_FAULT, wait=tenacity.wait_exponential(exp_base=3, max=60), stop=_SIX_TRIES, reraise=True
    )
    async def _send(self, command: Command[Any]) -> None:
        try:
            await self._context.ledger.send(command)
        except Refusal as refusal:
            log.warning("Delivery %s: the ledger refused %s: %s", self.id, command.NAME, refusal.detail)
            raise


def _brief(detail: str | None) -> str | None:
    return detail and detail[:_DETAIL_LIMIT]
