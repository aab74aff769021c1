"""The ledger's time: the machine's clock, kept in order through small errors, and followed through large ones."""

import logging
import time
from datetime import UTC, datetime

from ledger.domain.model import Instant

logger = logging.getLogger(__name__)

TOLERANCE = 10.0
"""A clock that is behind the log by no more than this is waited for."""
_EARLIEST = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
"""Before this program was written. A machine that has lost its time starts from some such date."""


class LedgerClock:
    def __init__(self) -> None:
        self.latest: Instant = 0.0
        """The time of the last commit, on any server."""
        self._offset = 0.0

    def now(self) -> Instant:
        """In whole microseconds, as times are shown."""
        if self._offset and time.time() + self._offset < self.latest - TOLERANCE:
            self._offset = 0.0  # one of the two clocks was put right
        reading = round(time.time() + self._offset, 6)
        return reading if _EARLIEST < reading < self.latest - TOLERANCE else max(reading, self.latest)

    @property
    def went_back(self) -> bool:
        return self.now() < self.latest

    @property
    def fault(self) -> str | None:
        """Why this machine's clock is not the one in use, if so."""
        if time.time() <= _EARLIEST < self.latest:
            return "This machine's clock is not set, so timers stand still."
        if self._offset:
            return f"This machine's clock is {-self._offset:.0f} seconds ahead of another server's, which it follows."
        return None

    def follow(self, at: Instant) -> None:
        """Another server set the ledger's time back. Without this, the two would undo each other's timers for ever."""
        self.latest, self._offset = at, at - time.time() if at < time.time() - TOLERANCE else 0.0
        if fault := self.fault:
            logger.warning(fault)
