"""Codex's rows. They give running totals and no ids, so a call is named by its family and its counters.

A fork repeats the leading counters of the session that it came from. Both are in one family, so the calls that they
share get the same ids, whichever files are there.
"""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from ledger.hosts.transcripts.calls import Call, Label, Tokens, checked_time, digest


class _Counters(Struct, gc=False):
    """`input_tokens` includes the cached ones, and `output_tokens` includes reasoning."""

    input_tokens: Tokens = 0
    cached_input_tokens: Tokens = 0
    output_tokens: Tokens = 0

    def __str__(self) -> str:
        return f"{self.input_tokens},{self.cached_input_tokens},{self.output_tokens}"


class _Info(Struct, gc=False):
    total_token_usage: _Counters | None = None
    last_token_usage: _Counters | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | int | None = None
    forked_from_id: str | None = None
    model: Label | None = None
    info: _Info | None = None


class Families(Protocol):
    def family_of(self, session: str, parent: str | None, opening: str) -> str:
        """`opening` is the counters of the session's first call."""


class Session(Struct, gc=False):
    """What the rows so far have said. It is saved with a file's bookmark."""

    id: str | None = None
    parent: str | None = None
    family: str | None = None
    model: str | None = None
    totals: str = "0,0,0"

    def read(self, kind: str, payload: Payload, at: datetime | None, families: Families) -> Call | None:
        if kind == "session_meta" and self.id is None and payload.id:  # a fork copies its parent's after its own
            self.id, self.parent = str(payload.id)[:200], payload.forked_from_id
        elif kind == "turn_context":
            self.model = payload.model or self.model
        elif payload.type == "token_count" and payload.info:
            return self._counted(payload.info, at, families)
        return None

    def _counted(self, info: _Info, at: datetime | None, families: Families) -> Call | None:
        last, totals = info.last_token_usage, str(info.total_token_usage)
        if last is None or info.total_token_usage is None or totals == self.totals:
            return None
        at = checked_time(at)
        self.totals = totals
        if not (last.input_tokens or last.output_tokens):
            return None
        counters = f"{totals} {last}"
        if self.family is None:
            self.family = families.family_of(self.id, self.parent, counters) if self.id else at.isoformat()
        cached = min(last.cached_input_tokens, last.input_tokens)
        id = f"codex_{digest(f'{self.family} {counters}')}"
        return Call(
            id, self.model or "unknown", at, self.id, False, last.input_tokens - cached, last.output_tokens, cached
        )
