"""Codex's rows. A request that has a `token_usage_record` is named by that, and any other by its family and counters.

A fork repeats the leading counters of the session that it came from. Both are in one family, so the calls that they
share get the same ids, whichever files are there.
"""

from datetime import datetime
from typing import Any, NamedTuple, Protocol

from msgspec import Raw, Struct
from msgspec.structs import replace

from ledger.hosts.transcripts.calls import Call, Label, Tokens, checked_time, digest, speed_of


class _Counters(Struct, gc=False):
    """`input_tokens` includes cache reads and writes, and `output_tokens` includes reasoning."""

    input_tokens: Tokens = 0
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0
    output_tokens: Tokens = 0

    def __str__(self) -> str:
        return f"{self.input_tokens},{self.cached_input_tokens},{self.output_tokens}"


class _Info(Struct, gc=False):
    total_token_usage: _Counters | None = None
    last_token_usage: _Counters | None = None


class _Settings(Struct, gc=False):
    service_tier: Label | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | int | None = None
    forked_from_id: str | None = None
    source: Any = None
    cwd: str | None = None
    model: Label | None = None
    model_provider: Label | None = None
    thread_settings: _Settings | None = None
    info: _Info | None = None
    response_id: str | None = None
    usage: _Counters | None = None
    role: str | None = None
    content: Raw = Raw()


class Family(NamedTuple):
    """Ledgers of format 1 hold ids made from `by_forks`, which follows `forked_from_id` alone."""

    name: str
    by_forks: str


class Families(Protocol):
    def family_of(self, session: "Session", opening: str, from_zero: bool) -> Family:
        """`opening` is the counters of the session's first call."""

    def record_of(self, counted: str) -> str | None:
        """The id of the record that a call has, given the id that its counters make."""

    def note_record(self, counted: str, record: str) -> None: ...


def _spawner(source: Any) -> str | None:
    for key in ("subagent", "thread_spawn", "parent_thread_id"):
        source = source.get(key) if isinstance(source, dict) else None
    return source if isinstance(source, str) else None


def _id(name: str) -> str:
    return f"codex_{digest(name)}"


class Session(Struct, gc=False):
    """What the rows so far have said. It is saved with a file's bookmark."""

    id: str | None = None
    forked_from: str | None = None
    parent: str | None = None
    family: Family | None = None
    model: str | None = None
    speed: str | None = None
    provider: str | None = None
    totals: str = "0,0,0"
    record: tuple[str, Call] | None = None
    """The last record and its counters, until a `token_count` tells of the same request."""

    def read(self, kind: str, payload: Payload, at: datetime | None, families: Families) -> Call | None:
        if kind == "session_meta" and self.id is None and payload.id:  # a fork copies its parent's after its own
            self.id, self.forked_from = str(payload.id)[:200], payload.forked_from_id
            self.parent = payload.forked_from_id or _spawner(payload.source)
            self.provider = None if payload.model_provider in ("", "openai") else payload.model_provider
        elif kind == "turn_context":
            self.model = payload.model or self.model
        elif payload.thread_settings:
            self.speed = speed_of(payload.thread_settings.service_tier)
        elif kind == "token_usage_record" and payload.usage and payload.response_id:
            call = self._call(_id(f"{payload.response_id} {payload.usage}"), payload.usage, checked_time(at))
            call.model = payload.model or call.model
            self.record = str(payload.usage), replace(call)
            return call
        elif payload.type == "token_count" and payload.info:
            return self._counted(payload.info, at, families)
        return None

    def _call(self, id: str, used: _Counters, at: datetime) -> Call:
        read = min(used.cached_input_tokens, used.input_tokens)
        written = min(used.cache_write_input_tokens, used.input_tokens - read)
        counts = used.input_tokens - read - written, used.output_tokens, read, written
        return Call(id, self.model or "unknown", at, self.id, False, *counts, speed=self.speed, provider=self.provider)

    def _counted(self, info: _Info, at: datetime | None, families: Families) -> Call | None:
        last, totals = info.last_token_usage, str(info.total_token_usage)
        if last is None or info.total_token_usage is None or totals == self.totals:
            return None
        at = checked_time(at)
        self.totals, record, self.record = totals, self.record, None
        if not (last.input_tokens or last.output_tokens):
            return None
        counters, written = f"{totals} {last}", last.cache_write_input_tokens
        if self.family is None:
            alone = Family(at.isoformat(), at.isoformat())
            self.family = families.family_of(self, counters, totals == str(last)) if self.id else alone
        # Format 1 counted cache writes as input, and a merge could not lower that, so such a call has a new id.
        counted = _id(f"{self.family.name} {counters}{f' {written}' if written else ''}")
        if record and record[0] == str(last):
            call = replace(record[1])
            families.note_record(counted, call.id)
        else:
            call = self._call((self.parent and families.record_of(counted)) or counted, last, at)
        call.replaces = tuple(sorted({counted, _id(f"{self.family.by_forks} {counters}")} - {call.id}))
        return call
