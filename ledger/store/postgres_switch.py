"""Making new tables beside the running servers, and putting them in the place of the old ones in one commit.

Each connection of a server holds a shared lock that says so. The switch ends those connections, so that none reads a
table that it does not know, and a server of the earlier release then gets no other.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.sql import Identifier

from ledger.store.postgres_session import PostgresSession
from ledger.store.sql import Outage

_USING_VIEWS = 0x41544E34
_END_USERS = f"""
SELECT pg_terminate_backend(pid) FROM pg_locks
WHERE locktype = 'advisory' AND classid = {_USING_VIEWS} AND objid = {{key}} AND granted AND pid <> pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def admit(connection: psycopg.Connection[Any], key: int, signature: str) -> None:
    session = PostgresSession(connection)
    session.execute(f"SELECT pg_advisory_lock_shared({_USING_VIEWS}, {key})")
    if session.query("SELECT value FROM attention_meta WHERE name = 'derived'") != [(signature,)]:
        session.execute(f"SELECT pg_advisory_unlock_shared({_USING_VIEWS}, {key})")
        raise Outage("Another release has taken over the views. Upgrade this server.")


class Switch:
    """All in the transaction of `session`, so a crash leaves nothing. Until `complete`, it makes tables apart."""

    def __init__(
        self, session: PostgresSession, key: int, write_lock: str, connect: Callable[[], psycopg.Connection[Any]]
    ) -> None:
        self.session, self._key, self._write_lock, self._connect = session, key, write_lock, connect
        ((schema, self._path),) = session.query("SELECT current_schema(), current_setting('search_path')")
        self._live, self._apart = Identifier(schema).as_string(), f"attention_next_{key}"
        session.execute(f"CREATE SCHEMA {self._apart}")
        self._search(f"{self._apart}, {self._path}")

    def _search(self, path: str) -> None:
        self.session.query("SELECT set_config('search_path', :path, true)", {"path": path})

    @contextmanager
    def snapshot(self) -> Iterator[PostgresSession]:
        with self._connect() as connection:
            session = PostgresSession(connection)
            session.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield session

    def _in_time(self, *statements: str) -> bool:
        """Gives up, with all the locks that these took, sooner than PostgreSQL would call a wait a deadlock."""
        self.session.execute("SAVEPOINT waiting; SET LOCAL lock_timeout = '300ms'")
        try:
            self.session.execute("; ".join([*statements, "SET LOCAL lock_timeout = 0"]))
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            self.session.execute("ROLLBACK TO waiting")
            return False
        return True

    def hold_writes(self, tables: Collection[str]) -> bool:
        """It gives way to a long reader of these tables."""
        return self._in_time(self._write_lock, *(f"LOCK TABLE {self._live}.{table}" for table in tables))

    def complete(self, old: Collection[str], new: Collection[str]) -> None:
        # Whoever connects again queues behind this lock. One that slips in just before it costs another try.
        alone = f"SELECT pg_advisory_xact_lock({_USING_VIEWS}, {self._key})"
        while not self._in_time(_END_USERS.format(key=self._key), alone):
            pass
        for table in old:
            self.session.execute(f"DROP TABLE {self._live}.{table}")
        for table in new:
            self.session.execute(f"ALTER TABLE {self._apart}.{table} SET SCHEMA {self._live}")
        self.session.execute(f"DROP SCHEMA {self._apart} CASCADE")
        self._search(self._path)
