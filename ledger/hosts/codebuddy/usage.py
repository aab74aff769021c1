"""A turn's model calls. The gateway gives only running totals, so they are read from the conversation's own file."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from ledger.contract.usage import ModelCall
from ledger.contract.values import MAX_LABEL, as_time
from ledger.hosts.transcripts.calls import call_id


class _Counts(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Message(msgspec.Struct):
    usage: _Counts


class _Call(msgspec.Struct, rename="camel"):
    conversation_request_id: str
    message_id: str
    model: str


class _Line(msgspec.Struct, rename="camel"):
    timestamp: float
    provider_data: _Call
    message: _Message


def config_folder() -> Path:
    return Path(os.environ.get("CODEBUDDY_CONFIG_DIR") or Path.home() / ".codebuddy")


def _lines(conversation: str, turn: str) -> Iterator[_Line]:
    for path in config_folder().glob(f"projects/*/{glob.escape(conversation)}.jsonl"):
        with path.open("rb") as file:
            for line in file:
                if turn.encode() in line:
                    with suppress(msgspec.DecodeError):
                        yield msgspec.json.decode(line, type=_Line)


def calls_of(conversation: str, turn: str, delivery: str, holder: str) -> list[ModelCall]:
    """Each has CodeBuddy's own id for the call, so reading a turn again counts nothing twice."""
    calls = []
    for line in _lines(conversation, turn):
        call, counts = line.provider_data, line.message.usage
        if call.conversation_request_id == turn:
            cached = counts.cache_read_input_tokens + counts.cache_creation_input_tokens
            calls.append(
                ModelCall(
                    id=call_id(f"codebuddy:{call.message_id}"),
                    model=call.model,
                    at=as_time(line.timestamp / 1000),
                    delivery=delivery,
                    session=holder[:MAX_LABEL],
                    # Unlike Claude Code's, its input count includes what was cached.
                    input=max(counts.input_tokens - cached, 0),
                    output=counts.output_tokens,
                    cache_read=counts.cache_read_input_tokens,
                    cache_write_5m=counts.cache_creation_input_tokens,
                )
            )
    return calls
