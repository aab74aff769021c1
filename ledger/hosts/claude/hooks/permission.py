"""A hook's wait for a person. Its request lasts no longer than the host's interest in the answer."""

import asyncio
import signal
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from ledger.client import AsyncClient, Refusal, reads
from ledger.client.local import Location, NoLedger
from ledger.contract.values import MAX_LABEL
from ledger.hosts.asking import Answer, Question, ask, not_asked
from ledger.hosts.claude.decisions import kind_of
from ledger.hosts.claude.hooks.background import detached, withdraw
from ledger.hosts.claude.hooks.calls import START_UP, Call
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.host import Host
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import BadHook, Options

_PATIENCE = 1.5
_MARGIN = 6.0
"""How long before the host's timeout a request expires. Half of it is for hearing of that, and half is spare."""
_LOOK_EVERY = 0.1
_PAUSE_IN_OUTAGE = 1.0
_LOOKS_TO_BE_SURE = 4
"""Between one prompt and the next, the host is not waiting for a moment."""


@asynccontextmanager
async def as_agent(location: Location, options: Options, patience: float) -> AsyncIterator[AsyncClient]:
    async with AsyncClient(location.url, location.token, patience=patience) as ledger:
        me = await ledger.read(reads.me())
        if me.kind == "person":
            raise BadHook(f"The hook has the token of {me.id}, a person. Give it an agent's token.")
        yield ledger if me.kind == "agent" else ledger.acting_as(options.actor or await _only_agent(ledger, options))


async def _only_agent(service: AsyncClient, options: Options) -> str:
    members = (await service.read(reads.room(options.room))).members if options.room else []
    agents = [member.account for member in members if member.kind == "agent"]
    if len(agents) != 1:
        raise BadHook("Say which agent this is: give the hook that agent's token, or set ATTENTION_ACTOR.")
    return agents[0]


def wait_for_answer(options: Options, event: Event, host: Host, leave: Callable[[], None] | None) -> Answer | None:
    """None when the host no longer waits: it ended the hook, or had its answer from whoever sits at it.

    With `leave`, only a rule or the terminal can answer, and it is called once it is clear that no rule does.
    """
    if not options.room:
        raise BadHook("Set ATTENTION_ROOM to the room in which to ask, or run `attention init`.")
    call = Call(event)
    margin = min(_MARGIN, options.timeout / 2)
    question = Question(
        id=str(uuid4()),
        room=options.room,
        tool=call.tool,
        input=call.input,
        kind=kind_of(call.tool),
        cwd=event.text("cwd") or None,
        card=options.card,
        expires_in=options.timeout - margin,
        takes_note="always" if options.notes else "with_denial",
        terminal_only=leave is not None,
        follows_rules=leave is not None,
        subagent=(event.text("agent_type") or event.text("agent_id"))[:MAX_LABEL] or None,
    )
    if options.epoch:
        question["window"], question["epoch"] = options.window, int(options.epoch)
    # The host's clock has run since this process began, and starting up is nearly all processor time.
    give_up = time.monotonic() - time.process_time() + options.timeout - margin / 2
    wanted = call.begin(question["id"])
    # For a hook that is killed outright, or runs out of time.
    withdrawal = detached("runner", [options, question["id"], None])
    try:
        answer, ended = asyncio.run(_wait(options, _ask(options, event, host, question, leave), host, wanted, give_up))
        if not options.gate and wanted.exists():
            _record_ending(options, host, call, wanted, question["id"], answer)
    finally:
        wanted.unlink(missing_ok=True)
    if ended:
        withdrawal.kill()
        withdrawal.wait()
    return answer


def _record_ending(options: Options, host: Host, call: Call, wanted: Path, request: str, answer: Answer | None) -> None:
    """Tells the ledger what is known already of an answer at the terminal, and leaves the rest to the call's end."""
    command = call.input.get("command")
    if not (answer and answer.allows) and isinstance(command, str) and host.has_started(command):
        withdraw(options, request, "allowed")
    elif answer:
        call.note_answer(request, answer)
    elif host.stopped_waiting():
        withdraw(options, request, "answered")
        closed = call.note("closed", request)
        wanted.unlink(missing_ok=True)
        # On a busy machine, a sandboxed command starts a while after its prompt has closed.
        end = time.monotonic() + START_UP
        while isinstance(command, str) and closed.exists() and time.monotonic() < end:
            if host.has_started(command):
                withdraw(options, request, "allowed")
                break
            time.sleep(_LOOK_EVERY)


async def _ask(
    options: Options, event: Event, host: Host, question: Question, leave: Callable[[], None] | None
) -> Answer:
    """Where the host shows a prompt of its own meanwhile, it costs nothing to wait for a ledger that is away."""
    expires_at, box = time.monotonic() + question["expires_in"], Newsbox.of(options, event)
    may_wait = not (options.gate or event.is_from_codex) and host.claude_pid is not None and host.has_a_person
    while True:
        try:
            if may_wait and options.locate().demo_person and options.token_file:
                raise NoLedger("Only a demo is running.")
            async with as_agent(options.locate(), options, _PATIENCE) as ledger:
                question["turn"] = await asyncio.to_thread(box.present_turn)
                question["mixed_turn"] = box.mixed.exists()
                return await ask(ledger, leave, **question)
        except Refusal as refusal:
            if not (may_wait and refusal.code == "unavailable"):
                return not_asked(refusal.detail)
        except NoLedger:
            if not may_wait:
                raise
        if leave:
            leave()
            question["follows_rules"] = False
        await asyncio.sleep(_PAUSE_IN_OUTAGE)
        question["expires_in"] = max(expires_at - time.monotonic(), _PAUSE_IN_OUTAGE)


async def _wait(
    options: Options, answer: Coroutine[Any, Any, Answer], host: Host, wanted: Path, give_up: float
) -> tuple[Answer | None, bool]:
    """The answer, and whether the request has been seen to."""
    signalled: list[int] = []
    for name in {"SIGTERM", "SIGINT", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda number, _: signalled.append(number))
    asking, looks = asyncio.create_task(answer), 0
    while not signalled and looks < _LOOKS_TO_BE_SURE and wanted.exists() and not host.is_gone():
        if time.monotonic() >= give_up:
            return Answer("unanswered", "Nobody answered before the hook's timeout."), False
        if (await asyncio.wait([asking], timeout=_LOOK_EVERY))[0]:
            return asking.result(), True
        # A gate runs before any prompt, so a prompt that closes meanwhile is another call's.
        looks = looks + 1 if not options.gate and host.stopped_waiting() else 0
    asking.cancel()
    await asyncio.wait([asking], timeout=1)
    return None, asking.done()
