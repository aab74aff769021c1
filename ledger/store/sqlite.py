"""The embedded database: one file in WAL mode with full sync, for one server."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import filelock
from eventsourcing import persistence
from eventsourcing.sqlite import (
    SQLiteAggregateRecorder,
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteConnectionPool,
    SQLiteDatastore,
)

from ledger.store.database import LOCK_TIMEOUT, AppendsInBulk, CannotOpen, Database, Pin, append_statement, log_view
from ledger.store.schema import check_ours
from ledger.store.sql import Given, Outage, Row, Session, Table

# Many rows a statement, since Python gives up the interpreter's lock at each one, and waits to get it back.
_ROWS_AT_ONCE = 64
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_'"


@lru_cache(maxsize=4096)
def _with_values(statement: Given, rows: int) -> str:
    row = f"({','.join('?' * len(statement.columns))})"
    return f"WITH given({statement.names}) AS (VALUES {','.join([row] * rows)}) {statement.sql}"


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = connection.cursor()
        self._cursor.row_factory = None

    def _run(self, sql: str, params: Any) -> list[Row]:
        try:
            return self._cursor.execute(sql, params).fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:  # a fault in the SQL, which no retry will mend
                raise
            raise Outage(str(error)) from error

    def query(self, sql: str, params: Mapping[str, Any] | None = None) -> list[Row]:
        return self._run(sql, params or ())

    def execute(self, sql: str, params: Mapping[str, Any] | None = None) -> None:
        self._run(sql, params or ())

    def query_given(self, statement: Given, rows: Sequence[Row]) -> list[Row]:
        found: list[Row] = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            found += self._run(_with_values(statement, len(part)), list(chain.from_iterable(part)))
        return found

    def write(self, statement: Given, rows: Sequence[Row]) -> None:
        self.query_given(statement, rows)

    def create(self, table: Table) -> None:
        columns = ", ".join(" ".join(column) for column in table.columns)
        self.execute(f"CREATE TABLE {table.name} ({columns}, PRIMARY KEY ({table.key_names})) WITHOUT ROWID")
        for index in table.indexes:
            self.execute(index)


class _Pool(SQLiteConnectionPool):
    def _create_connection(self) -> SQLiteConnection:
        # The library's own connections cache one statement, and leave durability to the build's default.
        connection = sqlite3.connect(
            self.db_name, check_same_thread=False, isolation_level=None, cached_statements=1024, timeout=LOCK_TIMEOUT
        )
        connection.row_factory = sqlite3.Row
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = ON;"  # so that erased text does not linger in free pages
            "PRAGMA cache_size = -8000; PRAGMA temp_store = MEMORY"
        )
        return SQLiteConnection(connection, max_age=None)


class _Datastore(SQLiteDatastore):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), originator_id_type="text")
        self.pool = _Pool(db_name=str(path), pool_size=8, max_overflow=32)
        self.pin = Pin()

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[Any]:
        with closing(self.pin.connection.cursor()) as cursor:
            yield cursor


class _Events(AppendsInBulk, SQLiteApplicationRecorder):
    APPEND = append_statement("rowid")

    def construct_create_table_statements(self) -> list[str]:
        # Declaring rowid keeps VACUUM from renumbering the positions.
        columns = "originator_id TEXT, originator_version INTEGER, topic TEXT, state BLOB, rowid INTEGER PRIMARY KEY"
        return [
            f"CREATE TABLE stored_events ({columns}, UNIQUE (originator_id, originator_version))",
            log_view("rowid"),
        ]


class SqliteDatabase(Database):
    shared = False
    events: _Events
    snapshots: SQLiteAggregateRecorder

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.name = str(path)
        path = path.resolve()
        self._lock = filelock.FileLock(f"{path}.lock", blocking=False, thread_local=False)
        try:
            if not read_only:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock.acquire()
            if not path.exists():
                if read_only:
                    raise CannotOpen(f"There is no ledger at {self.name}. Check the path.")
                path.touch(mode=0o600)
            # Looked at before the pool sets its journal mode, so that another program's file stays as it is.
            with closing(sqlite3.connect(path)) as connection:
                session = SqliteSession(connection)
                check_ours(self.name, session, self.table_names(session))
        except filelock.Timeout:
            raise CannotOpen(f"{self.name} is locked by another server. Stop it, or name another database.") from None
        except (OSError, sqlite3.Error, Outage, CannotOpen) as error:
            self._lock.release()
            if isinstance(error, CannotOpen):
                raise
            raise CannotOpen(f"Cannot open {self.name} as a ledger: {error}.") from None
        self._datastore = _Datastore(path)
        self.events = _Events(self._datastore)
        self.snapshots = SQLiteAggregateRecorder(self._datastore, "snapshots")
        # The writer keeps one connection, whose page cache then survives each commit.
        self._writer = self._datastore.pool._create_connection()._sqlite_conn
        self._writer.executescript("PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 4000")

    @contextmanager
    def _session(self, connection: sqlite3.Connection, begin: str | None) -> Iterator[Session]:
        session, pin = SqliteSession(connection), self._datastore.pin
        outer, pin.connection = pin.connection, connection
        try:
            if begin:
                session.execute(begin)
            yield session
            if begin:
                session.execute("COMMIT")
        except sqlite3.OperationalError as error:  # from the library's statements
            if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                raise
            raise Outage(str(error)) from error
        finally:
            pin.connection = outer
            if connection.in_transaction:
                connection.rollback()

    @contextmanager
    def reading(self, *, snapshot: bool = False) -> Iterator[Session]:
        try:
            pooled = self._datastore.pool.get_connection(is_writer=False)
        except (persistence.PersistenceError, persistence.ConnectionPoolClosedError, sqlite3.Error) as error:
            raise Outage(str(error)) from error
        try:
            with self._session(pooled._sqlite_conn, "BEGIN" if snapshot else None) as session:
                yield session
        finally:
            self._datastore.pool.put_connection(pooled)

    def writing(self) -> AbstractContextManager[Session]:
        return self._session(self._writer, "BEGIN IMMEDIATE")

    def setting_up(self) -> AbstractContextManager[Session]:
        return self.writing()

    def table_names(self, session: Session) -> set[str]:
        return {name for (name,) in session.query(_TABLE_NAMES)}

    def create_log(self, session: Session) -> None:
        self.events.create_table()
        self.snapshots.create_table()

    def alone(self) -> AbstractContextManager[None]:
        return nullcontext()

    def serve(self, on_hint: Callable[[], None]) -> None:
        """The file's lock already says so, and nobody else writes."""

    def drop_old_copies(self) -> bool:
        with suppress(sqlite3.Error):
            self._writer.execute("PRAGMA busy_timeout = 0")
            try:
                return not self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self._writer.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT * 1000}")
        return False

    def close(self) -> None:
        self._datastore.close()
        self._writer.close()
        self._lock.release()
