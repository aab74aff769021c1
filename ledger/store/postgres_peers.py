"""The other servers on a PostgreSQL log: hearing of their commits, and knowing whether there are any to tell."""

import secrets
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

_CHANNEL = "attention"
_SERVING = 0x41544E32


class Peers:
    """Each running server holds a shared advisory lock, under a key that stands for the ledger's schema."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]], key: int) -> None:
        self._connect, self._key = connect, key
        self._id = secrets.token_hex(8)
        self._notify = f"NOTIFY {_CHANNEL}, '{self._id}'"
        self._closing = threading.Event()
        self._listener: threading.Thread | None = None
        self._may_have_company = True

    @property
    def hint(self) -> list[str]:
        """What to add to a commit. A server on its own spares itself the notice, which would wake its own listener."""
        return [self._notify] if self._may_have_company else []

    @contextmanager
    def kept_away(self) -> Iterator[bool]:
        """Whether no server is running. If so, none can start meanwhile."""
        with self._connect() as connection:
            ((free,),) = connection.execute(f"SELECT pg_try_advisory_lock({_SERVING}, {self._key})")
            yield free

    def join(self, on_hint: Callable[[], None]) -> None:
        first = self._listen()
        self._close, self._closed = socket.socketpair()
        self._listener = threading.Thread(target=self._pass_hints, args=(first, on_hint), name="hints", daemon=True)
        self._listener.start()

    def _listen(self) -> psycopg.Connection[Any]:
        """Those who came earlier are counted, and whoever comes later says so."""
        connection = self._connect()
        connection.execute(f"LISTEN {_CHANNEL}")
        connection.execute(f"SELECT pg_advisory_lock_shared({_SERVING}, {self._key}); {self._notify}")
        serving = f"locktype = 'advisory' AND classid = {_SERVING} AND objid = {self._key}"
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        ((servers,),) = connection.execute(f"SELECT count(*) FROM pg_locks WHERE {serving} AND {here}")
        self._may_have_company = servers > 1
        return connection

    def _pass_hints(self, first: psycopg.Connection[Any] | None, on_hint: Callable[[], None]) -> None:
        while first or not self._closing.wait(0.5):
            with suppress(psycopg.Error), first or self._listen() as connection, selectors.DefaultSelector() as ready:
                first = None
                ready.register(connection.fileno(), selectors.EVENT_READ)
                ready.register(self._closed, selectors.EVENT_READ)
                while not self._closing.is_set():
                    if {hint.payload for hint in connection.notifies(timeout=0)} - {self._id}:
                        self._may_have_company = True
                        on_hint()
                    ready.select()
            self._may_have_company = True

    def leave(self) -> None:
        self._closing.set()
        if self._listener:
            self._close.close()
            self._listener.join(1)
            self._closed.close()
