"""Where pushes join the server."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress

from fastapi import FastAPI

from api.address import AddressSettings
from api.notify.channels import check_and_encrypt, check_keys
from api.notify.courier import THE_SERVER, Courier
from api.notify.pusher import Pusher
from api.notify.settings import PushSettings
from api.service import Ledger
from ledger.contract.errors import Refusal
from ledger.contract.pushes import AddChannel
from ledger.domain.rules.rule import Caller
from ledger.store.channel_keys import ChannelKeys


def check_settings() -> None:
    """So that a bad one stops the server with one line, before it has opened anything."""
    PushSettings()
    ChannelKeys()


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    ledger: Ledger = app.state.ledger
    settings = PushSettings()
    checker = ThreadPoolExecutor(1, "channels")

    async def prepare(caller: Caller, command: AddChannel) -> AddChannel:
        return await asyncio.wrap_future(checker.submit(check_and_encrypt, settings, caller, command))

    ledger.preparers[AddChannel.NAME] = prepare
    with suppress(Refusal):  # an outage, which the writer logs
        await ledger.read(THE_SERVER, check_keys)
    base_url = AddressSettings().public_url or getattr(app.state, "url", None)
    with checker, closing(Courier(ledger, settings, base_url)) as courier:
        pusher = app.state.pusher = Pusher(ledger, settings, courier)
        ledger.listeners.append(pusher.committed)
        await pusher.step()
        loop = asyncio.create_task(pusher.run())
        try:
            yield
        finally:
            loop.cancel()
            await asyncio.gather(loop, return_exceptions=True)
            await pusher.finish()
