"""`--acp`: any agent that speaks the Agent Client Protocol, with a process and a session for each room."""

import asyncio
import logging
import os
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from ledger.contract.usage import ModelCall, RecordUsage
from ledger.contract.values import MAX_LABEL
from ledger.hosts.acp import opencode
from ledger.hosts.acp.usage import UsageListener
from ledger.hosts.asking import ask
from ledger.hosts.causes import cause_of
from ledger.hosts.claude.transcript import written_out
from ledger.hosts.claude.usage import record_usage
from ledger.hosts.drivers import Driver
from ledger.hosts.drivers.programs import OutputCopier, cannot_start, end_program, start_program, words_of
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.grants import SessionGrants
from ledger.hosts.set_up.places import file_name
from ledger.hosts.turn_watch import LONGEST_REPLY

log = logging.getLogger(__name__)

_TIME_TO_START = 60.0
_TIME_TO_STOP = 3.0
_AT_WORK = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "plan")
"""The updates that only a turn produces."""
_DESCRIBES_A_CALL = {"name", "kind", "title", "raw_input", "locations", "content", "status"}
_TOOLS = {
    "execute": "Bash", "read": "Read", "edit": "Edit", "delete": "Delete", "move": "Move", "search": "Search",
    "fetch": "WebFetch", "switch_mode": "SwitchMode",
}  # fmt: skip
"""For each kind of call, the name that people and standing rules know from other hosts."""
_NOT_INPUT = ("name", "kind", "status")
_FAULTS = (acp.RequestError, ConnectionError, ValidationError)


def _in_words(error: Exception) -> str:
    if isinstance(error, acp.RequestError):
        return f"answered with error {error.code}: {error}"
    if isinstance(error, TimeoutError):
        return f"gave no answer in {_TIME_TO_START:.0f} seconds"
    return "ended" if isinstance(error, ConnectionError) else "does not speak ACP"


class _BoundedLines(asyncio.StreamReader):
    """Ends the stream at a line that passes its limit. The library would read on, and fill the memory."""

    def __init__(self, source: asyncio.StreamReader) -> None:
        super().__init__()
        self._source = source

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        try:
            return await self._source.readuntil(separator)
        except asyncio.LimitOverrunError:
            log.warning("The agent printed a line that is too long to be a message, so it is ended")
            return b""


