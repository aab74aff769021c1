"""Reading what is new in transcripts."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from msgspec.structs import replace

from ledger.hosts.claude.own_total import Account, NoStartingPoint, unitemized
from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.bookmarks import Bookmarks, Mark, Told
from ledger.hosts.transcripts.calls import Call
from ledger.hosts.transcripts.files import BadLine
from ledger.hosts.transcripts.rows import Rows

_BLOCK = 1 << 18
_EDGE = 4096
_TAIL = 1 << 16
_ACCOUNTS_KEPT = 200
_find_starts = re.compile(rb'"cost-state".*?"startTime"\s*:\s*(\d+)').findall


class Listener(Protocol):
    def add(self, call: Call) -> None: ...
    def title(self, session: str, title: str) -> None: ...
    def bad(self, line: BadLine) -> None: ...
    def remark(self, path: Path, text: str) -> None: ...


def _edges(file: BinaryIO, offset: int) -> int:
    size = min(offset, _EDGE)
    file.seek(0)
    head = file.read(size)
    file.seek(offset - size)
    return zlib.crc32(head + file.read(size))


def _lines_before(path: Path, start: int, end: int) -> int:
    with files.opened(path) as file:
        file.seek(start)
        return sum(file.read(min(_BLOCK, end - at)).count(b"\n") for at in range(start, end, _BLOCK))


def _blocks(path: Path, file: BinaryIO, rows: Rows, bad: Callable[[BadLine], None]) -> Iterator[int]:
    """Yields the offset after each block of whole lines."""
    offset, counted, line = file.tell(), 0, 1
    while block := file.read(_BLOCK) + file.readline():
        whole = block.rfind(b"\n") + 1
        if faults := rows.read(memoryview(block)[:whole]):
            # Lines are counted only when one has to be named.
            line, counted = line + _lines_before(path, counted, offset), offset
            for number, cause in faults:
                bad(BadLine(path, line + number, cause))
        offset += whole
        yield offset
        if whole < len(block):
            # It may be whole, or still being written. Either way it is read again when the file changes.
            rows.read(block[whole:])
            break


def _starts_in(path: Path) -> set[float]:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL))
        return set(map(float, _find_starts(file.read())))
    return set()


class Reader:
    def __init__(self, memory: Bookmarks, listener: Listener) -> None:
        self._memory, self._listener = memory, listener
        self._accounts: dict[Path, Account] = {}
        self._starts: dict[Path, dict[float, list[Path]]] = {}

    def read_new(self, path: Path, mark: Mark) -> Iterator[Mark]:
        """Reads on from a mark, and yields a new one after each block. Only the last has the file's size."""
        stat, can_resume = path.stat(), not files.is_compressed(path)
        with files.opened(path) as file:
            # A transcript only grows, so one that changed and did not grow was written anew.
            if not can_resume or stat.st_size <= mark.size or _edges(file, mark.offset) != mark.edges:
                mark = Mark()
            rows, is_whole = Rows(mark.told.copy(), self._memory, self._listener.add), not mark.offset
            file.seek(mark.offset)
            for offset in _blocks(path, file, rows, self._listener.bad):
                if rows.title and rows.told.session:
                    self._listener.title(rows.told.session, rows.title)
                if can_resume:
                    mark = Mark(0, 0, offset, _edges(file, offset), rows.told.copy())
                if not rows.account.statements:  # else the ledger must first have what they add
                    yield mark
        if is_whole:
            self._keep(path, rows.account)
        if rows.account.statements:
            self._reconcile(path, rows.told)
        told = replace(mark.told, recognised=rows.told.recognised)
        yield replace(mark, size=stat.st_size, modified=stat.st_mtime_ns, told=told)

    def _keep(self, path: Path, account: Account) -> None:
        self._accounts[path] = account
        if len(self._accounts) > _ACCOUNTS_KEPT:
            del self._accounts[next(iter(self._accounts))]

    def _account(self, path: Path) -> Account:
        if path in self._accounts:
            return self._accounts[path]
        rows = Rows(Told(), self._memory, lambda call: None)
        with files.opened(path) as file:
            list(_blocks(path, file, rows, lambda bad: None))
        self._keep(path, rows.account)
        return rows.account

    def _relatives(self, path: Path, account: Account) -> set[Path]:
        if (starts := self._starts.get(path.parent)) is None:
            starts = self._starts[path.parent] = {}
            for other in path.parent.glob("*.jsonl"):
                for start in _starts_in(other):
                    starts.setdefault(start, []).append(other)
        return {other for each in account.statements for other in starts.get(each.began, ())} - {path}

    def _reconcile(self, path: Path, told: Told) -> None:
        own = self._account(path)
        if own.latest is None:
            return
        subagents = [self._account(each) for each in files.with_subagents(path) if each != path]
        relatives = [self._account(each) for each in self._relatives(path, own)]
        try:
            for call in unitemized(
                own, subagents, relatives, Call("", "", own.latest, told.session, project=told.project)
            ):
                self._listener.add(call)
        except NoStartingPoint:
            self._listener.remark(path, "the host's own total, since it counts on from a conversation that is not here")
