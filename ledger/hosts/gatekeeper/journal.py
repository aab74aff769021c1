"""What a restarted gatekeeper needs to know of the deliveries that it left open. It holds no room text.

Each delivery is one file, named by its stage. `held` is made before the claim. It becomes `rung` just before the host
is called, or `void` when a later process finds it. A rename has one winner, so a delivery is either rung or given
back, never both, even while the earlier process still runs. The lines of a `rung` file are its reports to the ledger.
"""

import os
from contextlib import suppress
from pathlib import Path

import filelock
import tenacity
from pydantic import ValidationError

from ledger.contract.wakes import CheckConsumption, FinishTurn, ReportDelivery

Report = ReportDelivery | CheckConsumption | FinishTurn
_REPORTS: dict[str, type[Report]] = {kind.NAME: kind for kind in (ReportDelivery, CheckConsumption, FinishTurn)}
_STAGES = ("held", "rung", "void")


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "deliveries"
        self._folder.mkdir(exist_ok=True)
        self._lock = filelock.FileLock(folder / "gatekeeper.lock", blocking=False)

    @tenacity.retry(retry=tenacity.retry_if_exception_type(filelock.Timeout), wait=tenacity.wait_fixed(0.1))
    async def take_over(self) -> None:
        """Returns once the window's earlier process on this machine has ended, and so has written its last reports."""
        self._lock.acquire()

    def _file(self, delivery: str, stage: str) -> Path:
        return self._folder / f"{delivery}.{stage}"

    def _move(self, delivery: str, stage: str) -> bool:
        with suppress(FileNotFoundError):
            self._file(delivery, "held").rename(self._file(delivery, stage))
        return self._file(delivery, stage).exists()

    def deliveries(self) -> set[str]:
        return {file.stem for file in self._folder.iterdir() if file.suffix[1:] in _STAGES}

    def hold(self, delivery: str) -> None:
        self._file(delivery, "held").touch()

    def take(self, delivery: str) -> bool:
        """Whether this process may ring it."""
        taken = self._move(delivery, "rung")
        if os.name == "posix":
            # A rename undone by a power cut would pass a rung delivery off as one that was never sent.
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return taken

    def void(self, delivery: str) -> bool:
        """Whether it surely was never rung. From now on it cannot be."""
        return self._move(delivery, "void")

    def note(self, report: Report) -> None:
        # Failing to note a report must not stop it from being sent.
        with suppress(OSError):
            if (file := self._file(report.delivery or "", "rung")).exists():
                with file.open("a", encoding="utf-8") as lines:
                    lines.write(f"\n{report.NAME} {report.model_dump_json(exclude_unset=True, exclude={'reply'})}")

    def reports(self, delivery: str) -> list[Report]:
        found: list[Report] = []
        with suppress(FileNotFoundError):
            for line in self._file(delivery, "rung").read_text("utf-8", "replace").split("\n"):
                name, _, fields = line.partition(" ")
                with suppress(KeyError, ValidationError):
                    found.append(_REPORTS[name].model_validate_json(fields))
        return found

    def forget(self, delivery: str) -> None:
        for stage in _STAGES:
            self._file(delivery, stage).unlink(missing_ok=True)
