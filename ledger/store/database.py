"""What the store needs from a database, beyond the library's recorders."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from eventsourcing.persistence import AggregateRecorder, ApplicationRecorder, Notification, StoredEvent

from ledger.store.sql import NO_END, BulkStatement, Session

if TYPE_CHECKING:
    from ledger.store.postgres_switch import Switch

LOCK_TIMEOUT = 10


class CannotOpen(Exception):
    """Why the ledger cannot start on a database, in one line that holds no password."""


class Pin(threading.local):
    """The connection that this thread holds, if any. The library's recorders use it, and so join its transaction."""

    connection: Any = None


def log_view(position: str) -> str:
    """The library's table of events, under the same names in both databases."""
    columns = f"{position} AS position, originator_id AS stream, originator_version AS version, topic, state"
    return f"CREATE VIEW log AS SELECT {columns} FROM stored_events"


def append_statement(position: str) -> BulkStatement:
    columns = f"{position}, originator_id, originator_version, topic, state"
    return BulkStatement(
        "position BIGINT, stream TEXT, version BIGINT, topic TEXT, state BLOB",
        f"INSERT INTO stored_events ({columns}) SELECT * FROM given",
    )


class KnowsPositions:
    """What both recorders of events do differently from the library's.

    They insert in one statement, at positions that the writer chose under the lock, so none is skipped. And they give
    a stream's events with their positions, which aggregates keep.
    """

    APPEND: BulkStatement
    PLACEHOLDER: str
    datastore: Any

    def select_events(
        self,
        originator_id: Any,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> list[Notification]:
        sql = "SELECT * FROM log WHERE stream = ? AND version > ? AND version <= ? ORDER BY version {} LIMIT ?"
        sql = sql.format("DESC" if desc else "ASC").replace("?", self.PLACEHOLDER)
        with self.datastore.transaction(commit=False) as cursor:
            cursor.execute(
                sql, [originator_id, gt or 0, NO_END if lte is None else lte, NO_END if limit is None else limit]
            )
            return [
                Notification(row["stream"], row["version"], row["topic"], bytes(row["state"]), row["position"])
                for row in cursor.fetchall()
            ]

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        rows = [
            (position, event.originator_id, event.originator_version, event.topic, event.state)
            for position, event in zip(kwargs["positions"], stored_events, strict=True)
        ]
        kwargs["session"].write(self.APPEND, rows)


class Database(ABC):
    name: str
    """For messages: a path, or a URL without its password."""
    shared: bool
    """Whether other servers may write to it."""
    events: ApplicationRecorder
    snapshots: AggregateRecorder

    @abstractmethod
    def reading(self, *, snapshot: bool = False) -> AbstractContextManager[Session]:
        """With `snapshot`, every statement sees the same moment."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Session]:
        """A transaction under the one write lock. Leaving it commits durably."""

    @abstractmethod
    def setting_up(self) -> AbstractContextManager[Session]:
        """A transaction that excludes other servers' set-up, and needs no table to exist."""

    @abstractmethod
    def table_names(self, session: Session) -> set[str]: ...

    @abstractmethod
    def create_log(self, session: Session) -> None: ...

    @abstractmethod
    def admit_only_this_format(self, session: Session) -> None:
        """From this transaction on, no server of an earlier format can write, even one that is already running."""

    @abstractmethod
    def rewrite_log(self, session: Session) -> None:
        """Stores the log afresh, so that the database's files keep no earlier form of a row."""

    @abstractmethod
    def alone(self) -> AbstractContextManager[None]:
        """Keeps other servers away, or raises CannotOpen if one is running."""

    @abstractmethod
    def serve(self, on_hint: Callable[[], None]) -> None:
        """Marks this process as a running server, and calls `on_hint` when another may have committed."""

    def begin_switch(self, session: Session) -> "Switch | None":
        """While setting up: the means to replace tables beside running servers, if this database has them."""
        return None

    def hold_to(self, signature: str) -> None:  # noqa: B027
        """From now on, gives no session once another release has replaced the derived tables."""

    def drop_old_copies(self) -> bool:
        """Tries to clear overwritten data from the database's files, without waiting. False asks for another try."""
        return True

    def is_damaged(self, session: Session) -> bool:
        """Whether a page of any table or index is damaged, if the database can check that. It reads them all."""
        return False

    def has_long_journal(self) -> bool:
        """Whether `drop_old_copies` would give much disk space back."""
        return False

    @abstractmethod
    def close(self) -> None: ...