class _Session:
    """One room's agent process, and the client that it talks to."""

    def __init__(
        self, context: GatekeeperContext, room: str, process: Process, words: list[str], records: bool
    ) -> None:
        self._words = words
        self._record_usage = records
        self._context, self._room, self.process = context, room, process
        self.id = ""
        assert process.stdout
        self._usage, self._has_usage, self._name = UsageListener(), False, ""
        listeners = [self._usage.hear] if records else []
        self._agent = acp.connect_to_agent(
            cast(acp.Client, self), process.stdin, _BoundedLines(process.stdout), observers=listeners
        )
        self._handle: DeliveryHandle | None = None
        self._calls: dict[str, dict[str, Any]] = {}
        self._grants = SessionGrants()
        self._asking: set[asyncio.Task[Any]] = set()
        self._aborted: str | None = None
        self._last_text = ""

    async def open(self) -> None:
        """Takes up the room's earlier session, if the agent can."""
        wanted = schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
        ours = schema.ClientCapabilities(session=wanted if self._record_usage else None)
        greeting = await self._agent.initialize(protocol_version=acp.PROTOCOL_VERSION, client_capabilities=ours)
        self._name = greeting.agent_info.name.lower() if greeting.agent_info else ""
        offered = greeting.agent_capabilities or schema.AgentCapabilities()
        setting: dict[str, Any] = {"cwd": str(Path.cwd()), "mcp_servers": []}
        if offered.mcp_capabilities and offered.mcp_capabilities.http:
            bearer = schema.HttpHeader(name="Authorization", value=f"Bearer {self._context.token}")
            url = f"{self._context.ledger.url}/mcp"
            setting["mcp_servers"] = [schema.HttpMcpServer(type="http", name="attention", url=url, headers=[bearer])]
        note = self._context.folder / f"acp-{file_name(self._room)}"
        earlier = note.read_text("utf-8") if note.exists() else ""
        try:
            if earlier and offered.session_capabilities and offered.session_capabilities.resume:
                await self._agent.resume_session(session_id=earlier, **setting)
                self.id = earlier
            elif earlier and offered.load_session:
                await self._agent.load_session(session_id=earlier, **setting)
                self.id = earlier
        except acp.RequestError as error:
            log.warning("Room %r gets a new session, since the agent %s", self._room, _in_words(error))
        if not self.id:
            self.id = (await self._agent.new_session(**setting)).session_id
            note.write_text(self.id, "utf-8")

    async def take_turn(self, handle: DeliveryHandle) -> None:
        began = time.time()
        self._handle, self._aborted, self._last_text = handle, None, ""
        self._has_usage = False
        self._usage.take()  # a loaded session replays its past
        text = schema.TextContentBlock(type="text", text=handle.prompt(self.id))
        handle.accepted(self.id)
        handle.watch.is_at_work = self._runs_a_command
        handle.begin_turn(str(Path.cwd()))
        turn = asyncio.create_task(self._agent.prompt(session_id=self.id, prompt=[text]))
        try:
            with handle.busy("The agent has the prompt, and has said nothing yet."):
                if await handle.until_stopped(turn):
                    await self._agent.cancel(session_id=self.id)
                    await asyncio.wait([turn], timeout=_TIME_TO_STOP)
                    await end_program(self.process)  # and with it whatever it left in the background
                    handle.stopped()
                    return
                answer = await turn
        finally:
            self._handle = None
            self._calls.clear()
            for task in (turn, *self._asking):
                task.cancel()
            if self._record_usage:
                await self._record_turn(handle, began)
        if self._aborted:
            handle.stopped(self._aborted)
        elif answer.stop_reason == "end_turn":
            handle.done(self._last_text)
        else:
            handle.failed(f"The agent stopped early: {answer.stop_reason}.")

    async def _runs_a_command(self) -> bool:
        unfinished = (call for call in self._calls.values() if call.get("status") not in ("completed", "failed"))
        return any(call.get("kind") == "execute" for call in unfinished)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if handle := self._handle:
            handle.watch.alive()
            if update.session_update in _AT_WORK:
                handle.consumed(f"The agent began its turn with {update.session_update}.")
            if update.session_update in ("tool_call", "tool_call_update"):
                self._describe(update)
            if update.session_update == "tool_call":
                self._last_text = ""
            elif update.session_update == "agent_message_chunk":
                self._last_text = (self._last_text + getattr(update.content, "text", ""))[-LONGEST_REPLY:]
            if update.session_update == "token_usage":
                self._record(handle, self._usage.take())

    def _record(self, handle: DeliveryHandle, calls: list[ModelCall]) -> None:
        for call in calls:
            self._has_usage = True
            handle.tell(RecordUsage(**dict(call) | {"delivery": handle.id, "session": self.id[:MAX_LABEL]}))

    async def _record_turn(self, handle: DeliveryHandle, began: float) -> None:
        """Behind claude-agent-acp is Claude Code, whose transcript has each call under the id that an import gives."""
        if "claude" in self._name and (await asyncio.to_thread(written_out, self.id, handle.id)) is not None:
            return await record_usage(self._context, self.id, handle)
        calls = self._usage.take()
        if self._name == "opencode":
            if exported := await opencode.calls_since(self._words, self._context, self.id, began):
                calls = exported
            else:
                log.warning("opencode's export failed, so only this turn's last call is counted")
        self._record(handle, calls)
        if not self._has_usage and handle.is_consumed:
            log.warning("The agent told of no usage in this turn, so reports and budgets miss it")
        return None

    def _describe(self, call: schema.ToolCallUpdate) -> dict[str, Any]:
        """A request may name a call by its id alone, and leave the rest to earlier updates."""
        known = self._calls.setdefault(call.tool_call_id, {})
        known |= call.model_dump(mode="json", include=_DESCRIBES_A_CALL, exclude_none=True)
        return known

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # Never the `always` kinds: an agent may keep those for good, and for more than the person was shown.
        wanted = await self._decide(self._describe(tool_call))
        chosen = next((option for option in options if option.kind == wanted), None)
        if chosen is None:
            if wanted:
                log.warning("The agent offered no %s option, so its request was cancelled", wanted)
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        selected = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=selected)

    async def _decide(self, call: dict[str, Any]) -> str | None:
        if self._handle:
            self._handle.consumed("The agent asked for a permission in its turn.")
        tool, raw = call.get("name") or _TOOLS.get(call.get("kind", ""), "Tool"), call.get("raw_input")
        input = raw if isinstance(raw, dict) and raw else {k: v for k, v in call.items() if k not in _NOT_INPUT}
        if call.get("title") and "title" not in input:
            input = input | {"title": call["title"]}
        if self._grants.cover(tool, input, cwd := str(Path.cwd())):
            return "allow_once"
        context = self._context
        asking = asyncio.create_task(
            ask(
                context.ledger,
                room=self._room,
                tool=tool,
                input=input,
                window=context.window,
                epoch=context.epoch,
                cwd=cwd,
                takes_note="never",
            )
        )
        self._asking.add(asking)
        asking.add_done_callback(self._asking.discard)
        answer = await asking
        if answer.outcome == "abort":
            self._aborted = answer.message
            await self._agent.cancel(session_id=self.id)
            return None
        if answer.allows and answer.updated_input not in (None, input):
            log.warning("ACP cannot change a tool's input, so an approval with a changed one counts as a denial")
            return "reject_once"
        if input:
            self._grants.remember(tool, input, cwd, answer)
        return "allow_once" if answer.allows else "reject_once"

    async def close(self) -> None:
        try:
            await end_program(self.process)
        finally:
            with suppress(OSError):
                await self._agent.close()


