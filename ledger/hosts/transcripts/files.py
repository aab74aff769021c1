"""Finding transcripts, and reading what is new in one."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from ledger.hosts.codex import transcript_rows
from ledger.hosts.transcripts.bookmarks import Mark
from ledger.hosts.transcripts.calls import Call
from ledger.hosts.transcripts.rows import Rows

_BLOCK = 1 << 18
_EDGE = 4096
_HEAD = 1 << 16


class BadLine(NamedTuple):
    """`line` counts from 1, and is None when the file itself could not be read."""

    path: Path
    line: int | None
    cause: str


def under(path: Path) -> list[Path]:
    """The file itself, or the .jsonl files at every depth of a folder."""
    if not path.is_dir():
        return [path]
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names if name.endswith(".jsonl")]


def with_subagents(transcript: Path) -> list[Path]:
    """Claude Code keeps subagents' files in a folder named after the conversation. Older ones lie beside it."""
    folder = transcript.with_suffix("")
    found = [transcript] if transcript.is_file() else []
    found += under(folder) if folder.is_dir() else []
    session = f'"{transcript.stem}"'.encode(errors="surrogateescape")
    return found + [each for each in transcript.parent.glob("agent-*.jsonl") if session in _first_line(each)]


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(_HEAD)
    except OSError:
        return b""


class _Opening(msgspec.Struct):
    type: str = ""
    timestamp: str = ""


def oldest_first(paths: Iterable[Path]) -> list[Path]:
    """Codex sessions by their start and others by their last change, so that a copy comes after its original."""

    def age(path: Path) -> tuple[str, int, Path]:
        try:
            modified = path.stat().st_mtime_ns
            line = _first_line(path).removeprefix(b"\xef\xbb\xbf")
            began = msgspec.json.decode(line, type=_Opening).timestamp if b'"session_meta"' in line else ""
        except (OSError, ValueError):
            return "", 0, path
        return began, modified, path

    return sorted(paths, key=age)


def _edges(file: BinaryIO, offset: int) -> int:
    size = min(offset, _EDGE)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return zlib.crc32(head + file.read(size))


def _lines_before(path: Path, start: int, end: int) -> int:
    with path.open("rb") as file:
        file.seek(start)
        return sum(file.read(min(_BLOCK, end - at)).count(b"\n") for at in range(start, end, _BLOCK))


def read_new(
    path: Path,
    mark: Mark,
    families: transcript_rows.Families,
    found: Callable[[Call], None],
    bad: Callable[[BadLine], None],
) -> Iterator[Mark]:
    """Reads on from a mark, and yields a new one after each block. Only the last has the file's size."""
    with path.open("rb") as file:
        stat = os.fstat(file.fileno())
        # A transcript only grows, so one that changed and did not grow was written anew.
        if stat.st_size <= mark.size or _edges(file, mark.offset) != mark.edges:
            mark = Mark()
        rows = Rows(msgspec.structs.replace(mark.session), families, found)
        offset, counted, line = mark.offset, 0, 1
        file.seek(offset)
        while block := file.read(_BLOCK) + file.readline():
            whole = block.rfind(b"\n") + 1
            if faults := rows.read(memoryview(block)[:whole]):
                # Lines are counted only when one has to be named.
                line, counted = line + _lines_before(path, counted, offset), offset
                for number, cause in faults:
                    bad(BadLine(path, line + number, cause))
            offset += whole
            session = msgspec.structs.replace(rows.session)
            mark = Mark(0, 0, offset, _edges(file, offset), mark.recognised or rows.recognised, session)
            if whole < len(block):
                # It may be whole, or still being written. Either way it is read again when the file changes.
                rows.read(block[whole:])
                break
            yield mark
        recognised = mark.recognised or rows.recognised
        yield msgspec.structs.replace(mark, size=stat.st_size, modified=stat.st_mtime_ns, recognised=recognised)
