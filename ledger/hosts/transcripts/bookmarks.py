"""How far each transcript has been sent. Losing this costs only time, since the ledger counts no call twice."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from ledger.hosts.codex import transcript_rows

_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS marks (scope TEXT, path BLOB, mark BLOB, PRIMARY KEY (scope, path)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS receipts (scope TEXT PRIMARY KEY, call TEXT, at REAL);
    CREATE TABLE IF NOT EXISTS families (session TEXT PRIMARY KEY, family TEXT, opening TEXT);
"""


class Mark(msgspec.Struct, gc=False):
    """`offset` is the end of the last whole line read, and `edges` a checksum of the first and last bytes before it."""

    size: int = 0
    modified: int = 0
    offset: int = 0
    edges: int = 0
    recognised: bool = False
    session: transcript_rows.Session = msgspec.field(default_factory=transcript_rows.Session)


class Receipt(NamedTuple):
    """The last call sent, and the ledger's time when it had it."""

    call: str
    at: float


_decode_mark = msgspec.json.Decoder(Mark).decode


class Bookmarks:
    """Those of one `scope`: one ledger and agent. Hooks and imports may use the file at the same time."""

    def __init__(self, file: Path, scope: str) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scope = scope
        self._families: dict[str, tuple[str, str]] | None = None
        self._new_families: list[tuple[str, str, str]] = []
        self._db = sqlite3.connect(file, timeout=10)
        self._db.executescript(_SCHEMA)

    def mark_of(self, path: Path) -> Mark:
        sql = "SELECT mark FROM marks WHERE scope = ? AND path = ?"
        rows = self._db.execute(sql, (self._scope, bytes(path))).fetchall()
        return _decode_mark(rows[0][0]) if rows else Mark()

    def receipt(self) -> Receipt | None:
        rows = self._db.execute("SELECT call, at FROM receipts WHERE scope = ?", (self._scope,)).fetchall()
        return Receipt(*rows[0]) if rows else None

    def save(self, marks: Iterable[tuple[Path, Mark]], receipt: Receipt | None) -> None:
        with self._db:
            rows = [(self._scope, bytes(path), msgspec.json.encode(mark)) for path, mark in marks]
            self._db.executemany("REPLACE INTO marks VALUES (?, ?, ?)", rows)
            self._db.executemany("INSERT OR IGNORE INTO families VALUES (?, ?, ?)", self._new_families)
            self._new_families.clear()
            if receipt:
                self._db.execute("REPLACE INTO receipts VALUES (?, ?, ?)", (self._scope, *receipt))

    def forget(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM marks WHERE scope = ?", (self._scope,))
            self._db.execute("DELETE FROM receipts WHERE scope = ?", (self._scope,))

    def family_of(self, session: str, parent: str | None, opening: str) -> str:
        if self._families is None:
            self._families = {id: (family, first) for id, family, first in self._db.execute("SELECT * FROM families")}
        known = self._families
        if session not in known:
            if parent is None:
                family = session
            elif parent in known:
                family = known[parent][0]
            else:  # the parent's file is missing, but a relative's opens with the same call
                family = next((family for family, first in known.values() if first == opening), parent)
            known[session] = (family, opening)
            self._new_families.append((session, family, opening))
        return known[session][0]

    def close(self) -> None:
        self._db.close()
