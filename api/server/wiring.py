"""The one place where the parts are put together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI

from api.audit import reading as audit
from api.http import commands, openapi, operations, problems, reads, reports
from api.mcp import site as mcp
from api.notify import channels
from api.notify import site as notify
from api.server import housekeeping, waiting
from api.server.service import Ledger, Reader
from api.server.settings import Settings
from api.web import site as web
from ledger.contract.errors import Refusal
from ledger.domain.rules.rule import SERVICE
from ledger.domain.state.policies import all_paused

logger = logging.getLogger(__name__)

_ANSWERING = (waiting, audit, channels, web)
"""Importing them registers their queries, beside those of `projections.catalog`."""


async def _say_if_paused(ledger: Ledger) -> None:
    with suppress(Refusal):  # an outage, which the writer logs
        if await ledger.read(Reader(SERVICE, None), lambda facts, _: all_paused(facts)):
            logger.warning("The ledger is paused, and wakes no agent. To go on: attention send pause_all paused=false")


def create_app(settings: Settings) -> FastAPI:
    """Set `app.state.log` to an open log before it starts. The app closes it when it stops."""

    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        ledger = app.state.ledger = Ledger(app.state.log, app.state.settings)
        try:
            async with (
                housekeeping.running(ledger),
                mcp.running(app),
                notify.running(app),
            ):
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
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    problems.install(app)
    openapi.install(app)
    commands.install(app)
    reports.install(app)
    reads.install(app)
    app.include_router(operations.router)
    web.install(app)
    mcp.install(app)
    return app
