"""The process that runs a hook's job. Nobody reads its output, so it logs to hooks.log in the data folder."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from typing import Any

from ledger.client import Client, Refusal, local, reads
from ledger.contract.base import Command
from ledger.contract.permissions import WithdrawPermission
from ledger.contract.wakes import CheckConsumption, FinishTurn
from ledger.hosts.claude.hooks.background import BackgroundJob
from ledger.hosts.claude.hooks.options import BadHook, Options
from ledger.hosts.claude.hooks.permission import as_agent
from ledger.hosts.transcripts.sending import send_transcript

log = logging.getLogger(__name__)

_PATIENCE = 60.0
_WRITE_DELAY = 0.5
"""Claude Code writes a turn's last rows a moment after its Stop hook begins."""


def run(given: str) -> None:
    local.data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    file = RotatingFileHandler(local.data_folder() / "hooks.log", "a", 1_000_000, 1, "utf-8", delay=True)
    logging.basicConfig(handlers=[file], format="%(asctime)s %(message)s")
    options, job = json.loads(given)
    try:
        asyncio.run(_run(Options(*options), job))
    except (Refusal, BadHook, local.NoLedger) as error:
        log.warning("Not sent: %s", error)
    except Exception:
        log.exception("A background job failed")


def _commands(job: BackgroundJob) -> list[Command[Any]]:
    failure = job.get("failure")
    request, answer = job.get("withdraw"), job.get("terminal_answer")
    return [
        *([WithdrawPermission(permission=request, terminal_answer=answer)] if request else []),
        *(CheckConsumption(delivery=id, consumed=True, evidence=job["evidence"]) for id in job.get("consumed", [])),
        *(
            FinishTurn(delivery=id, outcome="failed" if failure else "done", detail=failure)
            for id in job.get("ended", [])
        ),
    ]


async def _run(options: Options, job: BackgroundJob) -> None:
    location = options.locate()
    async with as_agent(location, options, _PATIENCE) as ledger:
        for command in _commands(job):
            try:
                await ledger.send(command)
            except Refusal as refusal:
                log.warning("The ledger refused %s: %s", command.NAME, refusal.detail)
    if transcript := job.get("transcript"):
        with Client(location.url, location.token, actor=ledger.actor, patience=_PATIENCE) as blocking:
            _record_usage(blocking, transcript, options.card, job.get("ended", []))


def _record_usage(ledger: Client, transcript: str, card: str | None, deliveries: list[str]) -> None:
    delivery = since = None
    if len(deliveries) == 1:
        with suppress(Refusal):
            since, delivery = ledger.read(reads.delivery(deliveries[0])).at, deliveries[0]
    time.sleep(_WRITE_DELAY)
    send_transcript(ledger, transcript, card=card, delivery=delivery, since=since)
