"""One host session as its follower knows it: which turn is open, and what each piece of news means for that."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from ledger.client import AsyncClient, Client, Refusal, local, reads
from ledger.contract.base import Command
from ledger.contract.turns import EndSession, ReportTurn, StartTurn
from ledger.contract.values import MAX_LABEL, as_time
from ledger.contract.wakes import CheckConsumption, FinishTurn, TurnOutcome
from ledger.hosts.causes import cause_of
from ledger.hosts.claude.hooks.host import Host, Status
from ledger.hosts.claude.hooks.news import HALTED, News
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import Options
from ledger.hosts.claude.hooks.runner import PATIENCE
from ledger.hosts.claude.hooks.spending import Spending, send_usage
from ledger.hosts.claude.transcript import WRITE_DELAY, last_failure
from ledger.hosts.gatekeeper.marker import marker
from ledger.hosts.turn_watch import TurnWatch, branch_of

log = logging.getLogger(__name__)

_LEASE = 180.0
_IDLE_MEANS_ENDED = 1.0
"""Claude Code is idle for a moment between a subagent's end and its own reply to that."""
_PROMPT_IS_NEWS_AFTER = 6.0
_TIME_TO_END_COMMANDS = 3.0
_TIME_TO_EXIT = 3.0
"""Claude Code states its own total only as it exits, which is after its last hook."""
_ON_SCREEN = ("permission_prompt", "elicitation_dialog", "elicitation_url_dialog")


class _Turn(msgspec.Struct):
    """One turn of the host. `parts` are the ledger's turns by room, since each of those serves one room."""

    prompt_id: str
    began_at: float
    heard_at: float
    was_typed: bool = False
    unexplained: bool = False
    """Whether it heard what was neither typed nor delivered, as when an earlier turn's background task begins it."""
    parts: dict[str, str] = {}
    deliveries: list[str] = []
    unjoined: list[str] = []
    prompt: str | None = None
    last_text: str | None = None
    """Set once only subagents are still at work."""


class _State(msgspec.Struct):
    title: str | None = None
    turn: _Turn | None = None
    watched: str | None = None
    spending: Spending = Spending()


