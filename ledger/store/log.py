"""The event log: an `eventsourcing` application on either database."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from eventsourcing.application import Application
from eventsourcing.persistence import ApplicationRecorder, EventStore, Mapper
from eventsourcing.utils import Environment, EnvType
from msgspec.structs import replace

from ledger.domain.model import Aggregate, Instant
from ledger.store.database import CannotOpen, Database
from ledger.store.records import Record, RecordMapper, decode, encode, weight
from ledger.store.sql import HEAD, BulkStatement, Session

SNAPSHOT_EVERY = 16
"""A stream's events lie far apart in a long log, so a cold load reads a page for each."""

Versioned = tuple[int, Aggregate | None]
ABSENT: Versioned = (0, None)


class Loaded(NamedTuple):
    found: dict[str, Versioned]
    bytes_read: int
    bytes_in_memory: int


_EXISTS = "(SELECT version FROM log e WHERE e.stream = given.stream AND e.version = 1) = 1"
# Each stream's last snapshot at or before a position, and its events from there. The library's repository would
# take two round trips a stream.
_LOAD = BulkStatement(
    "stream TEXT, upto BIGINT",
    f"""
    , start AS MATERIALIZED (
        SELECT stream, upto, coalesce((
            SELECT s.originator_version FROM snapshots s
            WHERE s.originator_id = given.stream AND given.upto >= (
                SELECT position FROM log e WHERE e.stream = given.stream AND e.version = s.originator_version)
            ORDER BY s.originator_version DESC LIMIT 1), 0) AS version
        FROM given WHERE {_EXISTS})
    SELECT 0, s.originator_id, s.originator_version, s.topic, s.state FROM start CROSS JOIN snapshots s
    WHERE start.version > 0 AND s.originator_id = start.stream AND s.originator_version = start.version
    UNION ALL
    SELECT e.position, e.stream, e.version, e.topic, e.state FROM start CROSS JOIN log e
    WHERE e.stream = start.stream AND e.position + 0 <= start.upto AND e.version > start.version
      AND e.version < coalesce((
        SELECT min(s.originator_version) FROM snapshots s
        WHERE s.originator_id = start.stream AND s.originator_version > start.version), 9000000000000000000)
    """,
)
# What loading a stream would read: its last snapshot, and the events after that. Neither database reads a value to
# give its length.
_SIZES = BulkStatement(
    "stream TEXT",
    f"""
    , start AS MATERIALIZED (
        SELECT stream, coalesce((
            SELECT max(s.originator_version) FROM snapshots s WHERE s.originator_id = given.stream), 0) AS version
        FROM given WHERE {_EXISTS})
    SELECT stream,
        coalesce((SELECT length(s.state) FROM snapshots s
                  WHERE s.originator_id = start.stream AND s.originator_version = start.version), 0)
        + coalesce((SELECT sum(length(e.state)) FROM log e
                    WHERE e.stream = start.stream AND e.version > start.version), 0)
    FROM start
    """,
)
_EVENTS_OF = BulkStatement("stream TEXT", "SELECT e.* FROM given CROSS JOIN log e WHERE e.stream = given.stream")
_ERASED_AT_ONCE = 20
_DROP_SNAPSHOTS = BulkStatement(
    "stream TEXT, version BIGINT",
    """DELETE FROM snapshots WHERE (originator_id, originator_version) IN (
        SELECT s.originator_id, s.originator_version FROM given CROSS JOIN snapshots s
        WHERE s.originator_id = given.stream AND s.originator_version < given.version)""",
)
REWRITE = BulkStatement(
    "stream TEXT, version BIGINT, state BLOB",
    "UPDATE stored_events SET state = given.state FROM given"
    " WHERE originator_id = given.stream AND originator_version = given.version",
)


def open_database(where: str, *, read_only: bool = False) -> Database:
    """`where` is a SQLite file's path or a postgresql:// URL. `read_only` opens a file beside its running server."""
    if where.startswith(("postgresql://", "postgres://")):
        from ledger.store.postgres import PostgresDatabase

        return PostgresDatabase(where)
    if "://" in where or "password=" in where:
        raise CannotOpen("The database must be a SQLite file's path or a postgresql:// URL.")
    from ledger.store.sqlite import SqliteDatabase

    return SqliteDatabase(Path(where).expanduser(), read_only)


