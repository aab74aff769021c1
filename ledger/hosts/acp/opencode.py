"""opencode's calls, from its own export of a session. Over ACP it tells only of each turn's last one."""

import asyncio
import tempfile
from asyncio.subprocess import DEVNULL
from contextlib import suppress

import msgspec

from ledger.contract.usage import ModelCall
from ledger.contract.values import MAX_LABEL, as_time
from ledger.hosts.drivers.programs import end_program, start_program
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.transcripts.calls import Tokens

_TIME_TO_EXPORT = 60.0


class _Cache(msgspec.Struct):
    read: Tokens = 0
    write: Tokens = 0


class _Tokens(msgspec.Struct):
    input: Tokens
    output: Tokens
    reasoning: Tokens = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Time(msgspec.Struct):
    created: float


class _Info(msgspec.Struct):
    id: str
    time: _Time
    tokens: _Tokens | None = None
    model: str = msgspec.field(default="unknown", name="modelID")


class _Message(msgspec.Struct):
    info: _Info


class _Session(msgspec.Struct):
    messages: list[_Message]


async def calls_since(words: list[str], context: GatekeeperContext, session: str, since: float) -> list[ModelCall]:
    """`words` start its ACP server. Empty if they cannot be turned into an export, or that fails."""
    with suppress(OSError, ValueError, TimeoutError, msgspec.DecodeError), tempfile.TemporaryFile() as output:
        process = await start_program(
            [*words[: words.index("acp")], "export", session], context, {}, DEVNULL, output, DEVNULL
        )
        try:
            await asyncio.wait_for(process.wait(), _TIME_TO_EXPORT)
        finally:
            await end_program(process)
        output.seek(0)
        return [
            ModelCall(
                id=f"opencode:{info.id}",
                model=info.model[:MAX_LABEL],
                at=as_time(info.time.created / 1000),
                input=used.input,
                output=used.output + used.reasoning,
                cache_read=used.cache.read,
                cache_write_5m=used.cache.write,
            )
            for info in (each.info for each in msgspec.json.decode(output.read(), type=_Session).messages)
            if (used := info.tokens) and (used.input or used.output) and info.time.created / 1000 >= since
        ]
    return []
