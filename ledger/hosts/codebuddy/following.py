"""Following a prompt that the gateway accepted: is its marker in the conversation, and has that turn ended?"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ledger.contract.usage import RecordCalls
from ledger.contract.values import MAX_BATCH
from ledger.hosts.causes import cause_of
from ledger.hosts.codebuddy.gateway import Gateway, GatewayError, Job
from ledger.hosts.codebuddy.usage import calls_of
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.gatekeeper.handle import DeliveryHandle

log = logging.getLogger(__name__)

LIVE = "codebuddy live reply"
_FIRST_PAUSE, _PAUSE_IN_TURN, _LONGEST_PAUSE = 0.1, 1.0, 5.0
_IDLE_MEANS_ENDED = 10.0


@dataclass
class _Turn:
    id: str
    began: float


def _text_of(update: dict[str, Any]) -> str:
    return str((update.get("content") or {}).get("text", ""))


class Follower:
    def __init__(self, context: GatekeeperContext, gateway: Gateway, handle: DeliveryHandle, conversation: str) -> None:
        self._context, self._gateway, self._handle, self._conversation = context, gateway, handle, conversation
        self._turn: _Turn | None = None
        self._said, self._said_at = "", 0.0
        self._updates_seen = 0

    async def follow(self) -> None:
        """Goes on after the delivery is blocked, since a late consumption clears that."""
        pause, last_answer = _FIRST_PAUSE, time.monotonic()
        while True:
            try:
                if await self._look():
                    break
                last_answer = time.monotonic()
            except GatewayError as error:
                self._not_yet(str(error), busy=False)
                if self._turn and time.monotonic() - last_answer > self._context.consume_within:
                    self._handle.failed(f"The turn's end is unknown. {error}")
                    break
            if self._turn is None and await self._handle.is_resolved():
                break
            await asyncio.sleep(pause)
            pause = min(pause * 1.2, _PAUSE_IN_TURN if self._turn else _LONGEST_PAUSE, self._context.consume_within / 4)

    async def _look(self) -> bool:
        """Whether the turn is over."""
        self._turn = self._turn or await self._find_marker()
        if self._handle.route == LIVE:
            busy = await self._gateway.desktop_is_busy()
            if self._turn is None:
                self._not_yet("The marker is not in the desktop's conversation.", busy=busy)
            elif not busy:  # the desktop does not tell how a turn ended, and offers no way to stop one
                self._handle.done(await self._last_text())
            return self._handle.turn is not None
        job = await self._gateway.job_of(self._conversation)
        if self._turn is None:
            worker = "running" if job and job.alive else "not running"
            self._not_yet(
                f"The marker is not in the conversation. Its worker is {worker}.", busy=bool(job and job.busy)
            )
            return False
        if job and self._handle.watch.stop_requested.is_set():
            await self._gateway.stop(job.id)
            self._handle.stopped()
            return True
        return await self._has_ended(job, self._turn)

    def _has_marker(self, update: dict[str, Any]) -> bool:
        return update.get("sessionUpdate") == "user_message_chunk" and self._handle.marker in _text_of(update)

    async def _has_moved(self) -> bool:
        with suppress(GatewayError):
            updates = await self._gateway.updates(self._conversation)
            seen, self._updates_seen = self._updates_seen, len(updates)
            return len(updates) != seen or any(
                each.get("status") in ("pending", "in_progress") for each in updates[-1:]
            )
        return False

    async def _last_text(self) -> str:
        pieces: list[str] = []
        for update in reversed(await self._gateway.updates(self._conversation)):
            if self._has_marker(update) or update.get("sessionUpdate") in ("tool_call", "tool_call_update"):
                break
            if update.get("sessionUpdate") == "agent_message_chunk":
                pieces.append(_text_of(update))
        return "".join(reversed(pieces))

    async def _find_marker(self) -> _Turn | None:
        for chunk in await self._gateway.updates(self._conversation):
            if self._has_marker(chunk):
                # Only a process that was killed in mid-send has not said this already.
                self._handle.accepted(self._conversation)
                self._handle.consumed(f"Its marker is in a user message of conversation {self._conversation}.")
                self._handle.watch.is_at_work = self._has_moved
                self._handle.begin_turn()
                facts = chunk.get("_meta") or {}
                began = datetime.fromisoformat(facts["timestamp"]).timestamp() if "timestamp" in facts else 0.0
                # A message that is being recorded can show before it has its turn's id.
                return _Turn(facts.get("codebuddy.ai/conversationRequestId", ""), began)
        return None

    async def _has_ended(self, job: Job | None, turn: _Turn) -> bool:
        # A job shows its last turn's state for a moment after it has taken in the next prompt.
        idle_since = (job.idle_since or 0) / 1000 if job and not job.busy else 0
        if job and idle_since > turn.began and job.state == "failed":
            cause = cause_of(f"{job.detail} {(await self._last_text())[-500:]}")
            self._handle.failed(f"CodeBuddy's turn failed. The log of its job {job.id} has the cause.", cause)
        elif job and idle_since > turn.began and job.state in ("done", "blocked"):
            self._handle.done(await self._last_text())
        elif job is None or not job.alive:
            self._handle.failed("CodeBuddy's worker ended in mid-turn.")
        elif idle_since > turn.began and time.time() - idle_since > _IDLE_MEANS_ENDED:
            self._handle.done(await self._last_text())
        return self._handle.turn is not None

    def _not_yet(self, evidence: str, *, busy: bool) -> None:
        now = time.monotonic()
        if evidence != self._said or (busy and now - self._said_at > self._context.consume_within / 5):
            self._handle.not_yet(evidence, busy=busy)
            self._said, self._said_at = evidence, now

    async def record_usage(self) -> None:
        try:
            turn = self._turn if self._turn is None or self._turn.id else await self._find_marker()
            if turn and turn.id:
                holder = self._context.holder(self._handle.room)
                calls = await asyncio.to_thread(calls_of, self._conversation, turn.id, self._handle.id, holder)
                for start in range(0, len(calls), MAX_BATCH):
                    self._handle.tell(RecordCalls(calls=calls[start : start + MAX_BATCH]))
        except (OSError, ValueError, GatewayError) as error:
            log.warning("Delivery %s: its usage is not recorded: %s", self._handle.id, error)
