"""Sending what is new in transcripts. A file's bookmark moves only once the ledger has its calls."""

import sqlite3
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from ledger.client import Client, Refusal, calls, local, reads, usage
from ledger.contract.usage import CallsRecorded, RecordCalls
from ledger.contract.values import MAX_BATCH
from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.bookmarks import Bookmarks, Mark, Receipt
from ledger.hosts.transcripts.calls import Call, digest
from ledger.hosts.transcripts.files import BadLine
from ledger.hosts.transcripts.reading import Reader

_SENDERS = 2
"""So that the ledger checks one batch while it commits another."""
_IN_FLIGHT = 4
_RULES = 2
"""Raise it when counting changes, so that every file is read again."""
_BAD_LINES_KEPT = 1000


class Naming(NamedTuple):
    """The card and the delivery to name on calls: on all of them, or only on those made at or after `since`."""

    card: str | None = None
    delivery: str | None = None
    since: datetime | None = None


@dataclass
class Sent:
    """`transcripts` are the files that are transcripts, with or without anything new. `calls` counts those sent, of
    which the ledger found some new (`added`), some more complete (`amended`) and some another agent's (`foreign`)."""

    transcripts: list[Path] = field(default_factory=list)
    calls: int = 0
    added: int = 0
    amended: int = 0
    foreign: int = 0
    bad: int = 0
    bad_lines: list[BadLine] = field(default_factory=list)
    remarks: list[tuple[Path, str]] = field(default_factory=list)


def _record(client: Client, batch: list[Call], titles: dict[str, str]) -> CallsRecorded:
    body = {"actor": client.actor, "calls": msgspec.to_builtins(batch), "titles": titles}
    return client.read(calls.Call(f"/v1/commands/{RecordCalls.NAME}", CallsRecorded.model_validate_json, body=body))


class _Outbox:
    """Sends batches from threads, so that reading goes on while the ledger commits."""

    def __init__(self, client: Client, bookmarks: Bookmarks, naming: Naming, send_text: bool) -> None:
        self._client, self._bookmarks, self._naming = client, bookmarks, naming
        self._may_send_titles = send_text or local.is_local(client.url)
        self._titles: dict[str, str] = {}
        self._threads = ThreadPoolExecutor(_SENDERS)
        self._calls: dict[str, Call] = {}
        self._marks: dict[Path, Mark] = {}
        self._in_flight: list[tuple[Future[CallsRecorded], list[Call], dict[Path, Mark]]] = []
        self.sent = Sent()

    def add(self, call: Call) -> None:
        known = self._calls.setdefault(call.id, call)
        if known.replaces and call.replaces not in ((), known.replaces):
            known = self._calls.setdefault(f"{call.id} {call.replaces}", call)
        if known is not call:
            known.absorb(call)

    def title(self, session: str, title: str) -> None:
        if self._may_send_titles:
            self._titles[session] = title

    def bad(self, line: BadLine) -> None:
        self.sent.bad += 1
        if len(self.sent.bad_lines) < _BAD_LINES_KEPT or line.line is None:
            self.sent.bad_lines.append(line)

    def remark(self, path: Path, text: str) -> None:
        self.sent.remarks.append((path, text))

    def reached(self, path: Path, mark: Mark) -> None:
        self._marks[path] = mark
        # Short of a full batch, so that the block which crosses the line seldom needs a second.
        if max(len(self._calls), len(self._titles)) >= MAX_BATCH * 0.8:
            self._send()
            self._settle(_IN_FLIGHT)

    def _send(self) -> None:
        waiting, marks, self._calls, self._marks = list(self._calls.values()), self._marks, {}, {}
        card, delivery, since = self._naming
        for call in waiting:
            if since is None or call.at >= since:
                call.card, call.delivery = card, delivery
        titles, self._titles = self._titles, {}
        for start in range(0, len(waiting) or bool(titles), MAX_BATCH):
            batch, is_last = waiting[start : start + MAX_BATCH], start + MAX_BATCH >= len(waiting)
            # A call must not overtake one that it replaces.
            if replaced := {id for call in batch for id in call.replaces}:
                self._settle(0 if any(c.id in replaced for _, sent, _ in self._in_flight for c in sent) else _IN_FLIGHT)
            answer = self._threads.submit(_record, self._client, batch, titles if is_last else {})
            self._in_flight.append((answer, batch, marks if is_last else {}))
        if not (waiting or titles):
            self._settle(0)
            self._bookmarks.save(marks.items(), None)

    def _settle(self, leaving: int) -> None:
        while len(self._in_flight) > leaving:
            answer, batch, marks = self._in_flight.pop(0)
            recorded, sent = answer.result(), self.sent
            sent.calls += len(batch)
            sent.added += recorded.added
            sent.amended += recorded.amended
            sent.foreign += len(recorded.foreign)
            passed_over = {*recorded.foreign, *(id for call in batch for id in call.replaces)}
            own = next((call.id for call in reversed(batch) if call.id not in passed_over), None)
            self._bookmarks.save(marks.items(), Receipt(own, recorded.at.timestamp()) if own else None)

    def finish(self) -> Sent:
        self._send()
        self._settle(0)
        return self.sent

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _bookmarks(client: Client, agent: str, purpose: str) -> Bookmarks:
    scope = digest(f"{_RULES} {client.url} {agent} {purpose}")
    try:
        return Bookmarks(local.data_folder() / "transcripts.db", scope)
    except (OSError, sqlite3.DatabaseError):
        # A home that is read-only, or a damaged file, makes sending slower and no less right.
        return Bookmarks(Path(":memory:"), scope)


