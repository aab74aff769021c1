"""What rebuild, verify, export and restore share: a checked walk along the log, and copying its rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from eventsourcing.persistence import StoredEvent

from ledger.domain.rules.registry import AGGREGATES
from ledger.store.database import CannotOpen
from ledger.store.log import Log, open_database
from ledger.store.records import UnreadableEvent, decode
from ledger.store.scan import first_unreadable, whole_log
from ledger.store.setup import open_log, open_to_read, refold
from ledger.store.sql import DamagedFile, Outage, Row, Session
from ledger.store.sqlite import SqliteDatabase
from ledger.store.upgrade import upgraded
from ledger.store.views import View

Stage = Literal["reading", "folding", "comparing"]
Progress = Callable[[Stage, int, int], None]
"""Told how much of a stage is done, and of how much."""

_TYPES_BY_KIND = {(name, event.TYPE) for name, kind in AGGREGATES.items() for event in kind.event_types()}
_FIRST_BREAK = """
    SELECT position, stream, version FROM log e
    WHERE position >= :first AND position <= :last AND version <> 1 AND coalesce((
        SELECT position FROM log p WHERE p.stream = e.stream AND p.version = e.version - 1), e.position) >= e.position
    ORDER BY position LIMIT 1
"""


class Damage(Exception):
    """A log, a view or an export is not as it should be. The message names the first place."""


@contextmanager
def named_failures(log: Log) -> Iterator[None]:
    try:
        yield
    except UnreadableEvent as error:
        raise Damage(str(error)) from error
    except DamagedFile as error:
        with log.database.reading() as session:
            position = first_unreadable(session)
        found = (
            f"The log in {log.database.name} has a damaged page at position {position}. Restore an export."
            if position
            else f"{log.database.name} has a damaged page outside the log. `attention rebuild` mends this."
        )
        raise Damage(found) from error
    except Outage as error:
        raise CannotOpen(f"The work on {log.database.name} stopped, and was not completed: {error}.") from error


@contextmanager
def at_one_moment(where: str) -> Iterator[tuple[Log, Session]]:
    """A ledger as it stands now, however long the reading takes. A running server goes on meanwhile."""
    with closing(open_to_read(where)) as log, named_failures(log), log.database.reading(snapshot=True) as session:
        yield log, session


@contextmanager
def all_or_nothing(where: str, views: Sequence[View]) -> Iterator[tuple[Log, Session]]:
    """One transaction on a ledger that no server is using. It is made if it does not exist."""
    log = open_log(where, views, refolding=False)
    with closing(log), named_failures(log), log.database.setting_up() as session, log.database.alone():
        yield log, session


def check_event(row: Row) -> None:
    position, stream, _, topic, _ = row
    decode(*row)
    if (stream.partition("/")[0], topic) not in _TYPES_BY_KIND:
        raise UnreadableEvent(f"The event at position {position} ({topic}) cannot be read: it is on stream {stream}.")


def check_streams(session: Session, rows: Sequence[Row]) -> None:
    """Each of these rows of the log must follow its stream's version before."""
    for position, stream, version in session.query(_FIRST_BREAK, {"first": rows[0][0], "last": rows[-1][0]}):
        raise Damage(
            f"Stream {stream} is broken at position {position}: version {version} has no {version - 1} before it."
        )


def sound_log(session: Session, head: int, progress: Progress, after: int = 0) -> Iterator[list[Row]]:
    """The whole log in parts, each checked for gaps, unreadable events and broken streams."""
    last = after
    for rows in whole_log(session, head, after):
        for row in rows:
            last += 1
            if row[0] != last:
                raise Damage(f"The event at position {last} is missing from the log.")
            check_event(row)
        check_streams(session, rows)
        yield rows
        progress("reading", last, head)


def copy_in(log: Log, session: Session, rows: Sequence[Row]) -> None:
    """Appends another log's rows as they are, at their own positions."""
    events: list[Any] = [StoredEvent(*row[1:]) for row in rows]
    log.recorder.insert_events(events, session=session, positions=[row[0] for row in rows])


def fold_again(log: Log, session: Session, views: Sequence[View], progress: Progress) -> None:
    refold(log, session, views, lambda position, head: progress("folding", position, head))


def _rebuild_file(log: Log, database: SqliteDatabase, views: Sequence[View], progress: Progress) -> int:
    """A table with a damaged page cannot even be dropped, so the log moves to a new file, which then replaces all."""
    with TemporaryDirectory(prefix="attention-rebuild-", dir=Path(database.name).parent) as folder:
        path = Path(folder, "fresh.db")
        with all_or_nothing(str(path), views) as (scratch, fresh):
            with named_failures(log), database.reading(snapshot=True) as live:
                head = log.head(live)
                for rows in whole_log(live, head):
                    copy_in(scratch, fresh, [upgraded(row) for row in rows])
            _check_and_fold(scratch, fresh, views, progress)
        database.replace_with(path)
    return head


def _check_and_fold(log: Log, session: Session, views: Sequence[View], progress: Progress) -> int:
    head = log.head(session)
    for _ in sound_log(session, head, progress):
        pass
    fold_again(log, session, views, progress)
    return head


def rebuild(where: str, views: Sequence[View], progress: Progress) -> int:
    """Makes everything derived again from the log, and gives the number of events."""
    open_to_read(where).close()  # a mistyped path must not become a new ledger
    with closing(Log(open_database(where))) as log, named_failures(log):
        with log.database.reading() as session:
            damaged = log.database.is_damaged(session)
        if damaged and isinstance(log.database, SqliteDatabase):
            return _rebuild_file(log, log.database, views, progress)
    with all_or_nothing(where, views) as (log, session):
        return _check_and_fold(log, session, views, progress)
