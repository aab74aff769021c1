"""The facts of one read. It asks how large things are before it loads them, so its memory has a bound."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from typing import Any

from ledger.store.facts import StoredFacts

_BYTES_KEPT = 4 * 1024 * 1024


class OverAllowance(Exception):
    """What was asked for is more than `ReadFacts.allowance` has left."""


class ReadFacts(StoredFacts):
    """For the log's head only."""

    _bytes_left: int | None = None

    @contextmanager
    def allowance(self, size: int) -> Iterator[None]:
        """Within it, loading more than so many stored bytes raises OverAllowance."""
        self._bytes_left = size
        try:
            yield
        except OverAllowance:
            self._forget()  # or the next try would have them for free
            raise
        finally:
            self._bytes_left = None

    def _forget(self) -> None:
        self._young, self._young_bytes = {}, 0

    def fetch(self, streams: Iterable[str]) -> None:
        if self._young_bytes > _BYTES_KEPT:
            self._forget()
        before = self._young_bytes
        super().fetch(streams)
        if self._bytes_left is not None:
            self._bytes_left -= self._young_bytes - before
            if self._bytes_left < 0:
                raise OverAllowance

    def _existing(self, streams: Sequence[str]) -> Sequence[Any]:
        if len({stream for stream in streams if stream not in self._young}) > 1:
            sizes = self.log.sizes(self.session, set(streams))
            if self._bytes_left is not None and sum(sizes.values()) > self._bytes_left:
                raise OverAllowance
            if sum(sizes.values()) > _BYTES_KEPT:
                return _LoadedInParts(super()._existing, [(each, sizes[each]) for each in streams if sizes[each]])
        return super()._existing(streams)


class _LoadedInParts(Sequence[Any]):
    """Aggregates that are too large to hold together. Each is loaded when it is reached."""

    def __init__(self, load: Callable[[Sequence[str]], Sequence[Any]], sizes: list[tuple[str, int]]) -> None:
        self._load, self._sizes = load, sizes

    def __len__(self) -> int:
        return len(self._sizes)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return _LoadedInParts(self._load, self._sizes[place])
        return self._load([self._sizes[place][0]])[0]

    def __iter__(self) -> Iterator[Any]:
        ends = zip(self._sizes, accumulate(size for _, size in self._sizes), strict=True)
        for _, part in groupby(ends, lambda each: each[1] // _BYTES_KEPT):
            yield from self._load([stream for (stream, _), _ in part])
