"""`--codex`: queues one prompt in an open Codex session, whose own hooks then follow the turn."""

import asyncio
import shlex
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from pathlib import Path

from ledger.hosts.drivers.bell import BellDriver
from ledger.hosts.drivers.programs import cannot_start, start_program
from ledger.hosts.gatekeeper.handle import DeliveryHandle
from ledger.hosts.set_up.places import TOKEN
from ledger.hosts.set_up.records import home_for

_MOST_BYTES = 100_000
"""The prompt is one argument, and Linux takes none over 128 KB."""
_LEFT_OUT = "A record is too long to pass on here. Read it in the room."


def _within_limit(prompt: str) -> str:
    """Gives up the longest records first."""
    lines = prompt.split("\n")
    size = len(prompt.encode())
    for n in sorted(range(len(lines)), key=lambda n: -len(lines[n])):
        if size > _MOST_BYTES and lines[n].startswith("{"):
            size -= len(lines[n].encode()) - len(_LEFT_OUT)
            lines[n] = _LEFT_OUT
    return "\n".join(lines)


class CodexDriver(BellDriver):
    route = "codex_queue"

    def __init__(self, thread: str, program: str) -> None:
        super().__init__(thread)
        self._queue = [program, "queue", f"--thread={thread}"]

    async def deliver(self, handle: DeliveryHandle) -> None:
        home = await asyncio.to_thread(home_for, Path.cwd(), "codex")
        prompt = self.prompt(handle, f"ATTENTION_TOKEN_FILE={shlex.quote(str(home / TOKEN))} " if home else "")
        words = [*self._queue, f"--message={_within_limit(prompt)}"]
        try:
            process = await start_program(words, self.context, {}, DEVNULL, PIPE, STDOUT)
        except OSError as error:
            return handle.refused(cannot_start(words, error))
        said = (await process.communicate())[0].decode(errors="replace").strip().rpartition("\n")[2]
        return handle.uncertain(said) if process.returncode else handle.accepted(self.session, detail=said)