class Log(Application[str]):
    """`repository`, `events` and `notification_log` read it as in any application. Only the writer may append."""

    log_section_size = 1000
    mapper: RecordMapper

    def __init__(self, database: Database) -> None:
        self.database = database
        self._erased = True  # by an upgrade, or by a server that was killed before it could clear up
        super().__init__()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # By default any variable in the process's environment could reconfigure the store.
        return Environment(name, {"IS_SNAPSHOTTING_ENABLED": "y"})

    def construct_mapper(self) -> Mapper[str]:
        return RecordMapper(self.construct_transcoder())

    def construct_recorder(self) -> ApplicationRecorder:
        return self.database.events

    def construct_snapshot_store(self) -> EventStore[str]:
        return EventStore(self.mapper, self.database.snapshots)

    def head(self, session: Session) -> int:
        return int(session.query(HEAD)[0][0] or 0)

    def last_time(self, session: Session) -> Instant:
        rows = session.query("SELECT * FROM log ORDER BY position DESC LIMIT 1")
        return decode(*rows[0]).at if rows else 0.0

    def read(self, after: int, limit: int) -> list[Record]:
        """The next events, in order. Positions have no gaps."""
        found = self.recorder.select_notifications(after, limit, inclusive_of_start=False)
        records: list[Any] = [self.mapper.to_domain_event(notification) for notification in found]
        return records

    def read_streams(self, session: Session, streams: Collection[str]) -> list[Record]:
        """Every event of these streams, in the log's order."""
        return [decode(*row) for row in sorted(session.query_bulk(_EVENTS_OF, [(stream,) for stream in streams]))]

    def sizes(self, session: Session, streams: Collection[str]) -> dict[str, int]:
        """The bytes that loading each stream would read now. One that does not exist has none."""
        return dict.fromkeys(streams, 0) | dict(session.query_bulk(_SIZES, [(stream,) for stream in streams]))

    def load(self, session: Session, streams: Collection[str], upto: int) -> Loaded:
        """Each stream's aggregate as it stood at a position."""
        found = dict.fromkeys(streams, ABSENT)
        size = in_memory = 0
        for row in sorted(session.query_bulk(_LOAD, [(stream, upto) for stream in found])):
            record = decode(*row)
            size += len(row[4])
            in_memory += weight(row[4])
            found[record.stream] = (record.version, record.mutate(found[record.stream][1]))
        return Loaded(found, size, in_memory)

    def append(self, session: Session, records: Sequence[Record]) -> None:
        events: Sequence[Any] = records
        self.events.put(events, session=session, positions=[record.position for record in records])
        self.erase(session, [record for record in records if record.event.ERASES])

    def keep_snapshots(self, session: Session, changes: Sequence[tuple[Record, Any, Aggregate]]) -> None:
        """An erasure ends its stream's earlier snapshots, which are copies."""
        erased = {
            record.stream: record.version for record, _, after in changes if record.event.ERASES and after.SNAPSHOTS
        }
        session.write(_DROP_SNAPSHOTS, list(erased.items()))
        due: list[Any] = [
            replace(record, event=after)
            for record, _, after in changes
            if record.version % SNAPSHOT_EVERY == 0
            and after.SNAPSHOTS
            and record.version >= erased.get(record.stream, 0)
        ]
        if due and self.snapshots:
            self.snapshots.put(due)

    def erase(self, session: Session, erasures: Sequence[Record]) -> None:
        """Blanks what these events erase in the earlier ones of their streams."""
        by_stream: dict[str, list[Record]] = defaultdict(list)
        for erasure in erasures:
            by_stream[erasure.stream].append(erasure)
        streams = list(by_stream)
        for start in range(0, len(streams), _ERASED_AT_ONCE):
            rows = []
            for record in self.read_streams(session, streams[start : start + _ERASED_AT_ONCE]):
                later = (each.event.ERASES for each in by_stream[record.stream] if each.version > record.version)
                fields = record.event.__struct_fields__
                if held := {name: blank for blanks in later for name, blank in blanks.items() if name in fields}:
                    blanked = replace(record, event=replace(record.event, **held))
                    rows.append((record.stream, record.version, encode(blanked)))
            session.write(REWRITE, rows)
            self._erased = True

    def clear_erased(self) -> None:
        """When idle, and outside a session: drops old copies of erased text, and a long reader's journal."""
        if (self._erased or self.database.has_long_journal()) and self.database.drop_old_copies():
            self._erased = False

    def close(self) -> None:
        if not self.closing.is_set():
            super().close()
            self.database.close()