class Session:
    """Any step may be cut short by an outage and then repeated, so each is safe to repeat."""

    def __init__(self, options: Options, box: Newsbox, notes: Path, id: str, host: Host) -> None:
        self._options, self._box, self._notes, self._id, self._host = options, box, notes, id[:MAX_LABEL] or None, host
        self._state = _State()
        with suppress(OSError, msgspec.DecodeError):
            self._state = msgspec.json.decode(box.state.read_bytes(), type=_State)
        self.has_ended = False
        self._watches: dict[str, tuple[TurnWatch, asyncio.Task[None]]] = {}
        self._stopping_since: float | None = None
        self._last_activity = 0.0
        self._recording: asyncio.Task[None] | None = None

    @property
    def is_in_a_turn(self) -> bool:
        return self._state.turn is not None

    @asynccontextmanager
    async def at(self, ledger: AsyncClient, location: local.Location) -> AsyncIterator[None]:
        self._ledger, self._location = ledger, location
        self._may_send_typed_text = self._options.send_text or local.is_local(location.url)
        try:
            yield
        finally:
            self._end_watches()

    async def _send(self, command: Command[Any]) -> bool:
        try:
            await self._ledger.send(command)
        except Refusal as refusal:
            if refusal.status in (401, 429, 503):
                raise
            log.warning("The ledger refused %s: %s", command.NAME, refusal.detail)
            return False
        return True

    def _save(self) -> None:
        self._box.put(self._box.state, msgspec.json.encode(self._state).decode())

    async def hear(self, news: News) -> None:
        state = self._state
        state.spending = state.spending._replace(transcript=news.transcript or state.spending.transcript)
        self.has_ended = False
        match news.name:
            case "UserPromptSubmit":
                await self._prompted(news)
            case "PostToolUse" | "PostToolUseFailure":
                await self._take_in(await self._present(news, news.deliveries), news)
            case "Elicitation":
                (await self._present(news)).prompt = news.text
            case "Notification" if news.kind in _ON_SCREEN and state.turn:
                state.turn.prompt = state.turn.prompt or news.text
            case "Notification" if news.kind == "idle_prompt" and state.watched:
                await self._send(ReportTurn(turn=state.watched, unwatched=True))
                state.watched = None
            case "ElicitationResult" if state.turn:
                state.turn.prompt = None
            case "Stop" | "StopFailure":
                await self._stopped(await self._present(news), news)
            case "Interrupt":
                self._record_usage(state.turn.deliveries if state.turn else [])
                await self._finish("stopped")
            case "SessionEnd":
                serves = state.turn is not None and bool(state.turn.deliveries)
                return await self.end("The session ended in mid-turn." if serves else None)
            case name if name == HALTED and self._host.status() is None:
                await self._finish("stopped")
        if state.turn:
            state.turn.heard_at = news.at
            if len(state.turn.parts) > 1 or state.turn.unjoined or state.turn.unexplained:
                self._box.put(self._box.mixed, "")
        return self._save()

    async def _prompted(self, news: News) -> None:
        if turn := self._state.turn:
            # What is typed or rung in mid-turn has that turn's id. Any other id follows an Esc.
            same = news.prompt_id == turn.prompt_id and (news.prompt_id or news.kind != "typed")
            if not (same or news.kind == "task" or turn.last_text is not None):
                await self._finish("stopped")
        if news.kind == "typed":
            self._state.title = self._state.title or news.text
        turn = await self._present(news, news.deliveries)
        turn.prompt_id, turn.prompt, turn.last_text = news.prompt_id, None, None
        turn.was_typed |= news.kind == "typed"
        await self._take_in(turn, news)

    async def _present(self, news: News, deliveries: list[str] | None = None) -> _Turn:
        """The open turn. One that begins for deliveries gets its parts as it takes them in."""
        if self._state.turn is None:
            turn = _Turn(news.prompt_id, news.hook_began_at, news.at, was_typed=not deliveries)
            turn.unexplained = not deliveries and news.kind != "typed"
            if not deliveries and self._options.room:
                await self._start_part(turn, news, self._options.room)
            self._state.turn = turn
            self._state.spending = Spending(self._state.spending.transcript, news.cwd, turn.began_at)
        return self._state.turn

    async def _start_part(self, turn: _Turn, news: News, room: str, delivery: str | None = None) -> bool:
        if self._options.delivery:
            return False
        id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self._box.folder.name} {news.at} {room}"))
        start = StartTurn(
            id=id,
            room=room,
            session=None if turn.parts else self._id,
            title=self._state.title if self._may_send_typed_text else None,
            folder=news.cwd or None,
            branch=await asyncio.to_thread(branch_of, news.cwd) if news.cwd else None,
            delivery=delivery,
            lease=_LEASE if self._host.claude_pid else None,
        )
        if started := await self._send(start):
            turn.parts[room] = id
            self._box.put(self._box.turn, next(iter(turn.parts.values())))
        return started

    async def _take_in(self, turn: _Turn, news: News) -> None:
        evidence = f"Its marker was in {news.name} of host session {self._id}."
        for id in (each for each in news.deliveries if each not in turn.deliveries):
            if not await self._send(CheckConsumption(delivery=id, consumed=True, evidence=evidence)):
                turn.unexplained = True
                continue
            delivery = await self._ledger.read(reads.delivery(id))
            if delivery.turn:  # an old prompt, quoted
                continue
            if part := turn.parts.get(delivery.room):
                joined = await self._send(ReportTurn(turn=part, delivery=id))
            else:
                joined = await self._start_part(turn, news, delivery.room, id)
            turn.deliveries.append(id)
            turn.unjoined += [] if joined else [id]

    async def _stopped(self, turn: _Turn, news: News) -> None:
        text = news.text if self._may_send_typed_text or not turn.was_typed else ""
        self._record_usage(turn.deliveries)
        if news.name == "StopFailure":
            failure: dict[str, Any] = {"detail": f"Claude Code's turn failed: {text[:2000] or news.kind}"}
            if cause := cause_of(news.text, news.kind):
                failure |= {"cause": cause, **await self._what_the_transcript_adds(turn)}
            await self._finish("failed", **failure)
        elif news.has_subagents:
            turn.last_text, turn.prompt = text, None
        else:
            await self._finish("done", reply=text or None)

    async def _what_the_transcript_adds(self, turn: _Turn) -> dict[str, Any]:
        await asyncio.sleep(WRITE_DELAY)
        first = marker(turn.deliveries[0]) if turn.deliveries else None
        failure = await asyncio.to_thread(last_failure, Path(self._state.spending.transcript), first)
        is_ahead = failure.resets_at and failure.resets_at > time.time()
        return {"retry_at": as_time(failure.resets_at) if is_ahead else None, "nothing_done": failure.nothing_done}

    async def _finish(self, outcome: TurnOutcome, **fields: Any) -> None:
        if (turn := self._state.turn) is None:
            return
        if self._box.stop_reason and not fields.get("cause"):
            outcome, fields = "stopped", {}
        watched = outcome == "done" and not turn.deliveries and self._host.is_terminal
        for part in turn.parts.values():
            await self._send(FinishTurn(turn=part, outcome=outcome, watched=watched, **fields))
        for delivery in turn.unjoined:
            await self._send(FinishTurn(delivery=delivery, outcome=outcome, **fields))
        self._end_watches()
        self._state.turn, self._stopping_since = None, None
        self._state.watched = next(iter(turn.parts.values()), None) if watched else None
        for file in (self._box.turn, self._box.stop, self._box.mixed):
            file.unlink(missing_ok=True)
        self._save()

    async def end(self, failure: str | None) -> None:
        """A turn that is still open fails with these words, or without any was stopped."""
        await (self._finish("failed", detail=failure) if failure else self._finish("stopped"))
        if self._id:
            await self._send(EndSession(session=self._id))
        self._record_usage([], at_exit=True)
        self._state, self.has_ended = _State(), True
        self._box.state.unlink(missing_ok=True)

    async def look(self) -> None:
        """Between hooks."""
        if (turn := self._state.turn) is None:
            return None
        status, activity = self._host.status(), max(self._box.active_at, turn.heard_at)
        if (
            status
            and status.name not in ("busy", "waiting")
            and turn.heard_at <= status.since < time.time() - _IDLE_MEANS_ENDED
        ):
            self._record_usage(turn.deliveries)
            if turn.last_text is None:
                return await self._finish("stopped")
            return await self._finish("done", reply=turn.last_text or None)
        is_asking = any(self._notes.glob("asking-*-waiting.*"))
        for part in turn.parts.values():
            watch = self._watch_of(part, turn)
            if activity > self._last_activity or is_asking or (status and status.name == "waiting"):
                watch.alive()
            watch.at_prompt(None if is_asking else self._on_screen(turn, status))
            if watch.stop_requested.is_set():
                self._obey_stop(turn, watch.stopped_by)
        self._last_activity = activity
        return None

    def _on_screen(self, turn: _Turn, status: Status | None) -> str | None:
        if status is None:
            turn.prompt = turn.prompt if self._box.active_at <= turn.heard_at else None
        elif status.name != "waiting":
            turn.prompt = turn.prompt if status.since < turn.heard_at else None
            return None
        elif "dialog" not in status.waiting_for and status.since < time.time() - _PROMPT_IS_NEWS_AFTER:
            turn.prompt = turn.prompt or status.waiting_for
        return turn.prompt if self._may_send_typed_text or not turn.was_typed else turn.prompt and ""

    def _watch_of(self, part: str, turn: _Turn) -> TurnWatch:
        if part not in self._watches:
            watch = TurnWatch(self._ledger, part, must_hear_within=_LEASE, leased=self._host.claude_pid is not None)
            watch.is_at_work = lambda: asyncio.to_thread(self._host.runs_a_command, turn.began_at)
            self._watches[part] = watch, asyncio.create_task(watch.run())
        return self._watches[part][0]

    def _end_watches(self) -> None:
        while self._watches:
            self._watches.popitem()[1][1].cancel()

    def _obey_stop(self, turn: _Turn, by: str | None) -> None:
        """The hooks then halt the agent and each subagent at its next tool."""
        if self._stopping_since is None:
            self._stopping_since = time.time()
            self._box.put(self._box.stop, f"Stopped by {by or 'the platform'}.")
        self._host.end_commands(turn.began_at, force=time.time() > self._stopping_since + _TIME_TO_END_COMMANDS)

    def _record_usage(self, deliveries: list[str], at_exit: bool = False) -> None:
        """Beside the news that follows, but after the usage before it. The next turn makes up for a failure."""
        earlier, spending = self._recording, self._state.spending

        async def record(only: str | None) -> None:
            await asyncio.gather(asyncio.sleep(WRITE_DELAY), *([earlier] if earlier else []))
            give_up = time.monotonic() + _TIME_TO_EXIT
            while at_exit and self._host.claude_runs() and time.monotonic() < give_up:
                await asyncio.sleep(WRITE_DELAY)
            try:
                await asyncio.to_thread(self._send_usage, spending, only)
            except (Refusal, OSError) as error:
                log.warning("Not sent: %s", error)

        if spending.transcript:
            self._recording = asyncio.create_task(record(deliveries[0] if len(deliveries) == 1 else None))

    def _send_usage(self, spending: Spending, delivery: str | None) -> None:
        with Client(self._location.url, self._location.token, actor=self._ledger.actor, patience=PATIENCE) as ledger:
            send_usage(ledger, self._options, spending, delivery)

    async def catch_up(self) -> None:
        if self._recording:
            await self._recording
