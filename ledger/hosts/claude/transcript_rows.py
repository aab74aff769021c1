"""Claude Code's rows. Only the fields that counting needs are decoded."""

from collections.abc import Iterator
from datetime import datetime
from typing import Protocol

from msgspec import Raw, Struct
from msgspec.structs import replace

from ledger.hosts.transcripts.calls import Call, Label, Time, Tokens, call_id, checked_time, speed_of

_MADE_UP = "<synthetic>"
"""The model of the messages that Claude Code writes itself, such as errors."""


class _CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Tokens | None = None
    ephemeral_1h_input_tokens: Tokens | None = None


class _ServerTools(Struct, gc=False):
    web_search_requests: Tokens | None = None


class _Usage(Struct, gc=False):
    """A message's usage, or one of its iterations, which alone have a type and a model."""

    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_creation: _CacheWrites | None = None
    server_tool_use: _ServerTools | None = None
    speed: Label | None = None
    iterations: "list[_Usage] | None" = None
    type: str | None = None
    model: Label | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: Label | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    content: Raw = Raw()


class _Nested(Struct, gc=False):
    type: str | None = None
    timestamp: Time | None = None
    uuid: str | None = None
    message: Message | str | None = None


class Progress(Struct, gc=False):
    """What a subagent did, as its parent's transcript repeats it."""

    message: _Nested | str | None = None


def _call(id: str, model: str | None, at: datetime, session: str | None, partial: bool, usage: _Usage) -> Call:
    write_5m, write_1h = usage.cache_creation_input_tokens or 0, 0
    if split := usage.cache_creation:
        write_1h = split.ephemeral_1h_input_tokens or 0
        write_5m = max(split.ephemeral_5m_input_tokens or 0, write_5m - write_1h)
    fresh, output, read = usage.input_tokens or 0, usage.output_tokens or 0, usage.cache_read_input_tokens or 0
    call = Call(call_id(id), model or "unknown", at, session, partial, fresh, output, read, write_5m, write_1h)
    call.web_searches = (usage.server_tool_use and usage.server_tool_use.web_search_requests) or 0
    call.speed = speed_of(usage.speed)
    return call


def _billed_apart(steps: list[_Usage], model: str | None) -> Iterator[tuple[str, str | None, _Usage]]:
    """The iterations that a message's own usage leaves out. An attempt declined before any output is free."""
    last = max((number for number, step in enumerate(steps) if step.type == "fallback_message"), default=0)
    kinds = {
        "advisor": [step for step in steps if step.type == "advisor_message"],
        "compaction": [step for step in steps if step.type == "compaction"],
        "attempt": [s for s in steps[:last] if s.type in ("message", "fallback_message") and s.output_tokens],
    }
    for kind, found in kinds.items():
        for number, step in enumerate(found, 1):
            yield f"{kind}:{number}", step.model or (model if kind == "compaction" else None), step


class ReusedIds(Protocol):
    def is_reused(self, id: str) -> bool: ...
    def note_reused(self, id: str) -> None: ...


def _prompt(call: Call) -> tuple[int, int, int]:
    return call.input, call.cache_read, call.cache_write_5m + call.cache_write_1h


def _by_its_prompt(call: Call) -> Call:
    return replace(call, id=call_id(f"{call.id}:{_prompt(call)}"), replaces=(call.id,))


class Conversation(Struct, gc=False):
    """What the rows so far have said. It is saved with a file's bookmark."""

    last: Call | None = None
    prompted_since: bool = False

    def calls_of(
        self, message: Message, at: datetime | None, session: str | None, row_id: str | None, ids: ReusedIds
    ) -> Iterator[Call]:
        """An assistant message's call, and those that were billed beside it."""
        usage = message.usage
        if usage is None or message.model == _MADE_UP:
            return
        at = checked_time(at)
        id = message.id or row_id or f"{session}:{at.timestamp()}"
        call, last = _call(id, message.model, at, session, message.stop_reason is None, usage), self.last
        has_prompt, is_reused = any(_prompt(call)), ids.is_reused(call.id)
        # Some gateways give every reply one id. Another prompt, after a user's row, is another call.
        if last and last.id == call.id and self.prompted_since and has_prompt and _prompt(last) != _prompt(call):
            if not is_reused:
                ids.note_reused(call.id)
                yield _by_its_prompt(last)
            is_reused = True
        if has_prompt:
            self.last, self.prompted_since = replace(call), False
        if is_reused:
            if not (has_prompt or call.output):
                return
            call = _by_its_prompt(call)
            id = call.id
        yield call
        for name, model, step in _billed_apart(usage.iterations, message.model) if usage.iterations else ():
            yield _call(f"{id}:{name}", model, at, session, False, step)

    def nested_calls(
        self, progress: Progress, at: datetime | None, session: str | None, ids: ReusedIds
    ) -> Iterator[Call]:
        nested = progress.message
        if isinstance(nested, _Nested) and nested.type == "assistant" and isinstance(nested.message, Message):
            yield from self.calls_of(nested.message, nested.timestamp or at, session, nested.uuid, ids)
