"""The world that rules decide in: the stored facts, plus the events of the commit that is being made."""

import secrets
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ledger.domain.model import A, Aggregate, Event, Instant
from ledger.store.facts import StoredFacts
from ledger.store.log import ABSENT, SNAPSHOT_EVERY, Log, evolved
from ledger.store.records import Record
from ledger.store.sql import Session
from ledger.store.views import Change, Changes, View


class StoredWorld(StoredFacts):
    """It outlives its transactions as their cache. After one that failed, throw it away."""

    def __init__(self, log: Log, session: Session, position: int, now: Instant) -> None:
        super().__init__(log, session, position, now)
        self.actor: str | None = None
        self.changes: list[Change[Any]] = []
        self._bytes_mapped = log.mapper.bytes_mapped

    def record(self, kind: type[A], id: str, event: Event) -> A:
        stream = f"{kind.KIND}/{id}"
        version, before = self._young.get(stream) or self._versioned(stream)
        record = Record(self.position + 1, self.now, self.actor, stream, version + 1, event)
        after: Any = (before or kind(id)).evolve(event, record)
        self._apply(record, before, after)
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
            self._apply(record, before, evolved(before, record))
        self.now = max(self.now, records[-1].at)

    def _apply(self, record: Record, before: Aggregate | None, after: Aggregate) -> None:
        self.index.move(record.stream, before.entries() if before else (), after.entries())
        self._young[record.stream] = (record.version, after)
        self.position = record.position
        self.changes.append(Change(record, before, after))

    def undo_after(self, position: int) -> None:
        while self.position > position:
            record, before, after = self.changes.pop()
            self.index.move(record.stream, after.entries(), before.entries() if before else ())
            self._young[record.stream] = (record.version - 1, before)
            self.position = record.position - 1

    def write_derived(self, views: Sequence[View]) -> Changes:
        """Writes all that follows from the changes so far, and ends them."""
        self.index.write(self.session)
        changes = self.take_changes()
        if changes.all:
            for view in views:
                view.fold(self.session, changes)
            due = [change for change in changes.all if change.record.version % SNAPSHOT_EVERY == 0]
            self.log.keep_snapshots([replace(record, event=after) for record, _, after in due])
        return changes

    def take_changes(self) -> Changes:
        changes, self.changes = Changes(self.changes), []
        self.index.end_transaction()
        mapped, self._bytes_mapped = self._bytes_mapped, self.log.mapper.bytes_mapped
        self._age(self._bytes_mapped - mapped)
        return changes
