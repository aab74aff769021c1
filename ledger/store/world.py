"""The world that rules decide in: the stored facts, plus the events of the commit that is being made."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from math import inf
from typing import Any

import msgspec

from ledger.contract.errors import Refusal
from ledger.domain.model import DEADLINE, A, Aggregate, Event, Instant, Lookup, Place
from ledger.store.deadlines import PutOff
from ledger.store.facts import StoredFacts
from ledger.store.log import ABSENT, Log, Versioned
from ledger.store.records import Record, encode, time_in
from ledger.store.scan import stretch
from ledger.store.sql import Session
from ledger.store.views import Change, Changes, View

_BYTES_PER_WORK = 2000
_STREAMS_PER_WORK = 5
_SEARCHED_AT_ONCE, _SEARCHED_PER_WORK = 1000, 10
_PREFETCHED_BYTES = 1_000_000
_LARGE = 32_000
"""An aggregate of more bytes is loaded only when needed, and not kept: parsed, JSON can take 25 times its size."""
_encode = msgspec.json.Encoder().encode


class StoredWorld(StoredFacts):
    """It outlives its transactions as their cache. After one that failed, throw it away."""

    def __init__(self, log: Log, session: Session, position: int, now: Instant) -> None:
        super().__init__(log, session, position, now)
        self.actor: str | None = None
        self.cause: int | None = None
        """Of the events to come. When there is none, the next event starts a decision, and causes the rest of it."""
        self.trace: str | None = None
        self.by_service = True
        self.changes: list[Change[Any]] = []
        self.cascades: list[str] = []
        self.deadlines = self.index.deadlines
        self.work = 0
        self.most_work = inf
        self.bytes_recorded = 0
        self._bytes_mapped = log.mapper.bytes_mapped
        self._large: set[str] = set()

    def begin(self, actor: str | None = None, trace: str | None = None) -> None:
        """Starts a decision."""
        self.actor, self.cause, self.trace = actor, None, trace

    def fetch(self, streams: Iterable[str]) -> None:
        if self.work > self.most_work:
            raise Refusal("too_large", "This command reaches more than one command may read. Send less at a time.")
        streams, before, known = list(streams), self._bytes_read, len(self._young)
        super().fetch(streams)
        size = self._bytes_read - before
        self.work += size // _BYTES_PER_WORK + (len(self._young) - known) // _STREAMS_PER_WORK
        if size > _LARGE * len(streams):
            self._large.update(streams)

    def prefetch(self, streams: Iterable[str]) -> None:
        missing = {stream for stream in streams if stream not in self._young and stream not in self._old}
        sizes = self.log.sizes(self.session, missing)
        self._young.update({stream: ABSENT for stream, size in sizes.items() if not size})
        small = {stream: size for stream, size in sizes.items() if 0 < size <= _LARGE}
        totals = accumulate(small.values())
        self.fetch([stream for stream, total in zip(small, totals, strict=True) if total <= _PREFETCHED_BYTES])

    def aggregate(self, stream: str) -> Any:
        return self._versioned(stream)[1]

    def walk(self, lookup: Lookup[A], part: str, after: Place | None, limit: int) -> Iterator[tuple[Place, A]]:
        index, session, key = self.index, self.session, lookup.key(part)
        places = index.following(session, key, after, limit) if after else index.find(session, key, limit)
        self.prefetch([stream for _, stream in places])
        return ((place, self.aggregate(place[1])) for place in places)

    def size(self, lookup: Lookup[A], part: str) -> int:
        return self.index.size(self.session, lookup.key(part))

    def count(self, lookup: Lookup[A], part: str, ranks: tuple[float, float], limit: int) -> int:
        return self.index.count(self.session, lookup.key(part), ranks, limit)

    def history(self, upto: int, limit: int) -> Iterator[tuple[int, Instant, str]]:
        for position, stream, _, _, state in stretch(self.session, 0, upto, limit, backward=True):
            yield position, time_in(state), stream

    def search(self, after: int, upto: int, naming: str | None = None) -> tuple[list[tuple[int, Instant, str]], int]:
        saved = self.changes[0].record.position - 1 if self.changes else self.position
        rows = stretch(self.session, after, min(upto, saved), _SEARCHED_AT_ONCE)
        self.work += 1 + len(rows) // _SEARCHED_PER_WORK
        if not rows:
            unsaved = [record for record, _, _ in self.changes if after < record.position <= upto]
            rows = [(each.position, each.stream, 0, "", encode(each)) for each in unsaved]
        id = _encode(naming) if naming else b""
        return [(row[0], time_in(row[4]), row[1]) for row in rows if id in row[4]], rows[-1][0] if rows else upto

    def postpone(self, aggregate: Aggregate, until: Instant) -> None:
        for name, due in aggregate.entries():
            if name == DEADLINE:
                self.deadlines.put_off.append(PutOff(aggregate.stream(aggregate.id), due, until, self.now))

    def record(self, kind: type[A], id: str, event: Event) -> A:
        stream = f"{kind.KIND}/{id}"
        version, before = self._young.get(stream) or self._versioned(stream)
        record = Record(self.position + 1, self.now, self.actor, stream, version + 1, event, self.cause, self.trace)
        self.cause = self.cause or record.position
        after: Any = (before or kind(id)).evolve(event, record)
        self._apply(record, before, after)
        size = len(_encode(event))
        self.bytes_recorded += size
        self.work += 1 + size // _BYTES_PER_WORK
        if size > _LARGE:
            self._large.add(stream)
        return after  # type: ignore[no-any-return]

    def new_id(self, kind: type[A]) -> str:
        # The position first, so that new streams lie side by side in the log's index.
        id = f"{kind.KIND[0]}{self.position + 1}-{secrets.token_hex(6)}"
        self._young[kind.stream(id)] = ABSENT
        return id

    def new_secret(self) -> str:
        return secrets.token_urlsafe(32)

    def replay(self, records: Sequence[Record]) -> None:
        """Takes in the events that follow `position` and are already in the log."""
        self.fetch([record.stream for record in records if record.version > 1])
        for record in records:
            before = self._versioned(record.stream)[1] if record.version > 1 else None
            self._apply(record, before, record.mutate(before))
        self.now = max(self.now, records[-1].at)

    def remember(self, streams: Mapping[str, Versioned]) -> None:
        """Takes these as they stand at `position`, in place of what the log says."""
        self._young.update(streams)

    def _apply(self, record: Record, before: Aggregate | None, after: Aggregate) -> None:
        self.index.move(record.stream, before.entries() if before else (), after.entries())
        self._young[record.stream] = (record.version, after)
        self.position = record.position
        self.changes.append(Change(record, before, after))

    def mark(self) -> tuple[int, int]:
        """A point to undo to."""
        return self.position, len(self.deadlines.put_off)

    def undo(self, mark: tuple[int, int]) -> None:
        position, put_off = mark
        del self.deadlines.put_off[put_off:]
        while self.position > position:
            record, before, after = self.changes.pop()
            self.index.move(record.stream, after.entries(), before.entries() if before else ())
            self._young[record.stream] = (record.version - 1, before)
            self.position = record.position - 1

    def write_derived(self, views: Sequence[View]) -> Changes:
        """Writes all that follows from the changes so far, and ends them."""
        self.index.write(self.session)
        self.deadlines.write(self.session)
        self.index.counts.write(self.session)
        changes = self.take_changes()
        if changes.all:
            for view in views:
                view.fold(self.session, changes)
            self.log.keep_snapshots(self.session, changes.all)
        return changes

    def take_changes(self) -> Changes:
        changes, self.changes = Changes(self.changes), []
        self.index.end_transaction()
        while self._large:
            self._young.pop(self._large.pop(), None)
        mapped, self._bytes_mapped = self._bytes_mapped, self.log.mapper.bytes_mapped
        self._age(self._bytes_mapped - mapped)
        return changes
