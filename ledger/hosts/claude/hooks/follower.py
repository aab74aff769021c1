"""The process that follows one host session: it sends the hooks' news in order, and watches between hooks."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock

from ledger.client import Refusal, local
from ledger.hosts.claude.hooks.host import Host
from ledger.hosts.claude.hooks.news import News
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import Options
from ledger.hosts.claude.hooks.permission import as_agent
from ledger.hosts.claude.hooks.runner import PATIENCE, run_logged
from ledger.hosts.claude.hooks.session import Session

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.1
_PAUSE_IN_OUTAGE = 1.0
_PULSE_EVERY = 1.0
_UNKNOWN_HOST_WAIT = 600.0
"""How long a turn of another host is followed with no hook, since nothing tells whether that host still runs."""


class Follower:
    def __init__(self, options: Options, box: Newsbox, notes: Path, session: str, claude_pid: int | None) -> None:
        self._options, self._box, self._knows_host = options, box, claude_pid is not None
        self._host = Host(claude_pid)
        self._session = Session(options, box, notes, session, self._host)
        self._heard_at = time.time()

    async def run(self) -> None:
        pulse = asyncio.create_task(self._show_life())
        try:
            await self._outlast_outages()
        finally:
            pulse.cancel()
            self._box.pulse.unlink(missing_ok=True)

    async def _show_life(self) -> None:
        while self._box.folder.exists():
            self._box.pulse.touch()
            await asyncio.sleep(_PULSE_EVERY)

    async def _outlast_outages(self) -> None:
        """News that is not sent stays for the session's next follower."""
        while self._box.folder.exists():
            try:
                return await self._follow()
            except (Refusal, local.NoLedger) as error:
                passes = isinstance(error, local.NoLedger) or error.status == 429 or error.status >= 500
                if not (passes and (self._host.claude_runs() or time.time() < self._heard_at + PATIENCE)):
                    raise
            await asyncio.sleep(_PAUSE_IN_OUTAGE)
        return None

    async def _follow(self) -> None:
        location = self._options.locate()
        async with as_agent(location, self._options, _PAUSE_IN_OUTAGE) as ledger, self._session.at(ledger, location):
            while self._box.folder.exists():
                host_has_ended = self._knows_host and not self._host.claude_runs()
                if waiting := self._box.waiting():
                    await self._send(waiting[0])
                elif host_has_ended and not self._session.has_ended:
                    await self._session.end("Claude Code ended in mid-turn.")
                elif not self._has_work() and await self._may_leave():
                    return
                else:
                    await self._session.look()
                    await asyncio.sleep(_LOOK_EVERY)

    async def _send(self, file: Path) -> None:
        self._heard_at = time.time()
        try:
            news = News(**json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            log.warning("News that cannot be read is passed over")
        else:
            await self._session.hear(news)
        file.unlink(missing_ok=True)

    def _has_work(self) -> bool:
        if self._session.has_ended:
            return False
        recent = time.time() < max(self._heard_at, self._box.active_at) + _UNKNOWN_HOST_WAIT
        return self._knows_host or (self._session.is_in_a_turn and recent)

    async def _may_leave(self) -> bool:
        """A hook that leaves news from now on finds no pulse, and starts another follower."""
        await self._session.catch_up()
        self._box.pulse.unlink(missing_ok=True)
        return not self._box.waiting()


def run(options: list[Any], folder: str, notes: str, session: str, claude_pid: int | None) -> None:
    box = Newsbox(Path(folder))
    with suppress(filelock.Timeout), filelock.FileLock(box.folder / "lock", timeout=10):
        run_logged(Follower(Options(*options), box, Path(notes), session, claude_pid).run())
    if not box.state.exists() and not box.has_follower and not box.waiting():
        with suppress(OSError):
            for file in (box.activity, box.folder / "lock"):
                file.unlink(missing_ok=True)
            box.folder.rmdir()
