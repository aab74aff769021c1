"""Running a program that the owner named, never through a shell."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from asyncio.subprocess import Process
from contextlib import suppress
from pathlib import Path
from typing import IO

from ledger.hosts.drivers import CannotWatch, output
from ledger.hosts.gatekeeper.context import GatekeeperContext
from ledger.hosts.words import split_command

_TIME_TO_END = 3.0
_TIME_TO_COPY = 1.0
_LONGEST_LINE = 50 * 1024 * 1024


def words_of(command: str) -> list[str]:
    try:
        words = split_command(command)
    except ValueError as error:
        raise CannotWatch(f"Cannot split the command into words: {error}. Check its quotes.") from None
    if not words:
        raise CannotWatch("The command is empty. Name a program to run.")
    return words


class OutputCopier:
    """Takes one stream of a program to the log. Close `pipe` once the program has it."""

    def __init__(self, context: GatekeeperContext, *latest: Path) -> None:
        command: list[str | Path] = [sys.executable, "-I", "-S", output.__file__, context.log, *latest]
        quiet = subprocess.DEVNULL
        copier = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
        assert copier.stdin
        self.pipe = copier.stdin
        self._waiting = threading.Thread(target=copier.wait, daemon=True)
        self._waiting.start()

    async def catch_up(self) -> None:
        """A program's children can keep its output open after it has ended."""
        await asyncio.to_thread(self._waiting.join, _TIME_TO_COPY)


async def start_program(
    words: list[str], context: GatekeeperContext, variables: dict[str, str], *streams: IO[bytes] | int
) -> Process:
    stdin, stdout, stderr = streams
    return await asyncio.create_subprocess_exec(
        *words,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        limit=_LONGEST_LINE,
        env=context.environment(**variables),
        # A group of its own: Ctrl-C reaches only the gatekeeper, which can then end the program's children too.
        start_new_session=True,
    )


def cannot_start(words: list[str], error: OSError) -> str:
    return f"Cannot start {words[0]}: {error.strerror}."


def ending_of(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"


async def end_program(process: Process) -> None:
    if process.returncode is not None:
        return
    try:
        _signal(process, force=False)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _TIME_TO_END)
    finally:
        _signal(process, force=True)


def _signal(process: Process, *, force: bool) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)
        else:
            process.kill()
