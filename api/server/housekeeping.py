"""Erasing the texts that have been kept long enough."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from api.server.service import Ledger
from ledger.contract.errors import Refusal
from ledger.domain.rules.retention import EraseOldTexts, ErasePermissionInputs
from ledger.domain.rules.rule import SERVICE

_EVERY = 60.0


async def erase_old(ledger: Ledger, kind: type[ErasePermissionInputs | EraseOldTexts], days: float) -> None:
    while (await ledger.run(SERVICE, kind(older_than=days * 86400))).more:
        pass


@asynccontextmanager
async def running(ledger: Ledger) -> AsyncIterator[None]:
    kept: dict[type[ErasePermissionInputs | EraseOldTexts], float] = {
        ErasePermissionInputs: ledger.settings.keep_inputs_days
    }
    if ledger.settings.keep_text_days:
        kept[EraseOldTexts] = ledger.settings.keep_text_days

    async def repeat() -> None:
        while True:
            for kind, days in kept.items():
                with suppress(Refusal):  # the writer has logged the cause, and the next round tries again
                    await erase_old(ledger, kind, days)
            await asyncio.sleep(min(_EVERY, max(1.0, min(kept.values()) * 86400)))

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
