"""Erasing the inputs of permissions that were settled long ago."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from api.server.service import Ledger
from ledger.contract.errors import Refusal
from ledger.contract.permissions import ErasePermissionInputs
from ledger.domain.rules.rule import SERVICE

_EVERY = 60.0


async def erase_old_inputs(ledger: Ledger, days: float) -> None:
    command = ErasePermissionInputs(older_than=days * 86400)
    while (await ledger.run(SERVICE, command)).more:
        pass


@asynccontextmanager
async def running(ledger: Ledger, keep_inputs_days: float) -> AsyncIterator[None]:
    async def repeat() -> None:
        while True:
            with suppress(Refusal):  # the writer has logged the cause, and the next round tries again
                await erase_old_inputs(ledger, keep_inputs_days)
            await asyncio.sleep(min(_EVERY, max(1.0, keep_inputs_days * 86400)))

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
