"""Where pushes join the server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI

from api.address import AddressSettings
from api.notify.courier import Courier
from api.notify.pusher import Pusher
from api.notify.settings import PushSettings
from api.service import Ledger
from ledger.contract.pushes import AddChannel


def check_settings() -> None:
    """So that a bad one stops the server with one line, before it has opened anything."""
    PushSettings()


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    ledger: Ledger = app.state.ledger
    settings = PushSettings()

    def check_destination(command: AddChannel) -> None:
        from api.notify.destinations import destination

        destination(command.url, settings)

    ledger.checks[AddChannel.NAME] = check_destination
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
