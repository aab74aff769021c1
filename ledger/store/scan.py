"""Reading along the log in parts of bounded size, however large its events are."""

from collections.abc import Iterator
from itertools import accumulate

from ledger.store.sql import Row, Session

_BYTES_AT_ONCE = 4 * 1024 * 1024
_EVENTS_AT_ONCE = 2000
_BETWEEN = "FROM log WHERE position > :after AND position <= :upto ORDER BY position {} LIMIT :limit"


def stretch(session: Session, after: int, upto: int, limit: int, *, backward: bool = False) -> list[Row]:
    """The log's rows from one end of a range: fewer than `limit` if they are large, but at least one."""
    between = _BETWEEN.format("DESC" if backward else "ASC")
    params = {"after": after, "upto": upto, "limit": limit}
    sizes = accumulate(size or 0 for (size,) in session.query(f"SELECT length(state) {between}", params))
    fitting = sum(size <= _BYTES_AT_ONCE for size in sizes)
    return session.query(f"SELECT * {between}", params | {"limit": max(fitting, 1)})


def whole_log(session: Session, upto: int) -> Iterator[list[Row]]:
    after = 0
    while rows := stretch(session, after, upto, _EVENTS_AT_ONCE):
        yield rows
        after = rows[-1][0]
