"""One running turn, the same way for every host: telling the ledger that it lives, and learning of a stop."""

import asyncio
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ledger.client import AsyncClient, Refusal, reads
from ledger.contract.turns import ReportTurn, TurnView
from ledger.contract.values import MAX_WAIT

LONGEST_REPLY = 50_000
"""In characters, which keeps any text within the ledger's limit."""

_LONGEST_PAUSE = 15.0
_PAUSE_AFTER_A_FAULT = 2.0


def branch_of(folder: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", folder, "branch", "--show-current"]
        return (
            subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=5).stdout.strip() or None
        )
    return None


async def _nothing_known() -> bool:
    return False


class TurnWatch:
    """`is_at_work` is asked now and then, for work that gives no sign by itself, such as a long build."""

    def __init__(self, ledger: AsyncClient, turn: str, *, must_hear_within: float, leased: bool = False) -> None:
        self._ledger, self._turn, self._within, self._leased = ledger, turn, must_hear_within, leased
        self.stop_requested = asyncio.Event()
        self.stopped_by: str | None = None
        self.is_at_work: Callable[[], Awaitable[bool]] = _nothing_known
        self._alive_at = time.monotonic()
        self._prompt: str | None = None
        self._prompt_changed = asyncio.Event()

    def alive(self) -> None:
        self._alive_at = time.monotonic()

    def at_prompt(self, text: str | None) -> None:
        if text != self._prompt:
            self._prompt = text
            self.alive()
            self._prompt_changed.set()

    async def run(self) -> None:
        """Returns once the turn no longer runs."""
        turn = await self._read(0)
        reporting = asyncio.create_task(self._report(min(turn.quiet_after / 4, self._within / 4, _LONGEST_PAUSE)))
        try:
            while turn.state == "running":
                turn = await self._read(MAX_WAIT)
        finally:
            reporting.cancel()
        if turn.stopped_by or turn.state == "stopping":
            self.stopped_by = turn.stopped_by
            self.stop_requested.set()

    async def _read(self, wait: float) -> TurnView:
        while True:
            with suppress(Refusal):
                return await self._ledger.read(reads.turn(self._turn, wait=wait))
            await asyncio.sleep(_PAUSE_AFTER_A_FAULT)

    async def _report(self, pause: float) -> None:
        reported = self._alive_at
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._prompt_changed.wait(), pause)
            self._prompt_changed.clear()
            if await self.is_at_work():
                self.alive()
            if self._leased or self._alive_at > reported:
                reported, quiet_for = self._alive_at, time.monotonic() - self._alive_at
                with suppress(Refusal):  # the next one makes up for it
                    await self._ledger.send(
                        ReportTurn(turn=self._turn, at_host_prompt=self._prompt, quiet_for=quiet_for)
                    )
