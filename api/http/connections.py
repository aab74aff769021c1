"""Closing the connections that a client has left hanging, before they use up the file descriptors."""

import asyncio
import logging
import sys
from collections import Counter
from contextlib import suppress
from typing import Any, Literal

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

if sys.platform != "win32":
    import resource

logger = logging.getLogger(__name__)

Stall = Literal["idle", "sending no request", "sending no more of a body", "not reading an answer"]

PATIENCE = 30
"""In looks, one a second. A server that was itself asleep has made none, and so blames no client."""
_MOST_CONNECTIONS = 60_000
_MOST_STALLED = 2000
_OTHER_DESCRIPTORS = 128
_LONGEST_HEAD = 64 * 1024
_LONGEST_PIPELINE = 64
_BODY_STEP = 4096
"""Fewer bytes than this are no progress, or a trickle could keep a connection for ever."""


def raise_descriptor_limit() -> None:
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST_CONNECTIONS + _OTHER_DESCRIPTORS
        with suppress(ValueError, OSError):  # macOS may allow less than its hard limit says
            if 0 <= soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard))


def most_connections() -> int:
    limit = -1
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _MOST_CONNECTIONS if limit < 0 else min(_MOST_CONNECTIONS, max(limit - _OTHER_DESCRIPTORS, limit // 2))


class Connection(HttpToolsProtocol):
    """uvicorn's own has a timeout only between two requests. A request finds this in its scope's `state`."""

    def __init__(self, watchdog: "Watchdog", **options: Any) -> None:
        super().__init__(**options)
        self.app_state = {**self.app_state, "connection": self}
        self.hung_up: asyncio.Future[None] = self.loop.create_future()
        self.requests = self.stalled_for = 0
        self._watchdog = watchdog
        self._received = self._head_bytes = self._unsent = 0
        self._progress = (0, 0)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watchdog.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._watchdog.remove(self)
        self.hung_up.set_result(None)
        self.app_state = {}

    def data_received(self, data: bytes) -> None:
        if self.cycle is None or not self.cycle.more_body:
            self._head_bytes += len(data)
        else:
            self._received += len(data)
        super().data_received(data)
        if self._head_bytes > _LONGEST_HEAD and not self.transport.is_closing():
            self._watchdog.close(self, "sending too long a header")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _LONGEST_PIPELINE:
            raise ValueError("too many pipelined requests")  # uvicorn logs it, answers 400 and closes
        self.requests += 1
        self._head_bytes = self.stalled_for = 0
        super().on_headers_complete()

    def stall(self) -> Stall | None:
        """What the server is waiting for the client to do, if anything."""
        if self.transport.get_write_buffer_size():
            return "not reading an answer"
        if self.cycle is None or self.cycle.response_complete:
            return "idle" if self.timeout_keep_alive_task else "sending no request"
        if self.cycle.more_body and not (self.flow.read_paused or self.cycle.waiting_for_100_continue):
            return "sending no more of a body"
        return None

    def look(self) -> Stall | None:
        stall, unsent = self.stall(), self.transport.get_write_buffer_size()
        progress = (self.requests, self._received // _BODY_STEP)
        moved = progress != self._progress or unsent < self._unsent
        self.stalled_for = self.stalled_for + 1 if stall and not moved else 0
        self._progress, self._unsent = progress, unsent
        return stall


class Watchdog:
    def __init__(self) -> None:
        self._connections: dict[Connection, None] = {}
        self._closed: Counter[str] = Counter()

    def add(self, connection: Connection) -> None:
        self._connections[connection] = None
        if len(self._connections) > (most := most_connections()):
            # The oldest come first, so the newcomer goes only if all the others are being served.
            self._close_longest_stalled(len(self._connections) - most * 9 // 10, newcomer=connection)

    def remove(self, connection: Connection) -> None:
        self._connections.pop(connection, None)

    def close(self, connection: Connection, reason: str) -> None:
        self.remove(connection)
        self._closed[reason] += 1
        connection.transport.abort()

    def _close_longest_stalled(self, count: int, newcomer: Connection) -> None:
        stalled = [(each, stall) for each in self._connections if each is not newcomer and (stall := each.stall())]
        stalled.sort(key=lambda pair: (-pair[0].stalled_for, pair[1] == "idle"))
        for connection, stall in stalled[:count]:
            self.close(connection, f"{stall} when descriptors ran short")
        if not stalled:
            self.close(newcomer, "new when no descriptor was left (raise `ulimit -n`)")

    def look(self) -> None:
        """Once a second."""
        spared = 0
        for connection in list(reversed(self._connections)):
            stall = connection.look()
            if stall and stall != "idle" and connection.stalled_for > 1:
                spared += 1
                if connection.stalled_for > PATIENCE or spared > _MOST_STALLED:
                    self.close(connection, stall)
        if self._closed:
            closed = "; ".join(f"{count} {reason}" for reason, count in self._closed.items())
            logger.warning("Closed connections: %s", closed)
            self._closed.clear()
