"""What an ACP agent says that it has used: in `token_usage` updates, or in the result of its prompt."""

import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
from acp.connection import StreamDirection, StreamEvent

from ledger.contract.usage import ModelCall
from ledger.contract.values import MAX_LABEL
from ledger.hosts.transcripts.calls import Tokens


class _Used(msgspec.Struct, rename="camel"):
    input_tokens: Tokens
    output_tokens: Tokens
    total_tokens: Tokens | None = None
    thought_tokens: Tokens | None = None
    cached_read_tokens: Tokens | None = None
    cached_write_tokens: Tokens | None = None


class _Option(msgspec.Struct, rename="camel"):
    id: str = ""
    category: str | None = None
    current_value: Any = None


class _Models(msgspec.Struct, rename="camel"):
    current_model_id: str | None = None


class _Said(msgspec.Struct, rename="camel"):
    session_update: str | None = None
    stop_reason: str | None = None
    usage: _Used | None = None
    model: str | None = None
    models: _Models | None = None
    config_options: list[_Option] | None = None


class UsageListener:
    """It reads the messages as they came, since the library drops the usage from a prompt's result."""

    def __init__(self) -> None:
        self._model = "unknown"
        self._calls: list[ModelCall] = []
        self._had_updates = False

    def hear(self, event: StreamEvent) -> None:
        if event.direction is not StreamDirection.INCOMING:
            return
        with suppress(msgspec.ValidationError, KeyError, TypeError):
            said = msgspec.convert(event.message.get("result") or event.message["params"]["update"], _Said)
            chosen = [each.current_value for each in said.config_options or () if "model" in (each.category, each.id)]
            self._model = str(next(iter(chosen), None) or (said.models and said.models.current_model_id) or self._model)
            is_update = said.session_update == "token_usage"
            if said.usage and (is_update or (said.stop_reason and not self._had_updates)):
                self._had_updates |= is_update
                self._add(said.usage, said.model or self._model, is_update)

    def _add(self, used: _Used, model: str, is_update: bool) -> None:
        input, output = used.input_tokens, used.output_tokens
        read, written = used.cached_read_tokens or 0, used.cached_write_tokens or 0
        # Agents differ on whether input includes the cache and output the thoughts. Their total tells.
        if is_update or used.total_tokens == input + output:
            input = max(input - read - written, 0)
        elif used.total_tokens != input + output + read + written:
            output += used.thought_tokens or 0
        counts: dict[str, Any] = {"input": input, "output": output, "cache_read": read, "cache_write_5m": written}
        if any(counts.values()):
            self._calls.append(
                ModelCall(id=f"acp:{uuid.uuid4()}", model=model[:MAX_LABEL], at=datetime.now(UTC), **counts)
            )

    def take(self) -> list[ModelCall]:
        """The calls that have not been taken yet."""
        calls, self._calls = self._calls, []
        return calls
