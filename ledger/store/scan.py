"""Reading along the log in parts of bounded size, however large its events are."""

from collections.abc import Iterator
from itertools import accumulate

from ledger.store.sql import NO_END, DamagedFile, Row, Session

_BYTES_AT_ONCE = 4 * 1024 * 1024
_EVENTS_AT_ONCE = 2000
_BETWEEN = "FROM log WHERE position > :after AND position <= :upto ORDER BY position {} LIMIT :limit"
_ONWARD, _BACKWARD = _BETWEEN.format("ASC"), _BETWEEN.format("DESC")


def fitting(session: Session, after: int, upto: int, limit: int, *, backward: bool = False) -> int:
    """How many events to read from one end of a range: fewer than `limit` if they are large, but at least one."""
    sql = f"SELECT length(state) {_BACKWARD if backward else _ONWARD}"
    sizes = accumulate(size or 0 for (size,) in session.query(sql, {"after": after, "upto": upto, "limit": limit}))
    return max(1, sum(size <= _BYTES_AT_ONCE for size in sizes))


def stretch(session: Session, after: int, upto: int, limit: int, *, backward: bool = False) -> list[Row]:
    params = {"after": after, "upto": upto, "limit": fitting(session, after, upto, limit, backward=backward)}
    return session.query(f"SELECT * {_BACKWARD if backward else _ONWARD}", params)


def first_unreadable(session: Session) -> int | None:
    """The first position at which a damaged file does not give up the log's row, if there is one."""
    after, limit = 0, _EVENTS_AT_ONCE
    while limit:
        try:
            if not (rows := stretch(session, after, NO_END, limit)):
                return None
            after = rows[-1][0]
        except DamagedFile:
            limit //= 2
    return after + 1


def whole_log(session: Session, upto: int, after: int = 0) -> Iterator[list[Row]]:
    while rows := stretch(session, after, upto, _EVENTS_AT_ONCE):
        yield rows
        after = rows[-1][0]
