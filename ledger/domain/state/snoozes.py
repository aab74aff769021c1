"""Inbox items that an account has hidden for a while."""

from typing import Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import AboutItem, Event, Instant, Stamp
from ledger.domain.state.clock import TimersSetBack


class ItemSnoozed(Event, frozen=True):
    """An account hid an item for `seconds`; 0 shows it again."""

    TYPE = "item.snoozed"
    seconds: float


class Snooze(AboutItem, frozen=True):
    KIND = "snooze"
    EVENTS = ItemSnoozed | TimersSetBack

    until: Instant = 0.0
    seconds: float = 0.0
    position: int = 0
    """It hides only a trouble that began before this."""

    def evolve(self, event: ItemSnoozed | TimersSetBack, stamp: Stamp) -> Self:
        match event:
            case ItemSnoozed():
                return type(self)(
                    self.id, stamp.at + event.seconds if event.seconds else 0.0, event.seconds, stamp.position
                )
            case TimersSetBack():
                return replace(self, until=min(self.until, stamp.at + self.seconds))
            case _:
                assert_never(event)
