"""Drivers: each hands a prompt to one kind of agent host, and finds out what became of it."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from ledger.contract.windows import WindowKind
    from ledger.hosts.gatekeeper.context import GatekeeperContext
    from ledger.hosts.gatekeeper.handle import DeliveryHandle


class CannotWatch(Exception):
    """The gatekeeper cannot start or go on. The message names the cause and the cure."""


class Driver(ABC):
    """Rooms are served side by side, but a room has one `deliver` or `check` at a time.

    When the gatekeeper stops, those still running after the grace period are cancelled, and then `stop` is called.
    """

    route: ClassVar[str]
    kind: ClassVar["WindowKind"] = "sentinel"
    rings_by_exiting: ClassVar[bool] = False
    """The turn begins only once this process has ended: it rings once, and leaves its window open."""
    session: str | None = None
    """The one host session that it wakes, if it has only one."""
    exit_status = 0
    """Of a gatekeeper that ends because it has rung."""

    context: "GatekeeperContext"

    async def start(self, context: "GatekeeperContext") -> None:
        """Called before the window opens, so that raising `CannotWatch` fences out no working gatekeeper."""
        self.context = context

    async def opened(self) -> None:  # noqa: B027
        """Called after each opening of the window, when `post.epoch` is new."""

    @abstractmethod
    async def deliver(self, handle: "DeliveryHandle") -> None:
        """Sends the prompt once, says on `handle` what became of it, and returns when the room may be rung again.

        Ending with nothing reported, by an error or otherwise, counts as `uncertain`.
        """

    async def check(self, handle: "DeliveryHandle") -> None:  # noqa: B027
        """Says what can be learnt of a delivery that an earlier process may have sent. It never sends."""

    async def live_sessions(self) -> Collection[str]:
        """The host sessions that are alive now. The cards that they hold get heartbeats."""
        return ()

    async def stop(self) -> None:  # noqa: B027
        """Ends whatever the driver started."""
