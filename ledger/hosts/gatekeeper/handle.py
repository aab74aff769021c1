"""One delivery in a driver's hands, and what the driver can say of it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import tenacity

from ledger.client import Refusal, reads
from ledger.client.retries import IF_NOT_OUR_FAULT
from ledger.contract.agents import Cause
from ledger.contract.base import Command
from ledger.contract.turns import StartTurn
from ledger.contract.values import MAX_LABEL, as_time
from ledger.contract.wakes import (
    CheckConsumption,
    DeliveryView,
    FinishTurn,
    ReportDelivery,
    ReportOutcome,
    TurnOutcome,
)
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.journal import Journal, Report
from ledger.hosts.gatekeeper.marker import marker
from ledger.hosts.gatekeeper.prompt import prompt_for
from ledger.hosts.turn_watch import LONGEST_REPLY, TurnWatch, branch_of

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
        self.watch = TurnWatch(context.ledger, self.id, must_hear_within=context.consume_within)
        self._has_begun = False

    def refresh(self, delivery: DeliveryView) -> None:
        self.delivery = delivery
        self.route, self.host_session = delivery.route or self.route, delivery.host_session
        self.report: ReportOutcome | None = delivery.report
        self.is_consumed = delivery.state == "consumed"
        self.turn: TurnOutcome | None = delivery.turn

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

    def begin_turn(self, folder: str | None = None) -> None:
        """The host has begun a turn on it, under the delivery's id. From now on, give `watch` its signs of life."""
        claimed = self.delivery
        if not self._has_begun and claimed.epoch == self._context.epoch:
            self._has_begun = True
            where: dict[str, Any] = {"window": claimed.window, "epoch": claimed.epoch, "folder": folder}
            session = self.host_session[:MAX_LABEL] if self.host_session else None
            self.tell(StartTurn(id=self.id, room=self.room, delivery=self.id, session=session, **where))

    async def until_stopped(self, work: Awaitable[object]) -> bool:
        """Waits for the work or for a person's stop, and says whether that came first. The work is not cancelled."""
        task, stop = asyncio.ensure_future(work), asyncio.create_task(self.watch.stop_requested.wait())
        try:
            await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stop.cancel()
        return not task.done()

    def consumed(self, evidence: str) -> None:
        if not self.is_consumed:
            self.say(CheckConsumption(delivery=self.id, consumed=True, evidence=evidence))

    def not_yet(self, evidence: str, *, busy: bool = False) -> None:
        """`busy` puts off the deadline."""
        if not self.is_consumed:
            self.tell(CheckConsumption(delivery=self.id, consumed=False, busy=busy, evidence=evidence))

    def done(self, reply: str | None = None) -> None:
        """`reply` is the agent's last text."""
        self._finish("done", reply=reply[-LONGEST_REPLY:] if reply else None)

    def stopped(self, detail: str | None = None) -> None:
        self._finish("stopped", detail=_brief(detail))

    def failed(
        self, detail: str, cause: Cause | None = None, retry_at: float | None = None, *, nothing_done: bool = False
    ) -> None:
        """With a `cause`, every other turn would fail too. If it also says that no tool ran, it is rung again later."""
        when = as_time(retry_at) if retry_at and retry_at > time.time() else None
        held = {"cause": cause, "retry_at": when, "nothing_done": nothing_done} if cause else {}
        self._finish("failed", detail=_brief(detail), **held)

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

    def _finish(self, outcome: TurnOutcome, **fields: Any) -> None:
        if self.watch.stop_requested.is_set() and not fields.get("cause"):
            outcome, fields = "stopped", {}
        if self.turn is None:
            self.say(FinishTurn(delivery=self.id, outcome=outcome, **fields))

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
        watching = None
        try:
            while command := await self._outbox.get():
                if isinstance(command, StartTurn) and command.folder:
                    command = command.model_copy(update={"branch": await asyncio.to_thread(branch_of, command.folder)})
                with suppress(Refusal):
                    await self._send(command)
                    if isinstance(command, StartTurn):
                        watching = asyncio.create_task(self.watch.run())
        finally:
            if watching:
                watching.cancel()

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
