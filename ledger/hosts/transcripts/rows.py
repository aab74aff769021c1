"""Turning a transcript's lines into calls. Each row says which program wrote it, so no file needs a known name."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from ledger.hosts.claude import transcript_rows as claude
from ledger.hosts.codex import transcript_rows as codex
from ledger.hosts.transcripts.calls import BadRow, Call, Label, Time

_CODEX = ("session_meta", "turn_context", "event_msg")
_COUNTED = ("assistant", "progress", *_CODEX)


class _Row(msgspec.Struct, gc=False):
    type: str | None = None
    timestamp: Time | None = None
    uuid: str | None = None
    session: Label | None = msgspec.field(default=None, name="sessionId")
    message: claude.Message | str | None = None
    data: claude.Progress | None = None
    payload: codex.Payload | None = None


_decode_lines = msgspec.json.Decoder(_Row).decode_lines
_decode_loosely = msgspec.json.Decoder(_Row, strict=False).decode
_decode_one = json.JSONDecoder().raw_decode
_not_blank = re.compile(r"[^\s\ufeff\x00]").search


def _forgivingly(line: bytes) -> Iterator[_Row]:
    """For what the fast decoder refuses: half an emoji, a count such as 5.0, an odd row that tells of no call."""
    text, end = line.decode(errors="replace"), 0
    while start := _not_blank(text, end):
        value: Any
        value, end = _decode_one(text, start.start())
        if not isinstance(value, dict):
            raise BadRow("it is not a JSON object")
        if value.get("type") in _COUNTED:
            yield _decode_loosely(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _cause(error: Exception) -> str:
    """Never the line's own text."""
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


class Rows:
    """Reads one file's lines in order. `recognised` says whether any was a transcript's."""

    def __init__(self, session: codex.Session, families: codex.Families, found: Callable[[Call], None]) -> None:
        self.session, self._families, self._found = session, families, found
        self.recognised = False

    def read(self, lines: bytes | memoryview) -> list[tuple[int, str]]:
        """Gives the bad lines, counted from 0, each with its cause."""
        before = msgspec.structs.replace(self.session)
        try:
            self._take(_decode_lines(lines))
        except (ValueError, RecursionError):
            self.session = before
            causes = map(self._read_one, bytes(lines).split(b"\n"))
            return [(number, cause) for number, cause in enumerate(causes) if cause]
        return []

    def _read_one(self, line: bytes) -> str | None:
        try:
            rows: Iterable[_Row] = _decode_lines(line)
        except (ValueError, RecursionError):
            rows = _forgivingly(line)
        try:
            self._take(rows)
        except (ValueError, RecursionError) as error:
            return _cause(error)
        return None

    def _take(self, rows: Iterable[_Row]) -> None:
        for row in rows:
            kind = row.type
            if kind == "assistant" and isinstance(row.message, claude.Message):
                for call in claude.calls_of(row.message, row.timestamp, row.session or None, row.uuid):
                    self._found(call)
            elif kind == "progress" and row.data:
                for call in claude.nested_calls(row.data, row.timestamp, row.session or None):
                    self._found(call)
            elif kind in _CODEX and row.payload:
                if counted := self.session.read(kind, row.payload, row.timestamp, self._families):
                    self._found(counted)
            elif not (kind and row.session):
                continue
            self.recognised = True
