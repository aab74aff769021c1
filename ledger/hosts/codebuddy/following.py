"""Following a prompt that the gateway accepted: is its marker in the conversation, and has that turn ended?"""

import asyncio
import logging
import time
from dataclasses import dataclass
from datetime import datetime

from ledger.contract.usage import RecordCalls
from ledger.contract.values import MAX_BATCH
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


class Follower:
    def __init__(self, context: GatekeeperContext, gateway: Gateway, handle: DeliveryHandle, conversation: str) -> None:
        self._context, self._gateway, self._handle, self._conversation = context, gateway, handle, conversation
        self._turn: _Turn | None = None
        self._said, self._said_at = "", 0.0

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
            # The desktop does not tell how a turn ended.
            return self._turn is not None and not busy
        job = await self._gateway.job_of(self._conversation)
        if self._turn is None:
            worker = "running" if job and job.alive else "not running"
            self._not_yet(
                f"The marker is not in the conversation. Its worker is {worker}.", busy=bool(job and job.busy)
            )
            return False
        return self._has_ended(job, self._turn)

    async def _find_marker(self) -> _Turn | None:
        for chunk in await self._gateway.user_chunks(self._conversation):
            if self._handle.marker in (chunk.get("content") or {}).get("text", ""):
                # Only a process that was killed in mid-send has not said this already.
                self._handle.accepted(self._conversation)
                self._handle.consumed(f"Its marker is in a user message of conversation {self._conversation}.")
                facts = chunk.get("_meta") or {}
                began = datetime.fromisoformat(facts["timestamp"]).timestamp() if "timestamp" in facts else 0.0
                # A message that is being recorded can show before it has its turn's id.
                return _Turn(facts.get("codebuddy.ai/conversationRequestId", ""), began)
        return None

    def _has_ended(self, job: Job | None, turn: _Turn) -> bool:
        # A job shows its last turn's state for a moment after it has taken in the next prompt.
        idle_since = (job.idle_since or 0) / 1000 if job and not job.busy else 0
        if job and idle_since > turn.began and job.state == "failed":
            self._handle.failed(f"CodeBuddy's turn failed. The log of its job {job.id} has the cause.")
        elif job and idle_since > turn.began and job.state in ("done", "blocked"):
            self._handle.done()
        elif job is None or not job.alive:
            self._handle.failed("CodeBuddy's worker ended in mid-turn.")
        elif idle_since > turn.began and time.time() - idle_since > _IDLE_MEANS_ENDED:
            self._handle.done()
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
