"""The log as JSON Lines: a heading that counts the events, then each event with its position and a checksum."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import IO, Any, Literal

import msgspec

from ledger.store.database import CannotOpen
from ledger.store.log import Log
from ledger.store.records import Body, UnreadableEvent
from ledger.store.schema import FORMAT
from ledger.store.sql import Row, Session
from ledger.store.upgrade import upgraded
from ledger.store.upkeep import (
    Damage,
    Progress,
    all_or_nothing,
    at_one_moment,
    check_event,
    check_streams,
    copy_in,
    fold_again,
    sound_log,
)
from ledger.store.views import View

# Several times the largest event that a request can make.
_LONGEST_LINE = 64 * 1024 * 1024
_EVENTS_AT_ONCE = 2000
_BYTES_AT_ONCE = 4 * 1024 * 1024


class _Heading(msgspec.Struct):
    export: Literal["attention-ledger"]
    format: int
    events: int


class _Line(msgspec.Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    position: int
    stream: str
    version: int
    type: str
    at: float
    actor: str | None
    data: Any
    check: int
    cause: int | None = None
    trace: str | None = None
    class_version: int = 1


_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_decode_body = msgspec.json.Decoder(Body[Any]).decode  # untyped, so that an event is copied as it was written
_decode_line = msgspec.json.Decoder(_Line).decode


def _checksum(line: _Line, previous: int) -> int:
    """Of the values, so that spacing and the order of keys do not matter, and of all the lines before."""
    values = (line.position, line.stream, line.version, line.type, line.at, line.actor, line.data)
    added = (line.cause, line.trace, line.class_version)  # format 1 had none of these
    return zlib.crc32(_encode_sorted(values if added == (None, None, 1) else values + added), previous)


def export(where: str, write: Callable[[bytes], object], progress: Progress) -> int:
    """Writes the log as it stood at one moment, and gives the number of events."""
    with at_one_moment(where) as (log, session):
        head, check = log.head(session), 0
        write(_encode(_Heading("attention-ledger", FORMAT, head)) + b"\n")
        for rows in sound_log(session, head, progress):
            lines = []
            for position, stream, version, topic, state in map(upgraded, rows):
                body = _decode_body(state)
                line = _Line(
                    position,
                    stream,
                    version,
                    topic,
                    body.at,
                    body.actor,
                    body.data,
                    0,
                    body.cause,
                    body.trace,
                    body.class_version,
                )
                check = line.check = _checksum(line, check)
                lines.append(line)
            write(msgspec.json.Encoder().encode_lines(lines))
        return head


def is_heading(line: str | bytes) -> bool:
    try:
        msgspec.json.decode(line, type=_Heading)
    except (msgspec.DecodeError, UnicodeError):
        return False
    return True


class _Archive:
    """Reads an export, and names the line of the first thing wrong with it."""

    def __init__(self, file: IO[str], name: str) -> None:
        self._name, self._number = name, 0
        self._lines = self._read_lines(file)
        first = next(self._lines, "")
        if not is_heading(first):
            raise self._damage("is not the heading of an export. Name a file that `attention export` wrote, in UTF-8")
        heading = msgspec.json.decode(first, type=_Heading)
        if heading.format > FORMAT:
            raise self._damage(f"says format {heading.format}, and this release reads {FORMAT}. Upgrade first")
        self.events = heading.events

    def _read_lines(self, file: IO[str]) -> Iterator[str]:
        for self._number in count(1):
            if not (text := file.readline(_LONGEST_LINE)):
                return
            if not text.isspace():
                yield text

    def _damage(self, fault: str) -> Damage:
        return Damage(f"{self._name}: line {self._number} {fault.rstrip('.')}. Nothing was restored.")

    def _rows(self) -> Iterator[Row]:
        position = check = 0
        for position, text in enumerate(self._lines, 1):
            try:
                line = _decode_line(text)
            except (msgspec.DecodeError, RecursionError) as error:
                raise self._damage(f"is cut or damaged: {error}") from None
            if position > self.events:
                raise self._damage(f"is one more than the {self.events} events that the heading counts")
            if line.position != position:
                raise self._damage(f"holds position {line.position} instead of {position}: a line is lost or repeated")
            if (check := _checksum(line, check)) != line.check:
                raise self._damage("was changed after the export: its checksum does not match")
            body = Body(line.at, line.actor, line.data, line.cause, line.trace, line.class_version)
            row = (position, line.stream, line.version, line.type, _encode(body))
            try:
                check_event(row)
            except UnreadableEvent as error:
                raise self._damage(f"may be from a newer release. {error}") from None
            yield upgraded(row)
        if position != self.events:
            raise self._damage(f"is missing: the file was cut after {position} of its {self.events} events")

    def parts(self) -> Iterator[list[Row]]:
        rows: list[Row] = []
        size = 0
        for row in self._rows():
            rows.append(row)
            size += len(row[4])
            if len(rows) == _EVENTS_AT_ONCE or size > _BYTES_AT_ONCE:
                yield rows
                rows, size = [], 0
        if rows:
            yield rows


@contextmanager
def loaded(
    where: str, views: Sequence[View], file: IO[str], name: str, progress: Progress
) -> Iterator[tuple[Log, Session]]:
    """Fills an empty ledger from an export, in a transaction that commits when the block ends."""
    archive = _Archive(file, name)
    with all_or_nothing(where, views) as (log, session):
        if held := log.head(session):
            raise CannotOpen(f"{log.database.name} is not empty: it holds {held} events. Name a new database.")
        for rows in archive.parts():
            copy_in(log, session, rows)
            check_streams(session, rows)
            progress("reading", rows[-1][0], archive.events)
        fold_again(log, session, views, progress)
        yield log, session
