"""`--exec`: one run of a program is one turn."""

import asyncio
import tempfile
from asyncio.subprocess import Process
from collections.abc import Collection
from pathlib import Path

from ledger.hosts.causes import cause_of
from ledger.hosts.drivers import Driver
from ledger.hosts.drivers.activity import Activity
from ledger.hosts.drivers.programs import cannot_start, end_program, ending_of, start_program, words_of
from ledger.hosts.gatekeeper.handle import DeliveryHandle


class CommandDriver(Driver):
    route = "exec"

    def __init__(self, command: str) -> None:
        self._words = words_of(command)
        self._running: set[str] = set()

    async def deliver(self, handle: DeliveryHandle) -> None:
        session = self.context.holder(handle.room)
        with Activity(self.context) as activity:
            try:
                process = await self._start(handle, session, activity)
            except OSError as error:
                handle.refused(cannot_start(self._words, error))
                return
            handle.accepted(session)
            handle.watch.is_at_work = activity.has_moved
            handle.begin_turn(str(Path.cwd()))
            self._running.add(session)
            try:
                await self._follow(handle, process, activity)
            except asyncio.CancelledError:
                handle.failed("The gatekeeper stopped, and ended the command in mid-turn.")
                await end_program(process)
                raise
            finally:
                self._running.discard(session)

    async def _start(self, handle: DeliveryHandle, session: str, activity: Activity) -> Process:
        variables = {
            "ATTENTION_ROOM": handle.room,
            "ATTENTION_DELIVERY": handle.id,
            "ATTENTION_EPOCH": str(self.context.epoch),
            "ATTENTION_SESSION": session,
        }
        # A file and not a pipe, so that a gatekeeper that dies can never leave the agent half a prompt.
        with tempfile.TemporaryFile() as prompt:
            prompt.write(handle.prompt(session).encode())
            prompt.seek(0)
            process = await start_program(
                self._words, self.context, variables, prompt, activity.stdout, activity.stderr
            )
        activity.started(process.pid)
        return process

    async def _follow(self, handle: DeliveryHandle, process: Process, activity: Activity) -> None:
        with handle.busy("The command is still running."):
            if await handle.until_stopped(process.wait()):
                await end_program(process)
            status = await process.wait()
        texts = await activity.last_texts()
        if status == 0:
            handle.done(texts[0])
        else:
            cause = cause_of("\n".join(text.rpartition("\n")[2] for text in texts))
            handle.failed(f"The command {ending_of(status)}. Its output is in the gatekeeper's log.", cause)

    async def check(self, handle: DeliveryHandle) -> None:
        handle.not_yet("The gatekeeper restarted, and cannot learn how the command that it had started ended.")

    async def live_sessions(self) -> Collection[str]:
        return self._running
