"""The program that started this hook: whether it lives, and what its terminal shows."""

import json
import os
import select
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import-untyped, unused-ignore]

from ledger.hosts.set_up.places import user_settings

_SHELLS = {"sh", "bash", "dash", "zsh", "cmd"}


class Status(NamedTuple):
    """What Claude Code says of itself: `busy`, also while subagents work, `waiting` at a prompt, or `idle`."""

    name: str
    since: float
    waiting_for: str


class Host:
    def __init__(self, claude_pid: int | None = None) -> None:
        """A detached process is no longer Claude Code's descendant, and has to be told its id."""
        parents = psutil.Process().parents()
        self._claude = next((each for each in parents if str(each.pid) == os.environ.get("CLAUDE_PID")), None)
        if claude_pid:
            with suppress(psutil.Error):
                self._claude = psutil.Process(claude_pid)
        self._process = self._claude or next((each for each in parents if not _is_shell(each)), None)
        self._has_waited = False
        self.stopped_waiting()

    @property
    def claude_pid(self) -> int | None:
        return self._claude.pid if self._claude else None

    @property
    def run(self) -> str:
        """Tells one run of Claude Code from the next, which may resume the same conversation."""
        return f"{self._claude.pid}-{self._claude.create_time()}" if self._claude else ""

    @property
    def is_terminal(self) -> bool:
        """Whether this is Claude Code's terminal interface, and not `claude -p`, an editor or an SDK program."""
        if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
            return attended == "1"
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"

    @property
    def has_a_person(self) -> bool:
        """False under `claude -p` and the SDK. One that an agent's command began has its parent's entry point."""
        if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-"):
            return False
        with suppress(psutil.Error):
            return self.is_terminal or not (self._claude and "CLAUDECODE" in self._claude.environ())
        return True

    @property
    def program(self) -> tuple[int, str] | None:
        """The id and the file of the process that runs the hooks."""
        with suppress(psutil.Error):
            return (self._process.pid, self._process.exe()) if self._process else None
        return None

    def is_gone(self) -> bool:
        """A host that is killed signals none of its hooks."""
        if self._process and _has_ended(self._process):
            return True
        # One that died before this hook looked is no longer its parent, but its end of the output has closed.
        if sys.platform == "win32":
            return False
        output = select.poll()
        output.register(sys.stdout, select.POLLHUP)
        return any(state & (select.POLLERR | select.POLLHUP) for _, state in output.poll(0))

    def claude_runs(self) -> bool:
        return self._claude is not None and not _has_ended(self._claude)

    def status(self) -> Status | None:
        """No hook fires when a person answers a prompt or presses Esc, but Claude Code keeps its status in a file."""
        folder = user_settings("claude").parent
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self._claude:
                said = json.loads((folder / "sessions" / f"{self._claude.pid}.json").read_bytes())
                return Status(said["status"], said.get("statusUpdatedAt", 0) / 1000, str(said.get("waitingFor", "")))
        return None

    def stopped_waiting(self) -> bool:
        """Whether Claude Code showed a prompt at an earlier look, and shows none now."""
        if (status := self.status()) is None:
            return False
        self._has_waited |= status.name == "waiting"
        return self._has_waited and status.name != "waiting"

    def _shells(self, since: float) -> Iterator[tuple[psutil.Process, str]]:
        with suppress(psutil.Error):
            for child in self._claude.children(recursive=True) if self._claude else ():
                with suppress(psutil.Error):
                    if child.create_time() >= since and "eval " in (line := " ".join(child.cmdline())):
                        yield child, line

    def has_started(self, command: str) -> bool:
        """Whether Claude Code runs this shell command now, and began it after this hook."""
        forms = (f"eval {shlex.quote(command)} ", f"eval '{command}' ")
        return any(form in line for _, line in self._shells(began_at()) for form in forms)

    def runs_a_command(self, since: float) -> bool:
        return any(self._shells(since))

    def end_commands(self, since: float, *, force: bool) -> None:
        """Those that its shell tool has begun since then, with all that they started."""
        for shell, _ in list(self._shells(since)):
            with suppress(psutil.Error):
                for process in [*shell.children(recursive=True), shell]:
                    with suppress(psutil.Error):
                        process.kill() if force else process.terminate()


def began_at() -> float:
    """Of this process, by the clock that other processes' beginnings are told in."""
    return float(psutil.Process().create_time())


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _is_shell(process: psutil.Process) -> bool:
    try:
        return Path(process.name()).stem in _SHELLS
    except psutil.Error:
        return False