def _is_honoured(client: Client, receipt: Receipt) -> bool:
    """If not, the ledger at this address is a new or a restored one."""
    try:
        return client.read(usage.call(receipt.call)).recorded_at.timestamp() <= receipt.at
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        return False


def _has_changed(path: Path, mark: Mark) -> bool:
    try:
        stat = path.stat()
    except OSError:
        return True
    return (stat.st_size, stat.st_mtime_ns) != (mark.size, mark.modified)


def send_files(
    client: Client,
    agent: str,
    paths: Iterable[Path],
    naming: Naming,
    *,
    purpose: str = "",
    again: bool = False,
    send_text: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Sent:
    """`client` acts as `agent`. Each `purpose` has its own bookmarks, and `again` ignores them.
    Titles go to another machine only with `send_text`. `progress` is told the bytes read, and those to read in all."""
    with (
        closing(_bookmarks(client, agent, purpose)) as bookmarks,
        closing(_Outbox(client, bookmarks, naming, send_text)) as outbox,
    ):
        if (receipt := bookmarks.receipt()) and not _is_honoured(client, receipt):
            bookmarks.forget()
        marks = {path: Mark() if again else bookmarks.mark_of(path) for path in paths}
        changed = files.oldest_first(path for path, mark in marks.items() if _has_changed(path, mark))
        sizes = {path: max(0, _size(path) - marks[path].offset) for path in changed}
        done, total, reader = 0, sum(sizes.values()), Reader(bookmarks, outbox)
        for path in changed:
            start = marks[path].offset
            try:
                for mark in reader.read_new(path, marks[path]):
                    marks[path] = mark
                    outbox.reached(path, mark)
                    if progress:
                        progress(done + min(sizes[path], max(0, mark.offset - start)), total)
            except files.UNREADABLE as error:
                outbox.bad(files.why_unreadable(path, error))
            done += sizes[path]
        outbox.sent.transcripts = [path for path, mark in marks.items() if mark.told.recognised]
        return outbox.finish()


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def send_transcript(
    client: Client,
    transcript: str | Path,
    *,
    card: str | None = None,
    delivery: str | None = None,
    since: datetime | None = None,
    send_text: bool = False,
) -> Sent:
    """Sends what is new in one conversation's transcript and its subagents' files, as the agent that `client` acts as.

    Give `since`, the turn's start, with `card` or `delivery`: a resumed conversation's earlier calls are then sent
    without them. A transcript that does not exist yet has nothing new. Raises `Refusal`; a later try sends the rest.
    """
    paths = files.with_subagents(Path(transcript).expanduser().resolve())
    agent = client.actor or client.read(reads.me()).id or ""
    return send_files(client, agent, paths, Naming(card, delivery, since), send_text=send_text)
