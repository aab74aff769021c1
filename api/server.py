"""Serving the app with uvicorn."""

import gc
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from api import logs


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, on_ready: Callable[[], None]) -> None:
        logs.configure()
        config = uvicorn.Config(
            app,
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

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open responses, and a stream would never finish by itself.
        self._app.state.ledger.end_waits()
        await super().shutdown(sockets)
