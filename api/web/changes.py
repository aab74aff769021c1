"""A change to a text, line by line."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

# Past these, a comparison would be slow and a page of single lines heavy.
_MOST_COMPARED = 2000
_MOST_SINGLE = 600
_CONTEXT = 3

Change = Literal["same", "folded", "removed", "added"]


class Lines(NamedTuple):
    """Those that are `folded` are the same, and far from any change."""

    change: Change
    text: str


def _shared_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _runs(before: list[str], after: list[str]) -> Iterator[tuple[Change, list[str]]]:
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    yield "same", before[:head]
    if len(old) + len(new) > _MOST_COMPARED:
        yield "removed", old
        yield "added", new
    else:
        for verb, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            yield "same" if verb == "equal" else "removed", old[start:end]
            yield "added", [] if verb == "equal" else new[new_start:new_end]
    yield "same", before[len(before) - tail :]


def changes(old: str, new: str) -> Iterator[Lines]:
    for change, lines in _runs(old.split("\n") if old else [], new.split("\n") if new or not old else []):
        if change == "same" and len(lines) > 4 * _CONTEXT:
            yield from (Lines(change, line) for line in lines[:_CONTEXT])
            yield Lines("folded", "\n".join(lines[_CONTEXT:-_CONTEXT]))
            yield from (Lines(change, line) for line in lines[-_CONTEXT:])
        else:
            yield from (Lines(change, line) for line in (["\n".join(lines)] if len(lines) > _MOST_SINGLE else lines))
