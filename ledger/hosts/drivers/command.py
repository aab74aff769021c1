"""`--exec`: one run of a program is one turn."""

import asyncio
import tempfile
from collections.abc import Collection

from ledger.hosts.drivers import Driver
from ledger.hosts.drivers.programs import cannot_start, end_program, ending_of, start_program, words_of
from ledger.hosts.gatekeeper.handle import DeliveryHandle


class CommandDriver(Driver):
    route = "exec"

    def __init__(self, command: str) -> None:
        self._words = words_of(command)
        self._running: set[str] = set()

    async def deliver(self, handle: DeliveryHandle) -> None:
        session = self.context.holder(handle.room)
        variables = {
            "ATTENTION_ROOM": handle.room,
            "ATTENTION_DELIVERY": handle.id,
            "ATTENTION_EPOCH": str(self.context.epoch),
            "ATTENTION_SESSION": session,
        }
        try:
            # A file and not a pipe, so that a gatekeeper that dies can never leave the agent half a prompt.
            with tempfile.TemporaryFile() as prompt:
                prompt.write(handle.prompt(session).encode())
                prompt.seek(0)
                process = await start_program(self._words, self.context, variables, prompt)
        except OSError as error:
            handle.refused(cannot_start(self._words, error))
            return
        handle.accepted(session)
        self._running.add(session)
        try:
            with handle.busy("The command is still running."):
                status = await process.wait()
        except asyncio.CancelledError:
            handle.failed("The gatekeeper stopped, and ended the command in mid-turn.")
            await end_program(process)
            raise
        finally:
            self._running.discard(session)
        if status == 0:
            handle.done()
        else:
            handle.failed(f"The command {ending_of(status)}. Its output is in the gatekeeper's log.")

    async def check(self, handle: DeliveryHandle) -> None:
        handle.not_yet("The gatekeeper restarted, and cannot learn how the command that it had started ended.")

    async def live_sessions(self) -> Collection[str]:
        return self._running
