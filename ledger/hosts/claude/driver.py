"""A conversation for each room, kept across restarts, in the permission mode that the agent's owner has set."""

import asyncio
import json
import logging
import os
import time
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import cast, get_args

from claude_agent_sdk import ClaudeAgentOptions, SettingSource

from ledger.client import Refusal, reads
from ledger.contract.agents import PermissionMode
from ledger.hosts.claude.confinement import Confinement
from ledger.hosts.claude.conversation import SERVER, Conversation
from ledger.hosts.claude.hooks.main import SWITCHED_OFF
from ledger.hosts.claude.hooks.options import BadHook
from ledger.hosts.claude.sandbox import why_no_sandbox
from ledger.hosts.claude.transcript import Progress, progress_of, transcript_of
from ledger.hosts.claude.usage import record_usage
from ledger.hosts.drivers import CannotWatch, Driver
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.set_up.places import file_name

log = logging.getLogger(__name__)

_LOOK_EVERY = 1.0
_CLOSED_WHEN_IDLE_FOR = 3600.0
_QUIET_MEANS_DEAD = 30.0
_LONGEST_MESSAGE = 64 * 1024 * 1024


class ClaudeDriver(Driver):
    route = "claude"

    def __init__(self, model: str | None, settings: Sequence[str], *, sandboxed: bool) -> None:
        if not set(settings) <= set(get_args(SettingSource)):
            raise CannotWatch("--claude-settings takes user, project or local.")
        if sandboxed and (cause := why_no_sandbox()):
            raise CannotWatch(cause)
        self._sandboxed = sandboxed
        self._model, self._settings, self._cwd = model, cast("list[SettingSource]", list(settings)), Path.cwd()
        self._conversations: dict[str, Conversation] = {}
        self._mode: PermissionMode = "default"

    async def start(self, context: GatekeeperContext) -> None:
        await super().start(context)
        self._confinement()
        self._following = asyncio.create_task(self._follow_policy())

    def _session_of(self, room: str) -> str:
        """Claude Code keeps conversations by working folder, so another folder gets another one."""
        file = self.context.folder / f"{file_name(str(self._cwd), room)}.conversation"
        try:
            return str(uuid.UUID(file.read_text().strip()))
        except (FileNotFoundError, ValueError):
            file.write_text(session := str(uuid.uuid4()))
            return session

    def _confinement(self) -> Confinement:
        try:
            return Confinement.read(self._cwd, self.context.ledger.url, self._settings, sandboxed=self._sandboxed)
        except (BadHook, OSError) as error:
            raise CannotWatch(f"Cannot read the deny rules in Claude Code's settings. {error}") from None

    def _options(self, room: str, confinement: Confinement) -> ClaudeAgentOptions:
        # A variable of its own for the tools, since the settings of `attention init` empty ATTENTION_TOKEN.
        ours = {SWITCHED_OFF: "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "ATTENTION_MCP_TOKEN": self.context.token}
        # The SDK passes on this process's whole environment, so what is withheld has to be set to nothing.
        wanted = dict.fromkeys(os.environ, "") | self.context.environment(ATTENTION_ROOM=room, **ours)
        env = dict(wanted.items() - os.environ.items())
        # Claude Code fills in the variable, which keeps the token off its command line.
        headers = {"Authorization": "Bearer ${ATTENTION_MCP_TOKEN}"}
        return ClaudeAgentOptions(
            cwd=self._cwd,
            env=env,
            model=self._model,
            system_prompt={"type": "preset", "preset": "claude_code"},
            setting_sources=self._settings,
            permission_mode="default",
            verbatim_prompts=True,
            mcp_servers={SERVER: {"type": "http", "url": f"{self.context.ledger.url}/mcp", "headers": headers}},
            strict_mcp_config=not self._settings,
            tools=confinement.tools,
            settings=json.dumps({"permissions": confinement.permissions | {"allow": [f"mcp__{SERVER}"]}}),
            sandbox=confinement.sandbox,
            max_buffer_size=_LONGEST_MESSAGE,
        )

    async def _conversation(self, room: str) -> Conversation:
        confinement = await asyncio.to_thread(self._confinement)
        if (running := self._conversations.get(room)) and running.confinement != confinement:
            await running.close()  # it takes its rules only as it starts
        if room not in self._conversations or not self._conversations[room].is_alive:
            session = self._session_of(room)
            options = self._options(room, confinement)
            self._conversations[room] = Conversation(
                self.context, room, session, options, confinement, lambda: record_usage(self.context, session, None)
            )
        return self._conversations[room]

    async def deliver(self, handle: DeliveryHandle) -> None:
        try:
            conversation = await self._conversation(handle.room)
            await self._read_mode()
            # For each turn, since approving a plan leaves plan mode.
            ready = await conversation.set_mode(self._mode) and await conversation.has_tools()
        except CannotWatch as error:
            handle.refused(str(error))
            return
        except asyncio.CancelledError:
            handle.refused("The gatekeeper stopped before it sent this.")
            raise
        if not ready:
            handle.refused(f"Cannot start Claude Code: {conversation.cause_of_end}")
            await conversation.close()
            return
        await conversation.take_turn(handle)
        await record_usage(self.context, conversation.session, handle)

    async def check(self, handle: DeliveryHandle) -> None:
        """A Claude Code that outlived its gatekeeper may still be ending the turn, so it is given time."""
        session, began = handle.host_session or self._session_of(handle.room), handle.delivery.at.timestamp()
        progress: Progress = "unanswered"
        while True:
            written = began
            if transcript := transcript_of(session):
                written = max(began, transcript.stat().st_mtime)
                progress = await asyncio.to_thread(progress_of, transcript, handle.id)
            if progress in ("begun", "done"):
                handle.consumed("The transcript has the model's reply to its uuid.")
            if progress in ("done", "failed") or time.time() - written > min(
                _QUIET_MEANS_DEAD, self.context.consume_within
            ):
                break
            await asyncio.sleep(_LOOK_EVERY)
        if progress == "done":
            handle.done()
        elif handle.is_consumed or progress == "failed":
            handle.failed(
                "The gatekeeper restarted, and the transcript does not show that this turn came to a good end."
            )
        else:
            handle.not_yet("The gatekeeper restarted, and the transcript has no reply to it.")
        await record_usage(self.context, session, handle)

    async def _read_mode(self) -> None:
        mode = (await self.context.ledger.read(reads.agent(self.context.agent))).policy.permission_mode
        if mode != self._mode:
            log.info("The permission mode is now %s", mode)
            self._mode = mode
            await asyncio.gather(*(self._change_mode(each) for each in self._alive()))

    async def _change_mode(self, conversation: Conversation) -> None:
        if not await conversation.set_mode(self._mode):
            await conversation.close()  # rather than let it go on in a mode that its owner has taken back

    async def _follow_policy(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            for room, conversation in list(self._conversations.items()):
                if conversation.idle_for > _CLOSED_WHEN_IDLE_FOR:
                    del self._conversations[room]
                    await self._close(conversation)
            try:
                if self._alive():
                    await self._read_mode()
            except Refusal as refusal:
                log.warning("Cannot read the permission mode: %s", refusal.detail)

    def _alive(self) -> list[Conversation]:
        return [each for each in self._conversations.values() if each.is_alive]

    async def live_sessions(self) -> Collection[str]:
        return [each.session for each in self._alive()]

    async def stop(self) -> None:
        self._following.cancel()
        await asyncio.gather(*map(self._close, self._conversations.values()))

    async def _close(self, conversation: Conversation) -> None:
        await conversation.close()
        await record_usage(self.context, conversation.session, None)
