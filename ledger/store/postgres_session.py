"""The shared SQL, as PostgreSQL takes it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import msgspec
import psycopg
from psycopg.rows import tuple_row

from ledger.store.sql import HEAD, BulkStatement, Row, Table

_PARAMETER = re.compile(r"(?<![:\w']):([a-z_]\w*)")
_to_json = msgspec.json.Encoder().encode


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> tuple[str, list[str]]:
    """With the names in their order. psycopg would parse a long statement for its parameters again at each call."""
    names = list(dict.fromkeys(_PARAMETER.findall(sql)))
    return _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", sql), names


def _bound(sql: str, params: Mapping[str, Any]) -> tuple[str, list[Any]]:
    numbered, names = _numbered(sql)
    return numbered, [params[name] for name in names]


@lru_cache(maxsize=1024)
def _with_json_rows(statement: BulkStatement) -> str:
    """The rows travel as one JSON value, which C code writes; psycopg would adapt each value in Python."""
    values = ", ".join(
        f"decode(r->>{n}, 'base64')" if kind == "BLOB" else f"CAST(r->>{n} AS {kind})"
        for n, (_, kind) in enumerate(statement.columns)
    )
    rows = f"SELECT {values} FROM jsonb_array_elements(CAST($1 AS jsonb)) r"
    return f"WITH given({statement.names}) AS ({rows}) {statement.sql}"


class PostgresSession:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        self._cursor = psycopg.RawCursor(connection, row_factory=tuple_row)
        self._held: list[tuple[str, Any]] = []
        self._wrote = False
        self._head: list[Row] | None = None

    def begin(self, sql: str) -> None:
        """Nearly every transaction first asks for the log's head, so `sql` may end with that to save a round trip."""
        self._cursor.execute(sql, prepare=False)
        if sql.rstrip().endswith(HEAD):
            self._head = self._cursor.set_result(-1).fetchall()

    def commit(self, if_it_wrote: Sequence[str]) -> None:
        self.send_held(*(if_it_wrote if self._wrote else ()), "COMMIT")

    def send_held(self, *then: str) -> None:
        self._head = None
        if self._held or then:
            held, self._held = self._held, []
            with self.connection.pipeline() if held else nullcontext():
                for sql, params in held:
                    self._cursor.execute(sql, params, prepare=True)
                for sql in then:
                    self._cursor.execute(sql, prepare=False)

    def query(self, sql: str, params: Mapping[str, Any] | None = None) -> list[Row]:
        if sql == HEAD and self._head and not self._held:
            return self._head
        self.send_held()
        return self._cursor.execute(*_bound(sql, params or {}), prepare=True).fetchall()

    def execute(self, sql: str, params: Mapping[str, Any] | None = None) -> None:
        self.send_held()
        self._cursor.execute(*(_bound(sql, params) if params else (sql, None)), prepare=bool(params))

    def query_bulk(self, statement: BulkStatement, rows: Sequence[Row]) -> list[Row]:
        if not rows:
            return []
        self.send_held()
        return self._cursor.execute(_with_json_rows(statement), [_to_json(rows).decode()], prepare=True).fetchall()

    def write(self, statement: BulkStatement, rows: Sequence[Row]) -> None:
        if rows:
            self._wrote = True
            self._held.append((_with_json_rows(statement), [_to_json(rows).decode()]))

    def create(self, table: Table) -> None:
        kinds = {"TEXT": 'TEXT COLLATE "C"', "BLOB": "BYTEA"}
        columns = ", ".join(f"{name} {kinds.get(kind, kind)}" for name, kind in table.columns)
        options = f"fillfactor = {30 if table.hot else 100}, autovacuum_vacuum_scale_factor = 0.02"
        self.execute(f"CREATE TABLE {table.name} ({columns}, PRIMARY KEY ({table.key_names})) WITH ({options})")
        for index in table.indexes:
            self.execute(index)
