"""The log as JSON Lines: a heading that counts the events, then each event with its position and a checksum."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import IO, Any, Literal

import msgspec

from ledger.domain.rules.registry import EVENTS
from ledger.store.database import CannotOpen
from ledger.store.log import Log
from ledger.store.records import Body, UnreadableEvent, decode, time_in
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


class Heading(msgspec.Struct, omit_defaults=True):
    """An increment holds the events after position `after`. `follows` tells that event from another ledger's."""

    export: Literal["attention-ledger"]
    format: int
    events: int
    after: int = 0
    follows: int | None = None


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


def _fingerprint(session: Session, position: int) -> int | None:
    """Of what no erasure changes."""
    rows = session.query("SELECT * FROM log WHERE position = :position", {"position": position})
    return zlib.crc32(_encode((*rows[0][:4], time_in(rows[0][4])))) if rows else None


def export(where: str, write: Callable[[bytes], object], progress: Progress, after: int = 0) -> int:
    """Writes the log as it stood at one moment, from a position on. Gives the last position."""
    with at_one_moment(where) as (log, session):
        head, check = log.head(session), 0
        if after > head:
            raise Damage(f"The log ends at position {head}, before {after}. Make a full export.")
        write(_encode(Heading("attention-ledger", FORMAT, head - after, after, _fingerprint(session, after))) + b"\n")
        for rows in sound_log(session, head, progress, after):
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


def heading_in(line: str | bytes) -> Heading | None:
    try:
        return msgspec.json.decode(line, type=Heading)
    except (msgspec.DecodeError, UnicodeError):
        return None


class _Archive:
    """Reads an export, and names the line of the first thing wrong with it."""

    def __init__(self, file: IO[str], name: str) -> None:
        self._name, self._number = name, 0
        self._lines = self._read_lines(file)
        if (heading := heading_in(next(self._lines, ""))) is None:
            raise self._damage("is not the heading of an export. Name a file that `attention export` wrote, in UTF-8")
        if heading.format > FORMAT:
            raise self._damage(f"says format {heading.format}, and this release reads {FORMAT}. Upgrade first")
        self.heading, self.last = heading, heading.after + heading.events

    def check_follows(self, session: Session, head: int) -> None:
        after = self.heading.after
        if after > head:
            lacking = f"the files before it end at {head}" if head else "a full export must come first"
            raise self._damage(f"says that it begins after position {after}, but {lacking}")
        if self.heading.follows != _fingerprint(session, after) or (head and not after):
            raise self._damage("is not an increment of the files before it")

    def _read_lines(self, file: IO[str]) -> Iterator[str]:
        for self._number in count(1):
            if not (text := file.readline(_LONGEST_LINE)):
                return
            if not text.isspace():
                yield text

    def _damage(self, fault: str) -> Damage:
        return Damage(f"{self._name}: line {self._number} {fault.rstrip('.')}. Nothing was restored.")

    def _rows(self) -> Iterator[Row]:
        position, check, events = self.heading.after, 0, self.heading.events
        for position, text in enumerate(self._lines, self.heading.after + 1):
            try:
                line = _decode_line(text)
            except (msgspec.DecodeError, RecursionError) as error:
                raise self._damage(f"is cut or damaged: {error}") from None
            if position > self.last:
                raise self._damage(f"is one more than the {events} events that the heading counts")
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
        if position != self.last:
            raise self._damage(
                f"is missing: the file was cut after {position - self.heading.after} of its {events} events"
            )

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


def _load(log: Log, session: Session, archive: _Archive, progress: Progress) -> None:
    """Increments may overlap. An erasure in one reaches back to the texts that earlier files hold."""
    head = log.head(session)
    archive.check_follows(session, head)
    for part in archive.parts():
        if rows := [row for row in part if row[0] > head]:
            copy_in(log, session, rows)
            check_streams(session, rows)
            log.erase(session, [decode(*row) for row in rows if head and EVENTS[row[3]].ERASES])
        progress("reading", part[-1][0], archive.last)


@contextmanager
def loaded(
    where: str, views: Sequence[View], files: Sequence[tuple[IO[str], str]], progress: Progress
) -> Iterator[tuple[Log, Session]]:
    """Fills an empty ledger from an export and its increments, in a transaction that commits when the block ends."""
    archives = sorted((_Archive(*each) for each in files), key=lambda each: (each.heading.after, each.last))
    with all_or_nothing(where, views) as (log, session):
        if held := log.head(session):
            raise CannotOpen(f"{log.database.name} is not empty: it holds {held} events. Name a new database.")
        for archive in archives:
            _load(log, session, archive, progress)
        fold_again(log, session, views, progress)
        yield log, session
