"""How far each transcript has been sent, and what one file must know of others. All of it can be read again."""

import sqlite3
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ledger.hosts.claude.transcript_rows import Conversation
from ledger.hosts.codex.transcript_rows import Family, Session

_SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS marks (scope TEXT, path BLOB, mark BLOB, PRIMARY KEY (scope, path)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS receipts (scope TEXT PRIMARY KEY, call TEXT, at REAL);
    CREATE TABLE IF NOT EXISTS families (session TEXT PRIMARY KEY, family TEXT, opening TEXT);
    CREATE TABLE IF NOT EXISTS threads (session TEXT PRIMARY KEY, family TEXT, opening TEXT);
    CREATE TABLE IF NOT EXISTS records (counted TEXT PRIMARY KEY, record TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS reused_ids (id TEXT PRIMARY KEY);
"""


class Told(msgspec.Struct, gc=False):
    """What a file's rows have said so far. `recognised` says whether any was a transcript's."""

    recognised: bool = False
    session: str | None = None
    project: str | None = None
    has_title: bool = False
    claude: Conversation = msgspec.field(default_factory=Conversation)
    codex: Session = msgspec.field(default_factory=Session)

    def copy(self) -> "Told":
        return replace(self, claude=replace(self.claude), codex=replace(self.codex))


class Mark(msgspec.Struct, gc=False):
    """`offset` is the end of the last whole line read, and `edges` a checksum of the first and last bytes before it."""

    size: int = 0
    modified: int = 0
    offset: int = 0
    edges: int = 0
    told: Told = msgspec.field(default_factory=Told)


class Receipt(NamedTuple):
    """The last call sent, and the ledger's time when it had it."""

    call: str
    at: float


_decode_mark = msgspec.json.Decoder(Mark).decode


class _Families:
    """Each Codex session's family, and its first counters."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self._db, self._table = db, table
        self._new: list[tuple[str, str, str]] = []

    @cached_property
    def _known(self) -> dict[str, tuple[str, str]]:
        return {id: (family, first) for id, family, first in self._db.execute(f"SELECT * FROM {self._table}")}

    def of(self, session: str, parent: str | None, opening: str, may_be_its_own: bool = False) -> str:
        known = self._known
        if session not in known:
            if parent is None:
                family = session
            elif parent in known:
                family = session if may_be_its_own and opening != known[parent][1] else known[parent][0]
            else:  # the parent's file is missing, but a relative's opens with the same call
                family = next((family for family, first in known.values() if first == opening), parent)
            known[session] = (family, opening)
            self._new.append((session, family, opening))
        return known[session][0]

    def save(self) -> None:
        self._db.executemany(f"INSERT OR IGNORE INTO {self._table} VALUES (?, ?, ?)", self._new)
        self._new.clear()


class Bookmarks:
    """Those of one `scope`: one ledger and agent. Hooks and imports may use the file at the same time."""

    def __init__(self, file: Path, scope: str) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scope = scope
        self._db = sqlite3.connect(file, timeout=10)
        self._db.executescript(_SCHEMA)
        self._forks, self._threads = _Families(self._db, "families"), _Families(self._db, "threads")
        self._records: dict[str, str] = {}
        self._reused = {id for (id,) in self._db.execute("SELECT id FROM reused_ids")}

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
            self._forks.save()
            self._threads.save()
            self._db.executemany("INSERT OR IGNORE INTO records VALUES (?, ?)", self._records.items())
            self._records.clear()
            self._db.executemany("INSERT OR IGNORE INTO reused_ids VALUES (?)", [(id,) for id in self._reused])
            if receipt:
                self._db.execute("REPLACE INTO receipts VALUES (?, ?, ?)", (self._scope, *receipt))

    def forget(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM marks WHERE scope = ?", (self._scope,))
            self._db.execute("DELETE FROM receipts WHERE scope = ?", (self._scope,))

    def family_of(self, session: Session, opening: str, from_zero: bool) -> Family:
        """A thread that counts from zero, and not as its parent did, has copied nothing."""
        id = session.id or ""
        return Family(
            self._threads.of(id, session.parent, opening, from_zero), self._forks.of(id, session.forked_from, opening)
        )

    def record_of(self, counted: str) -> str | None:
        rows = self._db.execute("SELECT record FROM records WHERE counted = ?", (counted,)).fetchall()
        return rows[0][0] if rows else self._records.get(counted)

    def note_record(self, counted: str, record: str) -> None:
        self._records.setdefault(counted, record)

    def is_reused(self, id: str) -> bool:
        return id in self._reused

    def note_reused(self, id: str) -> None:
        self._reused.add(id)

    def close(self) -> None:
        self._db.close()
