"""The schedule of deadlines. Which ones exist is derived from the log; how long each is put off is not."""

from math import inf
from typing import NamedTuple

from ledger.domain.model import Instant
from ledger.store.sql import BulkStatement, Session, Table

# `due` is the aggregate's own time, and `at` is when to look: later, if it was put off at `put_off_at`.
DEADLINES = Table(
    "deadlines",
    "stream TEXT, due DOUBLE PRECISION, at DOUBLE PRECISION, put_off_at DOUBLE PRECISION, parked BOOLEAN",
    indexes=["(at)", "(parked) WHERE parked"],
    derived=2,
)
_PUT_OFF = BulkStatement(
    "stream TEXT, due DOUBLE PRECISION, at DOUBLE PRECISION, put_off_at DOUBLE PRECISION, parked BOOLEAN",
    """UPDATE deadlines SET at = given.at, put_off_at = given.put_off_at, parked = given.parked
    FROM given WHERE deadlines.stream = given.stream AND deadlines.due = given.due""",
)
_DUE = "SELECT stream, due, at FROM deadlines WHERE at <= :now ORDER BY at LIMIT :limit"
_OUTLOOK = "SELECT (SELECT min(at) FROM deadlines), (SELECT count(*) FROM deadlines WHERE parked)"
_LAST_PUT_OFF = "SELECT coalesce(max(put_off_at), 0) FROM deadlines"
_SET_BACK = "UPDATE deadlines SET at = at - (put_off_at - :now), put_off_at = :now WHERE put_off_at > :now"


class Due(NamedTuple):
    stream: str
    due: Instant
    at: Instant


class PutOff(NamedTuple):
    stream: str
    due: Instant
    at: Instant
    put_off_at: Instant
    parked: bool = False


class Deadlines:
    """`next` is never later than the first deadline, so nothing needs reading until then."""

    def __init__(self) -> None:
        self.next: Instant = 0.0
        self.parked = 0
        self.put_off: list[PutOff] = []
        self._unwritten: dict[str, tuple[Instant | None, Instant | None]] = {}

    def move(self, stream: str, was: Instant | None, due: Instant | None) -> None:
        """A move that is undone leaves the row as it is, and so keeps a renewal."""
        stored = self._unwritten[stream][0] if stream in self._unwritten else was
        self._unwritten[stream] = (stored, due)
        if due is not None and due < self.next:
            self.next = due

    def due(self, session: Session, now: Instant, limit: int) -> list[Due]:
        return [Due._make(row) for row in session.query(_DUE, {"now": now, "limit": limit})]

    def look_ahead(self, session: Session) -> None:
        ((first, self.parked),) = session.query(_OUTLOOK)
        self.next = inf if first is None else first

    def last_put_off(self, session: Session) -> Instant:
        return float(session.query(_LAST_PUT_OFF)[0][0])

    def set_back(self, session: Session, now: Instant) -> None:
        session.execute(_SET_BACK, {"now": now})
        self.next = 0.0

    def write(self, session: Session) -> None:
        moved = [(stream, due) for stream, (stored, due) in self._unwritten.items() if due != stored]
        session.write(DEADLINES.delete, [(stream,) for stream, due in moved if due is None])
        session.write(DEADLINES.upsert, [(stream, due, due, 0.0, False) for stream, due in moved if due is not None])
        session.write(_PUT_OFF, list({each.stream: each for each in self.put_off}.values()))
        self.end_transaction()

    def end_transaction(self) -> None:
        """What is still unwritten came from another server's events, and is in the table already."""
        self._unwritten.clear()
        self.put_off.clear()
