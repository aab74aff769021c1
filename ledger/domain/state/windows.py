"""Windows, and which of them rings for which room."""

from collections.abc import Iterator
from typing import Self, assert_never

from msgspec.structs import replace

from ledger.contract.windows import WindowKind, WindowState
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class WindowOpened(Event, frozen=True):
    """A window came online under a new epoch."""

    TYPE = "window.opened"
    agent: str
    kind: WindowKind
    epoch: int
    lease: float
    consume_within: float
    session: str | None = None


class WindowRenewed(Event, frozen=True):
    """A window's process restarted its lease. Only format 1 holds this."""

    TYPE = "window.renewed"


class WindowLeaseRestarted(Event, frozen=True):
    """A window's lease ran out while the ledger was away, and restarted in full."""

    TYPE = "window.reprieved"


class WindowClosed(Event, frozen=True):
    """A window's process took it offline."""

    TYPE = "window.closed"


class WindowLapsed(Event, frozen=True):
    """A window's lease ran out."""

    TYPE = "window.lapsed"


WindowEvent = WindowOpened | WindowRenewed | WindowLeaseRestarted | WindowClosed | WindowLapsed | TimersSetBack


class Window(Aggregate, frozen=True):
    KIND = "window"
    EVENTS = WindowEvent

    agent: str = ""
    kind: WindowKind = "attended"
    epoch: int = 0
    lease: float = 0.0
    consume_within: float = 0.0
    state: WindowState = "closed"
    session: str | None = None
    opened: int = 0
    opened_at: Instant = 0.0
    expires_at: Instant = 0.0
    """Unless it was renewed, which is not in the log."""

    def evolve(self, event: WindowEvent, stamp: Stamp) -> Self:
        match event:
            case WindowOpened():
                return replace(
                    self,
                    agent=event.agent,
                    kind=event.kind,
                    epoch=event.epoch,
                    lease=event.lease,
                    consume_within=event.consume_within,
                    session=event.session,
                    state="online",
                    opened=stamp.position,
                    opened_at=stamp.at,
                    expires_at=stamp.at + event.lease,
                )
            case WindowRenewed() | WindowLeaseRestarted():
                return replace(self, expires_at=stamp.at + self.lease)
            case WindowClosed():
                return replace(self, state="closed")
            case WindowLapsed():
                return replace(self, state="lapsed")
            case TimersSetBack() if self.state == "online":
                return replace(self, expires_at=min(self.expires_at, stamp.at + self.lease))
            case TimersSetBack():
                return self
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.state == "online":
            yield ONLINE_WINDOWS.entry(self.agent, self.opened)
            yield deadline(self.expires_at)
        else:
            yield OFFLINE_WINDOWS.entry(self.agent, -self.opened)


ONLINE_WINDOWS: Lookup[Window] = Lookup("online")
OFFLINE_WINDOWS: Lookup[Window] = Lookup("offline")


class WindowAssigned(Event, frozen=True):
    """A window, or none, was chosen for a room; with no room, as the agent's default."""

    TYPE = "window.assigned"
    window: str | None
    revision: int


def assignment_id(agent: str, room: str | None) -> str:
    return f"{agent}/{room or ''}"


class Assignment(Aggregate, frozen=True):
    KIND = "assignment"
    EVENTS = WindowAssigned
    ID_PARTS = ("agent", "room")

    window: str | None = None
    revision: int = 0

    @property
    def agent(self) -> str:
        return self.id.partition("/")[0]

    @property
    def room(self) -> str | None:
        return self.id.partition("/")[2] or None

    def evolve(self, event: WindowAssigned, stamp: Stamp) -> Self:
        return replace(self, window=event.window, revision=event.revision)

    def entries(self) -> Iterator[Entry]:
        yield ASSIGNMENTS.entry(self.agent, 0)


ASSIGNMENTS: Lookup[Assignment] = Lookup("assignments")
