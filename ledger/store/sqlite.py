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

from ledger.store.database import LOCK_TIMEOUT, CannotOpen, Database, KnowsPositions, Pin, append_statement, log_view
from ledger.store.schema import check_ours
from ledger.store.sql import BulkStatement, DamagedFile, Outage, Row, Session, Table

_OLDEST_SQLITE = (3, 36)
# About twice what the WAL reaches between checkpoints. It grows past that only while a reader holds them up.
_WAL_BYTES_KEPT = 32 * 1024 * 1024
# Many rows a statement, since Python gives up the interpreter's lock at each one, and waits to get it back.
_ROWS_AT_ONCE = 64
_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_'"


@lru_cache(maxsize=4096)
def _with_values(statement: BulkStatement, rows: int) -> str:
    row = f"({','.join('?' * len(statement.columns))})"
    return f"WITH given({statement.names}) AS (VALUES {','.join([row] * rows)}) {statement.sql}"


def _as_outage(error: sqlite3.DatabaseError) -> Outage | None:
    """None for a fault in the SQL, which no retry will mend."""
    operational = isinstance(error, sqlite3.OperationalError)
    # Python's own error, for stored text that is not UTF-8, has no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT if operational else 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamagedFile("The database's file is damaged. Stop the server, and run `attention rebuild`.")
    return Outage(str(error)) if operational and code != sqlite3.SQLITE_ERROR else None


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._cursor = connection.cursor()
        self._cursor.row_factory = None

    def _run(self, sql: str, params: Any) -> list[Row]:
        try:
            return self._cursor.execute(sql, params).fetchall()
        except sqlite3.DatabaseError as error:
            if outage := _as_outage(error):
                raise outage from error
            raise

    def query(self, sql: str, params: Mapping[str, Any] | None = None) -> list[Row]:
        return self._run(sql, params or ())

    def execute(self, sql: str, params: Mapping[str, Any] | None = None) -> None:
        self._run(sql, params or ())

    def query_bulk(self, statement: BulkStatement, rows: Sequence[Row]) -> list[Row]:
        found: list[Row] = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            found += self._run(_with_values(statement, len(part)), list(chain.from_iterable(part)))
        return found

    def write(self, statement: BulkStatement, rows: Sequence[Row]) -> None:
        self.query_bulk(statement, rows)

    def create(self, table: Table) -> None:
        columns = ", ".join(" ".join(column) for column in table.columns)
        self.execute(f"CREATE TABLE {table.name} ({columns}, PRIMARY KEY ({table.key_names})) WITHOUT ROWID")
        for index in table.indexes:
            self.execute(index)


def _connect(path: str) -> sqlite3.Connection:
    # The library's own connections cache one statement, and leave durability to the build's default.
    connection = sqlite3.connect(
        path, check_same_thread=False, isolation_level=None, cached_statements=1024, timeout=LOCK_TIMEOUT
    )
    connection.row_factory = sqlite3.Row
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        "PRAGMA secure_delete = ON;"  # so that erased text does not linger in free pages
        "PRAGMA cache_size = -8000; PRAGMA temp_store = MEMORY"
    )
    return connection


class _Pooled(SQLiteConnection):
    def __init__(self, path: str) -> None:
        self.connection = _connect(path)
        super().__init__(self.connection, max_age=None)


class _Pool(SQLiteConnectionPool):
    def _create_connection(self) -> SQLiteConnection:
        """The abstract method that each of the library's pools supplies."""
        return _Pooled(self.db_name)


class _Datastore(SQLiteDatastore):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), originator_id_type="text")
        self.pool = _Pool(db_name=str(path), pool_size=8, max_overflow=32)
        self.pin = Pin()

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[Any]:
        pinned = self.pin.connection
        with closing(pinned.cursor()) if pinned else super().transaction(commit=commit) as cursor:
            yield cursor


