"""PostgreSQL, for production and for several servers on one log."""

import threading
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import zip_longest
from typing import Any
from weakref import WeakSet

import psycopg
from eventsourcing import persistence
from eventsourcing.postgres import PostgresAggregateRecorder, PostgresApplicationRecorder, PostgresDatastore
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row

from ledger.store.database import LOCK_TIMEOUT, CannotOpen, Database, KnowsPositions, Pin, append_statement, log_view
from ledger.store.postgres_peers import Peers
from ledger.store.postgres_session import PostgresSession
from ledger.store.postgres_switch import Switch, admit
from ledger.store.schema import FORMAT
from ledger.store.sql import HEAD, Outage, Row, Session

_SETTING_UP = 0x41544E31
_WRITING = 0x41544E33
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    persistence.OperationalError,
    persistence.InterfaceError,
)
# What a URL leaves unsaid: notice a dead peer in seconds, not hours.
_CONNECTION_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15000}
# Every statement here is written for its indexes. A plan made while a table was empty must not scan it for ever.
_SETTINGS = f"""
SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
SET enable_material = off; SET enable_memoize = off; SET join_collapse_limit = 1; SET jit = off;
SET plan_cache_mode = force_generic_plan; SET max_parallel_workers_per_gather = 0;
SET default_transaction_isolation = 'read committed'; SET lock_timeout = '{LOCK_TIMEOUT}s';
SET attention.format = '{FORMAT}';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# A server that freezes while it holds the lock loses it. PostgreSQL sees to that between statements; amid a pipeline
# or a large message it has no timeout, so whoever gives up waiting for the lock does.
_FROZEN_AFTER = "8s"
# The lock is an advisory one, since a lock on the table would conflict with vacuum. A standby would grant it too, but
# refuses FOR SHARE.
_BEGIN_WRITING = f"""
BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{_FROZEN_AFTER}';
SELECT FROM attention_meta WHERE false FOR SHARE; SELECT pg_advisory_xact_lock({_WRITING}, {{key}});
{HEAD}
"""
# A server of format 1 locks the table instead, and holds up writes as well if it freezes then.
_END_FROZEN_WRITER = f"""
SELECT pg_terminate_backend(a.pid) FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid AND a.datid = l.database
WHERE (l.locktype = 'advisory' AND l.classid = {_WRITING} AND l.objid = {{key}}
       OR l.relation = 'stored_events'::regclass)
  AND l.mode = 'ExclusiveLock' AND l.granted
  AND a.datname = current_database() AND a.state = 'active' AND a.wait_event IN ('ClientRead', 'ClientWrite')
  AND a.query_start < now() - interval '{_FROZEN_AFTER}'
