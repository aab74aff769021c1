"""The one rule by which two sightings of a model call become one. An importer and the ledger both use it."""

from typing import Protocol


class Counts(Protocol):
    @property
    def input(self) -> int: ...
    @property
    def output(self) -> int: ...
    @property
    def cache_read(self) -> int: ...
    @property
    def cache_write_5m(self) -> int: ...
    @property
    def cache_write_1h(self) -> int: ...
    @property
    def web_searches(self) -> int: ...


def prompt_size(call: Counts) -> int:
    return call.input + call.cache_read + call.cache_write_5m + call.cache_write_1h


def merged_counts(known: Counts, again: Counts) -> tuple[int, int, int, int, int, int]:
    """Each keeps its largest value, but a sighting that does not split its cache writes calls them all 5-minute."""
    for_an_hour, written = max(known.cache_write_1h, again.cache_write_1h), again.cache_write_5m + again.cache_write_1h
    # Format 1 can hold both the whole and its 1-hour part.
    if not (again.cache_write_1h == for_an_hour and known.cache_write_5m == written):
        written = max(written, known.cache_write_5m + known.cache_write_1h)
    return (
        max(known.input, again.input),
        max(known.output, again.output),
        max(known.cache_read, again.cache_read),
        written - for_an_hour,
        for_an_hour,
        max(known.web_searches, again.web_searches),
    )
