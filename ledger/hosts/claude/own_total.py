"""What Claude Code's own total holds beyond a conversation's rows: compaction, side calls, and the end of a stream.

It states the total in a `cost-state` row as it exits. A resumed conversation counts on from there, and so does a fork.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from operator import add, le, sub

from msgspec import Struct, field
from msgspec.structs import replace

from ledger.hosts.transcripts.calls import Call, Tokens, digest

Counts = tuple[int, ...]
_NONE: Counts = (0,) * 6
_variant = re.compile(r"\[.*\]$")
_date = re.compile(r"-\d{8}$")


class ModelTotal(Struct, gc=False, rename="camel"):
    input_tokens: Tokens = 0
    output_tokens: Tokens = 0
    cache_read_input_tokens: Tokens = 0
    cache_creation_input_tokens: Tokens = 0
    for_an_hour: Tokens = field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Tokens = 0

    def counts(self) -> Counts:
        cached = self.cache_read_input_tokens, self.cache_creation_input_tokens, self.for_an_hour
        return self.input_tokens, self.output_tokens, *cached, self.web_search_requests


class Statement(Struct, gc=False):
    """`began` is in milliseconds, and the same in a fork. `at` is the time of the row before, `until` of the next."""

    began: float
    models: dict[str, ModelTotal]
    at: datetime | None
    until: datetime | None = None

    def leads_to(self, later: "Statement") -> bool:
        pairs = ((total, later.models.get(model, ModelTotal())) for model, total in self.models.items())
        return self.began == later.began and all(all(map(le, one.counts(), other.counts())) for one, other in pairs)


class Account:
    """One file's calls and statements. `copied_until` is the time of the last row that it has from another."""

    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        self.statements: list[Statement] = []
        self.latest: datetime | None = None
        self.copied_until = 0.0
        self._first: datetime | None = None

    def reached(self, at: datetime, is_copy: bool) -> None:
        self.latest, self._first = max(self.latest or at, at), self._first or at
        if is_copy:
            self.copied_until = at.timestamp()
        if self.statements and self.statements[-1].until is None:
            self.statements[-1].until = at

    def add(self, call: Call) -> None:
        if known := self.calls.get(call.id):
            known.absorb(call)
        else:
            self.calls[call.id] = replace(call)
        if self._first and call.at < self._first:
            self.copied_until = max(self.copied_until, call.at.timestamp())

    def counted(self) -> list[Call]:
        replaced = {id for call in self.calls.values() for id in call.replaces}
        return [call for id, call in self.calls.items() if id not in replaced]


class NoStartingPoint(Exception):
    """A fork's total includes its parent's, and the parent's file is gone."""


def _plain(model: str) -> str:
    return _date.sub("", _variant.sub("", model.lower()))


def _sums(parts: Iterable[tuple[str, Counts]]) -> dict[str, Counts]:
    sums: dict[str, Counts] = {}
    for model, counts in parts:
        sums[model] = tuple(map(add, sums.get(model, _NONE), counts))
    return sums


def _counts(call: Call) -> Counts:
    written = call.cache_write_5m + call.cache_write_1h
    return call.input, call.output, call.cache_read, written, call.cache_write_1h, call.web_searches


def _beyond(stated: Statement, before: Statement | None, calls: Sequence[Call], like: Call) -> Iterator[Call]:
    earlier = [(model, total.counts()) for model, total in before.models.items()] if before else []
    known = _sums((_plain(model), counts) for model, counts in [*earlier, *((c.model, _counts(c)) for c in calls)])
    totals = _sums((_plain(model), total.counts()) for model, total in stated.models.items())
    # A gateway may answer under another name than was asked for, so no model gets more than all of them lack.
    left = tuple(max(0, sum(t[n] for t in totals.values()) - sum(k[n] for k in known.values())) for n in range(6))
    for plain, name in {_plain(model): _variant.sub("", model) for model in stated.models}.items():
        part = tuple(
            max(0, min(pair)) for pair in zip(map(sub, totals[plain], known.get(plain, _NONE)), left, strict=True)
        )
        left = tuple(map(sub, left, part))
        input, output, read, written, for_an_hour, searches = part
        if input or output or read or written or searches:
            id, for_an_hour = f"total_{digest(f'{stated.began} {totals} {plain}')}", min(for_an_hour, written)
            counts = input, output, read, written - for_an_hour, for_an_hour, searches
            call = Call(id, name or "unknown", stated.at or like.at, like.session, False, *counts)
            call.speed = next((each.speed for each in reversed(calls) if _plain(each.model) == plain), None)
            call.project, call.unitemized = like.project, True
            yield call


def _forked_at(
    first: Statement, calls: Sequence[Call], relatives: Collection[Account]
) -> tuple[Statement, set[str]] | None:
    """The relative's statement that this conversation counted on from, and the calls that are not its own."""
    theirs = {id for relative in relatives for id in relative.calls}
    began = min((call.at for call in calls if call.id not in theirs), default=first.at)
    earlier = [
        (each.at, number, each, relative)
        for number, (relative, each) in enumerate((one, each) for one in relatives for each in one.statements)
        if each.at and began and each.at <= began and each.leads_to(first) and each.models != first.models
    ]
    if not earlier:
        return None
    at, _, statement, _ = max(earlier)
    return statement, {call.id for call in calls if call.at <= at}


def unitemized(
    own: Account, subagents: Iterable[Account], relatives: Collection[Account], like: Call
) -> Iterator[Call]:
    """A sum for each model and each run of the program. `like` gives their session and project.

    Raises `NoStartingPoint` at the end, if one run had to be left out.
    """
    whole = Account()
    for account in (own, *subagents):
        for call in account.calls.values():
            whole.add(call)
    calls, before, is_whole = sorted(whole.counted(), key=lambda call: call.at), None, True
    for stated in own.statements:
        run = [call for call in calls if stated.until is None or call.at < stated.until]
        calls, run = calls[len(run) :], [call for call in run if call.at.timestamp() * 1000 >= stated.began]
        if not (before and before.leads_to(stated)):
            before, inherited = _forked_at(stated, run, relatives) or (None, set[str]())
            run = [call for call in run if call.id not in inherited]
        if before is None and own.copied_until * 1000 >= stated.began:
            is_whole = False
        else:
            yield from _beyond(stated, before, run, like)
        before = stated
    if not is_whole:
        raise NoStartingPoint
