"""Claude Code's rows. Only the fields that counting needs are decoded, so no text is ever held."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from ledger.hosts.transcripts.calls import Call, Label, Time, Tokens, call_id, checked_time

_MADE_UP = "<synthetic>"
"""The model of the messages that Claude Code writes itself, such as errors."""


class _CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Tokens | None = None
    ephemeral_1h_input_tokens: Tokens | None = None


class _Usage(Struct, gc=False):
    """A message's usage, or one of its iterations, which alone have a type and a model."""

    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_creation: _CacheWrites | None = None
    iterations: "list[_Usage] | None" = None
    type: str | None = None
    model: Label | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: Label | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None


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
    return Call(call_id(id), model or "unknown", at, session, partial, fresh, output, read, write_5m, write_1h)


def calls_of(message: Message, at: datetime | None, session: str | None, row_id: str | None) -> Iterator[Call]:
    """An assistant message's call, and those of the advisors that it consulted."""
    usage = message.usage
    if usage is None or message.model == _MADE_UP:
        return
    at = checked_time(at)
    id = message.id or row_id or f"{session}:{at.timestamp()}"
    yield _call(id, message.model, at, session, message.stop_reason is None, usage)
    if usage.iterations:
        advisors = (each for each in usage.iterations if each.type == "advisor_message")
        for number, advisor in enumerate(advisors, 1):
            yield _call(f"{id}:advisor:{number}", advisor.model, at, session, False, advisor)


def nested_calls(progress: Progress, at: datetime | None, session: str | None) -> Iterator[Call]:
    nested = progress.message
    if isinstance(nested, _Nested) and nested.type == "assistant" and isinstance(nested.message, Message):
        yield from calls_of(nested.message, nested.timestamp or at, session, nested.uuid)
