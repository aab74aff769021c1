"""One SQL text for both databases: sessions, statements over many rows, and derived tables.

Write parameters as `:name`. Column types are TEXT, BIGINT, DOUBLE PRECISION, BOOLEAN and BLOB. Both databases
join in the order written when it says CROSS JOIN, so that a plan never depends on statistics.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

Row = tuple[Any, ...]
NO_END = 2**62
"""Above every position, version and count, and within both databases' integers."""
HEAD = "SELECT max(position) FROM log"


class Outage(Exception):
    """The database cannot be reached or cannot write just now."""


class DamagedFile(Outage):
    """A page of the database's file cannot be read. Waiting does not help."""


class BulkStatement:
    """A statement that reads its rows from a relation called `given`. It may begin with further CTEs: `, x AS …`."""

    def __init__(self, columns: str, sql: str) -> None:
        self.columns = [(name, kind) for name, kind in (each.split(None, 1) for each in columns.split(","))]
        self.names = ", ".join(name for name, _ in self.columns)
        self.sql = sql


class Session(Protocol):
    """One connection. A write may be held back until the next query or the commit."""

    def query(self, sql: str, params: Mapping[str, Any] | None = None) -> list[Row]: ...

    def execute(self, sql: str, params: Mapping[str, Any] | None = None) -> None: ...

    def query_bulk(self, statement: BulkStatement, rows: Sequence[Row]) -> list[Row]: ...

    def write(self, statement: BulkStatement, rows: Sequence[Row]) -> None:
        """Rows may be sent in several parts, so they must not depend on each other."""

    def create(self, table: "Table") -> None: ...


class Table:
    """A table that is derived from the log. Its first `key` columns are its primary key.

    An index is `(columns)`, with an optional `WHERE`. `hot` says that rows are updated far more often than added.
    With `derived`, only that many columns follow from the log.
    """

    def __init__(
        self,
        name: str,
        columns: str,
        *,
        key: int = 1,
        indexes: Sequence[str] = (),
        hot: bool = False,
        derived: int | None = None,
    ) -> None:
        self.name, self.key, self.hot = name, key, hot
        self.indexes = [f"CREATE INDEX {name}_{n} ON {name} {index}" for n, index in enumerate(indexes, 1)]
        self.insert = BulkStatement(columns, f"INSERT INTO {name} SELECT * FROM given")
        self.columns = self.insert.columns
        self.derived = [column for column, _ in self.columns[:derived]]
        self.key_names = ", ".join(column for column, _ in self.columns[:key])
        updates = ", ".join(f"{column} = excluded.{column}" for column, _ in self.columns[key:])
        self.upsert = self.merging(updates)
        key_columns = ", ".join(" ".join(column) for column in self.columns[:key])
        # SQLite searches by the whole key only if it is compared with casts, and with a text column first.
        compared = sorted(self.columns[:key], key=lambda column: column[1] != "TEXT")
        names = ", ".join(column for column, _ in compared)
        typed = ", ".join(f"CAST({column} AS {kind})" for column, kind in compared)
        self.delete = BulkStatement(key_columns, f"DELETE FROM {name} WHERE ({names}) IN (SELECT {typed} FROM given)")

    def merging(self, updates: str) -> BulkStatement:
        """An insert that applies `updates` to a row that is already there."""
        action = f"UPDATE SET {updates}" if updates else "NOTHING"
        columns = ", ".join(" ".join(column) for column in self.columns)
        return BulkStatement(columns, f"{self.insert.sql} WHERE true ON CONFLICT ({self.key_names}) DO {action}")

    def replace(self, session: Session, before: Iterable[Row], after: Iterable[Row]) -> None:
        """Brings the table from one set of rows to another, writing only what differs."""
        key = self.key
        old = {row[:key]: row for row in before}
        added, changed = [], []
        for row in after:
            was = old.pop(row[:key], None)
            if was is None:
                added.append(row)
            elif was != row:
                changed.append(row)
        session.write(self.delete, list(old))
        session.write(self.upsert if changed else self.insert, added + changed)