"""
# A server checks the format only at its start, so the database itself refuses one that was cut off during an upgrade.
# That server takes this error's class for an outage, and answers 503. It would prove its recovery on attention_meta.
_REFUSE_OTHER_FORMATS = f"""
CREATE OR REPLACE FUNCTION refuse_other_format() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'The ledger is now in format {FORMAT}. Upgrade this server.';
END $$
"""
_GUARD = f"""
DROP TRIGGER IF EXISTS only_this_format ON {{table}};
CREATE TRIGGER only_this_format BEFORE INSERT OR UPDATE ON {{table}} FOR EACH STATEMENT
WHEN (current_setting('attention.format', true) IS DISTINCT FROM '{FORMAT}') EXECUTE FUNCTION refuse_other_format()
"""


def _parameters(url: str) -> dict[str, Any]:
    authority, _, path = url.partition("://")[2].partition("/")
    # A bare @ or / in a password would turn the rest of it into a host or a database name, which messages show.
    if authority.count("@") < 2 and "@" not in path.partition("?")[0]:
        with suppress(psycopg.Error):  # whose message quotes the URL, password and all
            given = conninfo_to_dict(url)
            primary = {"target_session_attrs": "read-write"} if "," in str(given.get("host")) else {}
            return _CONNECTION_DEFAULTS | primary | given
    raise CannotOpen("The PostgreSQL URL is malformed. Check its options, and percent-encode the password.")


def _name(parameters: Mapping[str, Any]) -> str:
    hosts, ports = (str(parameters.get(part, "")).split(",") for part in ("host", "port"))
    where = ",".join(f"{host}:{port}" if port else host for host, port in zip_longest(hosts, ports, fillvalue=""))
    return f"postgresql://{where}/{parameters.get('dbname', '')}"


class _Datastore(PostgresDatastore):
    def __init__(self, parameters: dict[str, Any], schema: str) -> None:
        super().__init__("", "", "", "", "", schema=schema, pool_size=2, max_overflow=8, originator_id_type="text")
        # The library takes no URL options, such as sslmode or several hosts.
        self.pool.kwargs = parameters | {"row_factory": dict_row}
        self.pool.reconnect_timeout = 2
        self.pool.timeout = 60  # for the first connection, which may have silent hosts to wait out
        self.pin = Pin()

    def after_connect_func(self) -> Callable[[psycopg.Connection[Any]], None]:
        def configure(connection: psycopg.Connection[Any]) -> None:
            connection.autocommit = True
            connection.prepared_max = 512
            connection.execute(_SETTINGS)

        return configure

    def get_connection(self) -> Any:
        return _lent(self.pin.connection) if self.pin.connection else super().get_connection()


@contextmanager
def _lent(connection: psycopg.Connection[Any]) -> Iterator[psycopg.Connection[Any]]:
    yield connection


class _Events(KnowsPositions, PostgresApplicationRecorder):
    APPEND = append_statement("notification_id")
    PLACEHOLDER = "%s"


class PostgresDatabase(Database):
    shared = True
    events: _Events
    snapshots: PostgresAggregateRecorder

    def __init__(self, url: str) -> None:
        self._parameters = _parameters(url)
        self.name = _name(self._parameters)
        self._in_doubt, self._probing = False, threading.Lock()
        self._signature: str | None = None
        self._admitted: WeakSet[psycopg.Connection[Any]] = WeakSet()
        try:
            with self._connect() as connection:
                ((schema, encoding),) = connection.execute("SELECT current_schema(), getdatabaseencoding()")
                self._check_pooler(connection)
        except psycopg.Error as error:
            raise CannotOpen(f"Cannot reach {self.name}: {str(error).splitlines()[0]}") from None
        if encoding != "UTF8" or schema is None:
            raise CannotOpen(f"{self.name} needs the encoding UTF8 and a schema that exists. Make one that has both.")
        self._lock_key = zlib.crc32(schema.encode()) >> 1
        self._peers = Peers(self._connect, self._lock_key)
        self._datastore = _Datastore(self._parameters, schema)
        try:
            self.events = _Events(self._datastore)
            self.snapshots = PostgresAggregateRecorder(self._datastore, events_table_name="snapshots")
        except _OUTAGES as error:
            self._datastore.close()
            raise CannotOpen(f"Cannot reach {self.name}: {str(error).splitlines()[0]}") from None

    def _connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(**self._parameters, autocommit=True)

    def _check_pooler(self, connection: psycopg.Connection[Any]) -> None:
        """Settings, prepared statements, LISTEN and advisory locks all belong to a session, so each must be ours."""

        def backend(of: psycopg.Connection[Any]) -> list[Row]:
            return of.execute("SELECT pg_backend_pid()").fetchall()

        if (ours := backend(connection)) != [(connection.info.backend_pid,)]:
            with self._connect() as other:
                if backend(other) == ours or backend(connection) != ours:
                    raise CannotOpen(f"{self.name} is pooled by transaction. Set pool_mode = session for it.")

    def _borrow(self) -> psycopg.Connection[Any]:
        """While the database seems away, one thread at a time waits for it, briefly, and the rest fail at once."""
        pool, probing = self._datastore.pool, self._in_doubt
        if probing and not self._probing.acquire(timeout=0.02):
            raise Outage("waiting for the database to come back")
        try:
            connection: psycopg.Connection[Any] = pool.getconn(0.5 if probing else 5)
        except _OUTAGES as error:
            self._in_doubt = True
            raise Outage(str(error)) from error
        finally:
            if probing:
                self._probing.release()
        self._in_doubt = False
        return connection

    @contextmanager
    def _session(self, begin: str | None) -> Iterator[PostgresSession]:
        pool, pin = self._datastore.pool, self._datastore.pin
        connection = self._borrow()
        outer, pin.connection = pin.connection, connection
        try:
            if self._signature and connection not in self._admitted:
                admit(connection, self._lock_key, self._signature)
                self._admitted.add(connection)
            session = PostgresSession(connection)
            if begin:
                session.begin(begin)
            yield session
            if begin:
                session.commit(self._peers.hint)
        except psycopg.errors.ProgramLimitExceeded:
            raise  # one command's fault, though the driver files it with the outages
        except psycopg.errors.LockNotAvailable as error:
            with suppress(psycopg.Error):
                connection.rollback()
                connection.execute(_END_FROZEN_WRITER.format(key=self._lock_key))
            raise Outage("another session has held the write lock too long") from error
        except _OUTAGES as error:
            if connection.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self._in_doubt = True
                pool.drain()  # after a restart or a failover, the idle ones are no better
            raise Outage(str(error).partition("\n")[0]) from error
        finally:
            pin.connection = outer
            if connection.info.transaction_status != TransactionStatus.IDLE:
                with suppress(psycopg.Error):
                    connection.rollback()
            pool.putconn(connection)

    def reading(self, *, snapshot: bool = False) -> AbstractContextManager[Session]:
        return self._session(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {HEAD}" if snapshot else None)

    def writing(self) -> AbstractContextManager[Session]:
        return self._session(_BEGIN_WRITING.format(key=self._lock_key))

    @contextmanager
    def setting_up(self) -> Iterator[Session]:
        lock = f"SELECT pg_advisory_xact_lock({_SETTING_UP}, {self._lock_key})"
        with self._session(f"BEGIN; SET LOCAL lock_timeout = 0; {lock}") as session:
            # Another server may have made the recorders' type since they looked for it.
            self._datastore.register_type_adapters()
            yield session

    def table_names(self, session: Session) -> set[str]:
        return {
            name for (name,) in session.query("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        }

    def create_log(self, session: Session) -> None:
        self.events.create_table()
        # Both recorders would make the same composite type, and the second try would abort this transaction.
        statements = self.snapshots.sql_create_statements
        statements[:] = [each for each in statements if "CREATE TYPE" not in each.as_string()]
        self.snapshots.create_table()
        for table in ("stored_events", "snapshots"):
            session.execute(f'ALTER TABLE {table} ALTER originator_id TYPE text COLLATE "C"')
        session.execute(f"DROP FUNCTION {self.events.pg_function_name_insert_events}")  # it appends without the lock
        session.execute(log_view("notification_id"))

    def admit_only_this_format(self, session: Session) -> None:
        session.execute(_REFUSE_OTHER_FORMATS)
        for table in ("stored_events", "attention_meta"):  # the first waits for any commit that is under way
            session.execute(_GUARD.format(table=table))
        # ANALYZE would keep samples of events, which erasure does not reach.
        session.execute("ALTER TABLE stored_events ALTER state SET STATISTICS 0")

    def rewrite_log(self, session: Session) -> None:
        # A change of type copies the live rows to a new file, and drops the column's samples, within the transaction.
        session.execute("DROP VIEW log; ALTER TABLE stored_events ALTER state TYPE bytea USING state || ''::bytea")
        session.execute(log_view("notification_id"))

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._peers.kept_away() as free:
            if not free:
                raise CannotOpen(f"Another server is running on {self.name}. Stop every server on it, then try again.")
            yield

    def begin_switch(self, session: Session) -> Switch | None:
        def connect() -> psycopg.Connection[Any]:
            connection = self._connect()
            connection.execute(_SETTINGS)
            return connection

        assert isinstance(session, PostgresSession)
        ((may_make_a_schema,),) = session.query("SELECT has_database_privilege(current_database(), 'CREATE')")
        write_lock = f"SELECT pg_advisory_xact_lock({_WRITING}, {self._lock_key})"
        return Switch(session, self._lock_key, write_lock, connect) if may_make_a_schema else None

    def hold_to(self, signature: str) -> None:
        self._signature = signature

    def serve(self, on_hint: Callable[[], None]) -> None:
        self._peers.join(on_hint)

    def close(self) -> None:
        self._datastore.close()
        self._peers.leave()
