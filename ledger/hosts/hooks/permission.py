"""A hook's wait for a person. Its request lasts no longer than the host's interest in the answer."""

import asyncio
import signal
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

from ledger.client import AsyncClient, Refusal, reads
from ledger.client.local import Location
from ledger.hosts.asking import Answer, Question, ask, not_asked
from ledger.hosts.hooks.decisions import kind_of
from ledger.hosts.hooks.errands import hold_errand
from ledger.hosts.hooks.event import Event, host_is_gone
from ledger.hosts.hooks.options import BadHook, Options

_PATIENCE = 1.5
_MARGIN = 6.0
"""How long before the host's timeout a request expires. Half of it is for hearing of that, and half is spare."""
_LOOK_EVERY = 0.1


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


def wait_for_answer(options: Options, event: Event) -> Answer | None:
    """None when the host no longer waits: it ended the hook, or had its answer from whoever sits at it."""
    if not options.room:
        raise BadHook("Set ATTENTION_ROOM to the room in which to ask, or run `attention init`.")
    tool, input = event.tool_call()
    margin = min(_MARGIN, options.timeout / 2)
    question = Question(
        id=str(uuid4()),
        room=options.room,
        tool=tool,
        input=input,
        kind=kind_of(tool),
        cwd=event.text("cwd") or None,
        card=options.card,
        expires_in=options.timeout - margin,
    )
    if options.epoch:
        question["window"], question["epoch"] = options.window, int(options.epoch)
    # The host's clock has run since this process began, and starting up is nearly all processor time.
    give_up = time.monotonic() - time.process_time() + options.timeout - margin / 2
    wanted = event.note(event.asking_this, question["id"])
    # For a hook that is killed outright, or runs out of time.
    last_resort = hold_errand(options, withdraw=question["id"])
    try:
        answer, ended = asyncio.run(_wait(options, question, wanted, give_up))
    finally:
        wanted.unlink(missing_ok=True)
    if ended:
        last_resort.kill()
        last_resort.wait()
    return answer


async def _ask(options: Options, question: Question) -> Answer:
    try:
        async with as_agent(options.locate(), options, _PATIENCE) as ledger:
            return await ask(ledger, **question)
    except Refusal as refusal:
        return not_asked(refusal.detail)


async def _wait(options: Options, question: Question, wanted: Path, give_up: float) -> tuple[Answer | None, bool]:
    """The answer, and whether the request has been seen to."""
    signalled: list[int] = []
    for name in {"SIGTERM", "SIGINT", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda number, _: signalled.append(number))
    asking = asyncio.create_task(_ask(options, question))
    while not signalled and wanted.exists() and not host_is_gone():
        if time.monotonic() >= give_up:
            return Answer("unanswered", "Nobody answered before the hook's timeout."), False
        if (await asyncio.wait([asking], timeout=_LOOK_EVERY))[0]:
            return asking.result(), True
    asking.cancel()
    await asyncio.wait([asking], timeout=1)
    return None, asking.done()
