"""What the hooks' detached processes share, and the one that withdraws a request."""

import asyncio
import logging
from collections.abc import Coroutine
from logging.handlers import RotatingFileHandler
from typing import Any

from ledger.client import Refusal, local
from ledger.contract.permissions import TerminalAnswer, WithdrawPermission
from ledger.hosts.claude.hooks.options import BadHook, Options
from ledger.hosts.claude.hooks.permission import as_agent

log = logging.getLogger(__name__)

PATIENCE = 60.0


def run_logged(work: Coroutine[Any, Any, None]) -> None:
    """Nobody reads the output, so failures go to hooks.log in the data folder."""
    local.data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    file = RotatingFileHandler(local.data_folder() / "hooks.log", "a", 1_000_000, 1, "utf-8", delay=True)
    logging.basicConfig(handlers=[file], format="%(asctime)s %(message)s")
    try:
        asyncio.run(work)
    except (Refusal, BadHook, local.NoLedger) as error:
        log.warning("Not sent: %s", error)
    except Exception:
        log.exception("A background job failed")


async def _withdraw(options: Options, request: str, answer: TerminalAnswer | None) -> None:
    async with as_agent(options.locate(), options, PATIENCE) as ledger:
        await ledger.send(WithdrawPermission(permission=request, terminal_answer=answer))


def run(options: list[Any], request: str, answer: TerminalAnswer | None) -> None:
    run_logged(_withdraw(Options(*options), request, answer))
