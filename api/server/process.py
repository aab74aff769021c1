"""Serving the app with uvicorn."""

import gc
import socket
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI

from api.http.admission import Admission
from api.http.connections import Connection, Watchdog, raise_descriptor_limit
from api.server import logs


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, on_ready: Callable[[], None]) -> None:
        logs.configure()
        raise_descriptor_limit()
        self._watchdog = Watchdog()
        config = uvicorn.Config(
            Admission(app),
            http=partial(Connection, self._watchdog),  # type: ignore[arg-type]
            access_log=False,
            log_config=None,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._app, self._on_ready = app, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            gc.freeze()  # what start-up made is never garbage, so no collection need look at it again
            gc.set_threshold(20_000, 20, 20)  # a batch's objects then die before a collection has to trace them
            self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # uvicorn ticks ten times a second
            self._watchdog.look()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open responses, and a stream would never finish by itself.
        self._app.state.ledger.end_waits()
        await super().shutdown(sockets)
