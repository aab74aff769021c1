"""The program that started this hook: whether it lives, and what its terminal shows."""

import json
import os
import select
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

_SHELLS = {"sh", "bash", "dash", "zsh", "cmd"}


class Host:
    def __init__(self) -> None:
        parents = psutil.Process().parents()
        self._claude = next((each for each in parents if str(each.pid) == os.environ.get("CLAUDE_PID")), None)
        self._process = self._claude or next((each for each in parents if not _is_shell(each)), None)
        self._has_waited = False
        self.stopped_waiting()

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

    def is_gone(self) -> bool:
        """A host that is killed signals none of its hooks."""
        try:
            if self._process and (not self._process.is_running() or self._process.status() == psutil.STATUS_ZOMBIE):
                return True
        except psutil.NoSuchProcess:
            return True
        # One that died before this hook looked is no longer its parent, but its end of the output has closed.
        if not hasattr(select, "poll"):
            return False
        output = select.poll()
        output.register(sys.stdout, select.POLLHUP)
        return any(state & (select.POLLERR | select.POLLHUP) for _, state in output.poll(0))

    def stopped_waiting(self) -> bool:
        """Whether Claude Code showed a prompt at an earlier look, and shows none now.

        No hook fires when a person answers a prompt, but Claude Code keeps its status in a file.
        """
        if not self._claude:
            return False
        folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        try:
            status: str = json.loads((folder / "sessions" / f"{self._claude.pid}.json").read_bytes())["status"]
        except (OSError, ValueError, LookupError, TypeError):
            return False
        self._has_waited |= status == "waiting"
        return self._has_waited and status != "waiting"

    def has_started(self, command: str) -> bool:
        """Whether Claude Code runs this shell command now, and began it after this hook."""
        began, forms = psutil.Process().create_time(), (f"eval {shlex.quote(command)} ", f"eval '{command}' ")
        with suppress(psutil.Error):
            for child in self._claude.children(recursive=True) if self._claude else ():
                with suppress(psutil.Error):
                    if child.create_time() >= began and any(form in " ".join(child.cmdline()) for form in forms):
                        return True
        return False


def _is_shell(process: psutil.Process) -> bool:
    try:
        return Path(process.name()).stem in _SHELLS
    except psutil.Error:
        return False
