"""Where pushes join the server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from fastapi import FastAPI

from api.notify.channels import check_and_encrypt, check_keys, check_language
from api.notify.pusher import Pusher
from api.notify.sender import THE_SERVER, PushSender
from api.server.service import Ledger
from ledger.contract.errors import Refusal
from ledger.contract.pushes import AddChannel, SetChannelLanguage
from ledger.contract.reports import ScheduleReport


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    ledger: Ledger = app.state.ledger
    settings = ledger.settings
    ledger.checks[AddChannel.NAME] = partial(check_and_encrypt, settings)
    ledger.checks[ScheduleReport.NAME] = ledger.checks[SetChannelLanguage.NAME] = check_language
    with suppress(Refusal):  # an outage, which the writer logs
        await ledger.read(THE_SERVER, check_keys)
    with closing(PushSender(ledger, settings, lambda: settings.address() or getattr(app.state, "url", None))) as sender:
        pusher = app.state.pusher = Pusher(ledger, settings, sender)
        ledger.listeners.append(pusher.committed)
        await pusher.step()
        loop = asyncio.create_task(pusher.run())
        try:
            yield
        finally:
            loop.cancel()
            await asyncio.gather(loop, return_exceptions=True)
            await pusher.finish()
