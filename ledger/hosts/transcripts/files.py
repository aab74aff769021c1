"""Finding transcripts."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import msgspec
import pyzstd

UNREADABLE = (OSError, EOFError, pyzstd.ZstdError)
_HEAD = 1 << 16
_LINES_IN_HEAD = 200
_find_folder = re.compile(rb'"cwd"\s*:\s*("(?:[^"\\]|\\.)*")').search


class BadLine(NamedTuple):
    """`line` counts from 1, and is None when the file itself could not be read."""

    path: Path
    line: int | None
    cause: str


def why_unreadable(path: Path, error: Exception) -> BadLine:
    damaged = not isinstance(error, OSError)
    return BadLine(
        path, None, "its compression is damaged" if damaged else getattr(error, "strerror", "") or "it cannot be read"
    )


def is_compressed(path: Path) -> bool:
    return path.name.endswith(".zst")


def opened(path: Path) -> BinaryIO:
    return cast(BinaryIO, pyzstd.open(path)) if is_compressed(path) else path.open("rb")


class Found(NamedTuple):
    """`others` are the files of other kinds."""

    files: list[Path]
    others: list[Path]
    unreadable: list[BadLine]


def search(path: Path) -> Found:
    """The file itself, or what a folder holds at every depth, through links."""
    if not path.is_dir():
        return Found([path], [], [])
    found, seen = Found([], [], []), set()

    def note(error: OSError) -> None:
        found.unreadable.append(why_unreadable(Path(error.filename), error))

    for folder, below, names in os.walk(path, onerror=note, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        for name in names:
            (found.files if name.endswith((".jsonl", ".jsonl.zst")) else found.others).append(Path(real, name))
    return found


def usual_folders() -> list[Path]:
    """Where Claude Code and Codex keep their transcripts on this machine."""
    home = Path.home()
    named = [Path(each.strip()) for each in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",") if each.strip()]
    claude = named or [home / ".claude", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "claude"]
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    folders = [*(each / "projects" for each in claude), codex / "sessions", codex / "archived_sessions"]
    return [each for each in folders if each.is_dir()]


def origin_of(path: Path) -> tuple[str, str | None]:
    """The host that wrote a transcript, and the folder that it worked in."""
    with suppress(*UNREADABLE, ValueError), opened(path) as lines:
        for line in islice(lines, _LINES_IN_HEAD):
            if folder := _find_folder(line):
                return "codex" if b'"payload"' in line else "claude", msgspec.json.decode(folder[1], type=str)
    return "codex" if path.name.startswith("rollout-") else "claude", None


def with_subagents(transcript: Path) -> list[Path]:
    """Claude Code keeps subagents' files in a folder named after the conversation. Older ones lie beside it."""
    folder = transcript.with_suffix("")
    found = [transcript] if transcript.is_file() else []
    found += search(folder).files if folder.is_dir() else []
    session = f'"{transcript.stem}"'.encode(errors="surrogateescape")
    return found + [each for each in transcript.parent.glob("agent-*.jsonl") if session in _first_line(each)]


def _first_line(path: Path) -> bytes:
    try:
        with opened(path) as file:
            return file.readline(_HEAD)
    except UNREADABLE:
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
