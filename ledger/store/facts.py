"""The domain's facts, read from the log and the index."""

from collections.abc import Iterable, Sequence
from typing import Any

from ledger.domain.model import A, Count, Instant, Lookup, Tally
from ledger.store.index import Index
from ledger.store.log import Log, Versioned
from ledger.store.sql import Session

_GENERATION_BYTES = 24_000_000
_BYTES_PER_AGGREGATE = 900


class StoredFacts:
    """Aggregates are as they stood at `position`. The index is always today's, so `find` is right only at the head."""

    def __init__(self, log: Log, session: Session, position: int, now: Instant) -> None:
        self.log, self.session, self.position, self.now = log, session, position, now
        self.index = Index()
        # Two generations: what was not used during a whole one is dropped.
        self._young: dict[str, Versioned] = {}
        self._old: dict[str, Versioned] = {}
        self._young_bytes = self._bytes_read = 0

    def fetch(self, streams: Iterable[str]) -> None:
        """Brings streams into memory, in one query."""
        young, old = self._young, self._old
        missing = []
        for stream in streams:
            if stream not in young:
                if stream in old:
                    young[stream] = old.pop(stream)
                else:
                    missing.append(stream)
        if missing:
            loaded = self.log.load(self.session, missing, self.position)
            young.update(loaded.found)
            self._young_bytes += loaded.bytes_in_memory
            self._bytes_read += loaded.bytes_read

    def _versioned(self, stream: str) -> Versioned:
        if stream not in self._young:
            self.fetch([stream])
        return self._young[stream]

    def _age(self, bytes_added: int) -> None:
        """Only between transactions, since what is not yet written exists nowhere else."""
        self._young_bytes += bytes_added
        if self._young_bytes + len(self._young) * _BYTES_PER_AGGREGATE > _GENERATION_BYTES:
            self._old, self._young, self._young_bytes = self._young, {}, 0

    def _existing(self, streams: Sequence[str]) -> Sequence[Any]:
        self.fetch(streams)
        return [found for stream in streams if (found := self._young[stream][1]) is not None]

    def get(self, kind: type[A], id: str) -> A | None:
        stream = f"{kind.KIND}/{id}"
        found: Any = (self._young.get(stream) or self._versioned(stream))[1]
        return found  # type: ignore[no-any-return]

    def get_all(self, kind: type[A], ids: Iterable[str]) -> Sequence[A]:
        return self._existing([kind.stream(id) for id in ids])

    def find(self, lookup: Lookup[A], part: str, limit: int | None = None) -> Sequence[A]:
        return self._existing([stream for _, stream in self.index.find(self.session, lookup.key(part), limit)])

    def lowest(self, lookup: Lookup[A], part: str) -> float | None:
        first = self.index.find(self.session, lookup.key(part), 1)
        return first[0][0] if first else None

    def branches(self, lookup: Lookup[A], part: str) -> list[str]:
        return self.index.branches(self.session, lookup.key(part))

    def tally(self, lookup: Lookup[A], part: str, above: float) -> Tally:
        return self.index.tally(self.session, lookup.key(part), above)

    def last_number(self, count: Count, part: str) -> int:
        return self.index.counts.last(self.session, count.key(part))
