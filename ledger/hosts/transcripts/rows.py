"""Turning a transcript's lines into calls. Each row says which program wrote it, so no file needs a known name."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ledger.hosts.claude import transcript_rows as claude
from ledger.hosts.claude.own_total import Account, ModelTotal, Statement
from ledger.hosts.codex import transcript_rows as codex
from ledger.hosts.transcripts.bookmarks import Bookmarks, Told
from ledger.hosts.transcripts.calls import BadRow, Call, Label, Time, project_of
from ledger.hosts.transcripts.titles import as_title, typed_title

_CODEX = ("session_meta", "turn_context", "event_msg", "token_usage_record")
_COUNTED = ("assistant", "progress", "cost-state", *_CODEX)


class _Row(msgspec.Struct, gc=False, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    timestamp: Time | None = None
    uuid: str | None = None
    session_id: Label | None = None
    cwd: str | None = None
    message: claude.Message | str | None = None
    data: claude.Progress | None = None
    payload: codex.Payload | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    forked_from: msgspec.Raw = msgspec.Raw()
    ai_title: str | None = None
    custom_title: str | None = None
    start_time: float | None = None
    model_usage: dict[Label, ModelTotal] | None = None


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
    """Reads one file's lines in order. `account` and `title` are of the lines that this reader has had."""

    def __init__(self, told: Told, memory: Bookmarks, found: Callable[[Call], None]) -> None:
        self.told, self._memory, self._found = told, memory, found
        self.account = Account()
        self.title: str | None = None
        self._is_named = False

    def read(self, lines: bytes | memoryview) -> list[tuple[int, str]]:
        """Gives the bad lines, counted from 0, each with its cause."""
        try:
            rows = _decode_lines(lines)
        except (ValueError, RecursionError):
            rows = None
        before, stated = self.told.copy(), len(self.account.statements)
        if rows is not None:
            with suppress(BadRow):
                self._take(rows)
                return []
        self.told = before
        del self.account.statements[stated:]
        causes = map(self._read_one, bytes(lines).split(b"\n"))
        return [(number, cause) for number, cause in enumerate(causes) if cause]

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
            if row.payload:
                self._of_codex(row, row.payload)
            elif row.type:
                self._of_claude(row)

    def _count(self, call: Call) -> None:
        call.project, self.told.recognised = self.told.project, True
        self.account.add(call)
        self._found(call)

    def _typed(self, content: msgspec.Raw) -> None:
        if not self.told.has_title and (title := typed_title(content)):
            self.title, self.told.has_title = title, True

    def _of_codex(self, row: _Row, payload: codex.Payload) -> None:
        told = self.told
        if row.type in _CODEX:
            told.recognised, told.project = True, told.project or project_of(payload.cwd)
            if call := told.codex.read(row.type, payload, row.timestamp, self._memory):
                self._count(call)
            told.session = told.codex.id
        elif payload.role == "user":
            self._typed(payload.content)

    def _of_claude(self, row: _Row) -> None:
        told, kind, session = self.told, row.type, row.session_id or None
        if session:
            told.recognised, told.session = True, session
        told.recognised |= kind == "summary"
        if row.cwd and told.project is None:
            told.project = project_of(row.cwd)
        if row.timestamp:
            is_first_compaction = row.subtype == "compact_boundary" and told.claude.last is None
            self.account.reached(row.timestamp, is_copy=is_first_compaction or bool(row.forked_from))
        if kind == "assistant" and isinstance(row.message, claude.Message):
            told.recognised = True
            for call in told.claude.calls_of(row.message, row.timestamp, session, row.uuid, self._memory):
                self._count(call)
        elif kind == "user":
            told.claude.prompted_since = True
            if isinstance(row.message, claude.Message) and not (
                row.is_meta or row.is_sidechain or row.is_compact_summary
            ):
                self._typed(row.message.content)
        elif kind == "progress" and row.data:
            for call in told.claude.nested_calls(row.data, row.timestamp, session, self._memory):
                self._count(call)
        elif kind == "cost-state" and row.model_usage is not None and row.start_time:
            self.account.statements.append(Statement(row.start_time, row.model_usage, self.account.latest))
        elif name := row.custom_title or (None if self._is_named else row.ai_title):
            self.title, told.has_title, self._is_named = as_title(name), True, bool(row.custom_title)
