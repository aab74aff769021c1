"""The one place where the parts are put together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI

from api import housekeeping
from api.http import audit, channels, commands, openapi, operations, problems, reads, reports, streams
from api.mcp import site as mcp
from api.notify import site as notify
from api.service import Ledger, Reader
from api.settings import Settings
from api.web import site as web
from ledger.contract.errors import Refusal
from ledger.domain.rules.rule import SERVICE
from ledger.domain.state.policies import all_paused

logger = logging.getLogger(__name__)


async def _say_if_paused(ledger: Ledger) -> None:
    with suppress(Refusal):  # an outage, which the writer logs
        if await ledger.read(Reader(SERVICE, None), lambda facts, _: all_paused(facts)):
            logger.warning("The ledger is paused, and wakes no agent. To go on: attention send pause_all paused=false")


def create_app(settings: Settings) -> FastAPI:
    """Set `app.state.log` to an open log before it starts. The app closes it when it stops."""

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        ledger = app.state.ledger = Ledger(app.state.log, settings)
        try:
            async with housekeeping.running(ledger, settings.keep_inputs_days), mcp.running(app), notify.running(app):
                await _say_if_paused(ledger)
                yield
        finally:
            await ledger.close()

    app = FastAPI(
        title="Attention ledger",
        version=version("attention-ledger"),
        lifespan=running,
        # Both pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    problems.install(app)
    openapi.install(app)
    commands.install(app)
    for router in (reads.router, streams.router, audit.router, reports.router, channels.router, operations.router):
        app.include_router(router)
    web.install(app)
    notify.check_settings()
    mcp.install(app)
    return app