class _Events(KnowsPositions, SQLiteApplicationRecorder):
    APPEND = append_statement("rowid")
    PLACEHOLDER = "?"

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
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise CannotOpen(
                f"This Python has SQLite {sqlite3.sqlite_version}, and the ledger needs {_OLDEST_SQLITE[0]}."
                f"{_OLDEST_SQLITE[1]} or newer. Use a newer build of Python, or PostgreSQL."
            )
        path = path.resolve()
        self._wal = Path(f"{path}-wal")
        self._damage: str | None = None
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
            if isinstance(error, DamagedFile):
                cure = "Check the path. If it was a ledger, its list of tables is lost: restore an export."
                raise CannotOpen(f"Cannot open {self.name} as a ledger: {error.__cause__}. {cure}") from None
            raise CannotOpen(f"Cannot open {self.name} as a ledger: {error}.") from None
        self._datastore = _Datastore(path)
        self.events = _Events(self._datastore)
        self.snapshots = SQLiteAggregateRecorder(self._datastore, "snapshots")
        # The writer keeps one connection, whose page cache then survives each commit.
        self._writer = _connect(str(path))
        self._writer.executescript(
            "PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 4000;"
            f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}"
        )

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
        except (sqlite3.DatabaseError, DamagedFile) as error:  # the first from the library's statements
            outage = error if isinstance(error, DamagedFile) else _as_outage(error)
            if isinstance(outage, DamagedFile):
                self._damage = str(outage)
            if outage is None or outage is error:
                raise
            raise outage from error
        finally:
            pin.connection = outer
            if connection.in_transaction:
                connection.rollback()

    @contextmanager
    def reading(self, *, snapshot: bool = False) -> Iterator[Session]:
        try:
            pooled: Any = self._datastore.pool.get_connection(is_writer=False)
        except (persistence.PersistenceError, persistence.ConnectionPoolClosedError, sqlite3.Error) as error:
            raise Outage(str(error)) from error
        try:
            with self._session(pooled.connection, "BEGIN" if snapshot else None) as session:
                yield session
        finally:
            self._datastore.pool.put_connection(pooled)

    def writing(self) -> AbstractContextManager[Session]:
        # More writes could spread the damage to the log, and one that missed the bad page would pass for recovery.
        if self._damage:
            raise DamagedFile(self._damage)
        return self._session(self._writer, "BEGIN IMMEDIATE")

    def setting_up(self) -> AbstractContextManager[Session]:
        return self.writing()

    def table_names(self, session: Session) -> set[str]:
        return {name for (name,) in session.query(_TABLE_NAMES)}

    def create_log(self, session: Session) -> None:
        self.events.create_table()
        self.snapshots.create_table()

    def admit_only_this_format(self, session: Session) -> None:
        """A server holds the file's lock from its check of the format until it exits."""

    def rewrite_log(self, session: Session) -> None:
        # A page can keep stale bytes of rows that were moved. The pages of a dropped table are zeroed whole.
        session.execute("DROP VIEW log")
        session.execute("ALTER TABLE stored_events RENAME TO old_events")
        self.events.create_table()
        session.execute("INSERT INTO stored_events SELECT * FROM old_events")
        session.execute("DROP TABLE old_events")

    def is_damaged(self, session: Session) -> bool:
        try:
            return session.query("PRAGMA integrity_check(1)") != [("ok",)]
        except DamagedFile:
            return True

    def replace_with(self, other: Path) -> None:
        """Takes on another file's whole content, in one transaction that reads none of this file's tables."""
        try:
            with closing(sqlite3.connect(other)) as source:
                source.backup(self._writer)
        except sqlite3.Error as error:
            raise Outage(str(error)) from error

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

    def has_long_journal(self) -> bool:
        with suppress(OSError):
            return self._wal.stat().st_size > _WAL_BYTES_KEPT
        return False

    def close(self) -> None:
        self._datastore.close()
        self._writer.close()
        self._lock.release()
