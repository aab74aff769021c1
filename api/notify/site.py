"""Where pushes join the server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from fastapi import FastAPI

from api.address import AddressSettings
from api.notify.channels import check_and_encrypt, check_keys
from api.notify.courier import THE_SERVER, Courier
from api.notify.pusher import Pusher
from api.notify.settings import PushSettings
from api.service import Ledger
from ledger.contract.errors import Refusal
from ledger.contract.pushes import AddChannel
from ledger.store.channel_keys import ChannelKeys


def check_settings() -> None:
    """So that a bad one stops the server with one line, before it has opened anything."""
    PushSettings()
    ChannelKeys()


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    ledger: Ledger = app.state.ledger
    settings = PushSettings()
    ledger.checks[AddChannel.NAME] = partial(check_and_encrypt, settings)
    with suppress(Refusal):  # an outage, which the writer logs
        await ledger.read(THE_SERVER, check_keys)
    base_url = AddressSettings().public_url or getattr(app.state, "url", None)
    with closing(Courier(ledger, settings, base_url)) as courier:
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
