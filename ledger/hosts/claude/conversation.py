"""One room's conversation, in a Claude Code process of its own."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    Message,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    TaskStartedMessage,
    ToolPermissionContext,
)

from ledger.client import reads
from ledger.contract.agents import PermissionMode
from ledger.contract.values import MAX_LABEL
from ledger.hosts.asking import ask
from ledger.hosts.claude.confinement import Confinement
from ledger.hosts.claude.decisions import approval_note, approved_input, kind_of, note_output
from ledger.hosts.claude.progress import TurnProgress
from ledger.hosts.claude.transcript import transcript_of
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.grants import SessionGrants

log = logging.getLogger(__name__)

SERVER = "attention"
_TIME_TO_CONNECT = 30.0
_TIME_TO_GO_ON = 120.0
_NETWORK_GRANT = "For all commands of this session, on any port / 适用于本会话的所有命令和任意端口"


class Conversation:
    """`on_own_turn` follows each turn that no delivery began, such as one for a background task that has finished."""

    def __init__(
        self,
        context: GatekeeperContext,
        room: str,
        session: str,
        options: ClaudeAgentOptions,
        confinement: Confinement,
        on_own_turn: Callable[[], Awaitable[None]],
    ) -> None:
        self.session, self.cause_of_end = session, "it was closed"
        self._context, self._room, self._on_own_turn = context, room, on_own_turn
        self.confinement = confinement
        self._mode: PermissionMode = "default"
        which: dict[str, Any] = {"resume" if transcript_of(session) else "session_id": session}
        after = [HookMatcher(hooks=[self._pass_on_note])]
        options = replace(options, hooks={"PostToolUse": after, "PostToolUseFailure": after}, **which)
        self._client = ClaudeSDKClient(replace(options, can_use_tool=self._ask, stderr=self._log))
        self._grants = SessionGrants()
        self._subagent_types: dict[str, str] = {}
        self._notes: dict[str | None, str] = {}
        self._cwd = str(options.cwd)
        self._connected, self._heard = asyncio.Event(), asyncio.Event()
        self._turn: TurnProgress | None = None
        self._asking, self._heard_at = 0, time.monotonic()
        self._running = asyncio.create_task(self._run())

    @property
    def is_alive(self) -> bool:
        return not self._running.done()

    @property
    def idle_for(self) -> float:
        return 0 if self._turn or self._asking else time.monotonic() - self._heard_at

    async def _run(self) -> None:
        try:
            async with self._client:
                self._connected.set()
                async for message in self._client.receive_messages():
                    await self._hear(message)
            self.cause_of_end = "it exited"
        except Exception as error:
            log.warning("Claude Code ended in room %r: %s", self._room, error)
            self.cause_of_end = str(error).partition("\n")[0] or type(error).__name__

    def _log(self, line: str) -> None:
        log.info("Claude Code in room %r: %s", self._room, line)

    async def _unless_it_ends(self, work: Awaitable[object]) -> bool:
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._running], return_when=asyncio.FIRST_COMPLETED)
            if failed := task.done() and task.exception():
                self.cause_of_end = str(failed)
            return task.done() and not failed
        finally:
            task.cancel()

    async def set_mode(self, mode: PermissionMode) -> bool:
        """Whether it is ready, and in that mode."""
        self._heard_at, self._mode = time.monotonic(), mode
        # Claude Code's own `dontAsk` would also deny the harmless calls that its rules leave to `_ask`.
        host_mode = "default" if mode == "dontAsk" else mode
        connected = await self._unless_it_ends(self._connected.wait())
        return connected and await self._unless_it_ends(self._client.set_permission_mode(host_mode))

    async def has_tools(self) -> bool:
        """Without the ledger's tools it cannot answer, and its turn would end as done all the same."""
        return await self._unless_it_ends(self._connect_tools())

    async def _connect_tools(self) -> None:
        give_up, has_retried = time.monotonic() + _TIME_TO_CONNECT, False
        while True:
            servers = (await self._client.get_mcp_status())["mcpServers"]
            ours = next((server for server in servers if server["name"] == SERVER), None)
            if ours and ours["status"] == "connected":
                return
            if ours and ours["status"] == "pending" and time.monotonic() < give_up:
                await asyncio.sleep(0.05)
            elif ours and ours["status"] == "failed" and not has_retried:
                has_retried = True  # the ledger may have restarted since the last turn
                with suppress(Exception):  # the SDK raises nothing narrower; the next status has the cause
                    await self._client.reconnect_mcp_server(SERVER)
            else:
                cause = (ours.get("error") or ours["status"]) if ours else "its settings forbid that server"
                raise ConnectionError(f"the ledger's tools did not connect ({cause}).")

    async def take_turn(self, handle: DeliveryHandle) -> None:
        async def prompt() -> AsyncIterator[dict[str, Any]]:
            message = {"role": "user", "content": handle.prompt(self.session)}
            yield {"type": "user", "uuid": handle.id, "message": message, "parent_tool_use_id": None}

        turn = self._turn = TurnProgress(handle)
        ending = asyncio.create_task(self._unless_it_ends(self._await_end(turn)))
        try:
            await self._client.query(prompt(), self.session)
            handle.accepted(self.session)
            handle.begin_turn(self._cwd)
            if await handle.until_stopped(ending):
                await self._interrupt()
                await self.close()  # which ends its subagents and background tasks too
                handle.stopped()
            elif not ending.result():
                handle.failed(f"Claude Code ended in mid-turn: {self.cause_of_end}")
        except asyncio.CancelledError:
            handle.failed("The gatekeeper stopped, and ended Claude Code in mid-turn.")
            await self._interrupt()
            raise
        finally:
            ending.cancel()
            self._turn = None

    async def _interrupt(self) -> None:
        await asyncio.wait([asyncio.create_task(self._unless_it_ends(self._client.interrupt()))], timeout=2)

    async def _await_end(self, turn: TurnProgress) -> None:
        while turn.handle.turn is None:
            self._heard.clear()
            # A subagent's end usually starts another reply, but not when it was killed.
            only_waits = turn.result is not None and not turn.has_subagents
            try:
                await asyncio.wait_for(self._heard.wait(), _TIME_TO_GO_ON if only_waits else None)
            except TimeoutError:
                turn.finish()

    async def _hear(self, message: Message) -> None:
        self._heard_at = time.monotonic()
        if isinstance(message, TaskStartedMessage) and (kind := message.data.get("subagent_type")):
            self._subagent_types[message.task_id] = str(kind)[:MAX_LABEL]
        if self._turn:
            self._turn.hear(message)
            self._heard.set()
        if isinstance(message, ResultMessage) and not (self._turn and self._turn.is_ours(message)):
            await self._on_own_turn()

    async def _held_card(self) -> str | None:
        cards = await self._context.ledger.read(
            reads.cards(agent=self._context.agent, room=self._room, state="working")
        )
        held = [card.id for card in cards.items if card.holder == self.session and not card.mirrored]
        return held[0] if len(held) == 1 else None

    async def _ask(
        self, tool: str, input: dict[str, Any], call: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        if harmless := self.confinement.unasked(tool, input, self.session):
            return PermissionResultAllow(updated_input=harmless)
        if self.confinement.may_be_granted(tool, input) and self._grants.cover(tool, input, self._cwd):
            return PermissionResultAllow(updated_input=input)
        if self._mode == "dontAsk":
            return PermissionResultDeny(message="This needs an approval, and the owner has set the mode dontAsk.")
        # The sandbox asks this for a running command. It remembers the answer, and no hook follows to carry a note.
        context, is_for_network = self._context, tool == "SandboxNetworkAccess"
        self._asking += 1
        try:
            answer = await ask(
                context.ledger,
                room=self._room,
                tool=tool,
                input=input | {"lasts": _NETWORK_GRANT} if is_for_network else input,
                kind=kind_of(tool),
                cwd=self._cwd,
                card=await self._held_card(),
                window=context.window,
                epoch=context.epoch,
                subagent=self._subagent_types.get(call.agent_id, call.agent_id) if call.agent_id else None,
                takes_note="never" if is_for_network else "always",
            )
        finally:
            self._asking -= 1
            self._heard_at = time.monotonic()
        if answer.outcome == "abort" and self._turn:
            self._turn.aborted = "A person stopped the turn."
        if not answer.allows:
            return PermissionResultDeny(message=answer.message, interrupt=answer.outcome == "abort")
        if kind_of(tool) == "tool":
            self._grants.remember(tool, input, self._cwd, answer)
        if note := approval_note(tool, answer):
            self._notes[call.tool_use_id] = note
        return PermissionResultAllow(updated_input=approved_input(tool, input, answer))

    async def _pass_on_note(self, event: Any, tool_use_id: str | None, _: object) -> Any:
        note = self._notes.pop(tool_use_id, None)
        return note_output(event["hook_event_name"], note) if note else {}

    async def close(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])
