"""What can be seen of a program that reports nothing: its output, and the processor time that it uses."""

import asyncio
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

from ledger.hosts.drivers.programs import OutputCopier
from ledger.hosts.gatekeeper.context import GatekeeperContext

_BUSY_SHARE = 0.05
"""Of one processor. A program that only waits still wakes now and then."""


def _processor_time(pid: int) -> float:
    seconds = 0.0
    with suppress(psutil.Error):
        for process in [top := psutil.Process(pid), *top.children(recursive=True)]:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])  # its own, and that of its children that have ended
    return seconds


class Activity(ExitStack):
    """Give a program `stdout` and `stderr`, and then call `started`."""

    def __init__(self, context: GatekeeperContext) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="output-", dir=context.folder)))
        self._files = [folder / "stdout", folder / "stderr"]
        for file in self._files:
            file.touch()
        self._copiers = [OutputCopier(context, file) for file in self._files]
        self.stdout, self.stderr = (self.enter_context(copier.pipe) for copier in self._copiers)
        self._pid, self._written, self._used, self._looked_at = 0, self._last_writes(), 0.0, time.monotonic()

    def started(self, pid: int) -> None:
        self._pid = pid
        self.stdout.close()
        self.stderr.close()

    def _last_writes(self) -> list[tuple[int, int]]:
        return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._files)]

    async def has_moved(self) -> bool:
        """Since it was last asked."""
        written, used, now = self._last_writes(), await asyncio.to_thread(_processor_time, self._pid), time.monotonic()
        moved = written != self._written or used - self._used > _BUSY_SHARE * (now - self._looked_at)
        self._written, self._used, self._looked_at = written, used, now
        return moved

    async def last_texts(self) -> list[str]:
        """The end of its standard output, and of its standard error."""
        await asyncio.gather(*(copier.catch_up() for copier in self._copiers))
        return [file.read_text("utf-8", "replace").strip() for file in self._files]