class AcpDriver(Driver):
    route = "acp"

    def __init__(self, command: str, *, record_usage: bool = False) -> None:
        self._words, self._record_usage = words_of(command), record_usage
        self._sessions: dict[str, _Session] = {}

    async def deliver(self, handle: DeliveryHandle) -> None:
        try:
            session = await self._session_for(handle.room)
        except (*_FAULTS, TimeoutError) as error:
            handle.refused(f"Before it had the prompt, the agent {_in_words(error)}.")
            await self._end(handle.room)
            return
        except OSError as error:
            handle.refused(cannot_start(self._words, error))
            await self._end(handle.room)
            return
        except asyncio.CancelledError:
            handle.refused("The gatekeeper stopped while the agent was starting.")
            raise
        try:
            await session.take_turn(handle)
        except _FAULTS as error:
            cause = cause_of(f"{error} {getattr(error, 'data', '')}")
            handle.failed(f"In mid-turn, the agent {_in_words(error)}.", cause, nothing_done=not handle.is_consumed)
            if not isinstance(error, acp.RequestError):
                await self._end(handle.room)
        except asyncio.CancelledError:
            handle.failed("The gatekeeper stopped, and ended the agent in mid-turn.")
            raise

    async def _session_for(self, room: str) -> _Session:
        if (session := self._sessions.get(room)) and session.process.returncode is None:
            return session
        await self._end(room)
        # In codex-acp's own default mode a model answers the requests, and its client is never asked.
        variables = {"ATTENTION_ROOM": room, "INITIAL_AGENT_MODE": os.environ.get("INITIAL_AGENT_MODE") or "read-only"}
        with OutputCopier(self.context).pipe as errors:
            process = await start_program(self._words, self.context, variables, PIPE, PIPE, errors)
        session = self._sessions[room] = _Session(self.context, room, process, self._words, self._record_usage)
        async with asyncio.timeout(_TIME_TO_START):
            await session.open()
        return session

    async def _end(self, room: str) -> None:
        if session := self._sessions.pop(room, None):
            await session.close()

    async def check(self, handle: DeliveryHandle) -> None:
        if handle.report == "accepted":
            handle.failed("The gatekeeper died in mid-turn, and the agent lost its connection.")

    async def live_sessions(self) -> Collection[str]:
        return {each.id for each in self._sessions.values() if each.id and each.process.returncode is None}

    async def stop(self) -> None:
        await asyncio.gather(*map(self._end, list(self._sessions)))
