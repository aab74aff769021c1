"""Inbox items that an account has hidden for a while."""

from typing import Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Event, Instant, Stamp
from ledger.domain.state.clock import TimersSetBack


class ItemSnoozed(Event, frozen=True):
    """An account hid an item for `seconds`; 0 shows it again."""

    TYPE = "item.snoozed"
    seconds: float


class Snooze(Aggregate, frozen=True):
    KIND = "snooze"
    EVENTS = ItemSnoozed | TimersSetBack
    ID_PARTS = ("account", "item")

    until: Instant = 0.0
    seconds: float = 0.0

    @property
    def account(self) -> str:
        return self.id.partition("/")[0]

    @property
    def item(self) -> str:
        return self.id.partition("/")[2]

    def evolve(self, event: ItemSnoozed | TimersSetBack, stamp: Stamp) -> Self:
        match event:
            case ItemSnoozed():
                return type(self)(self.id, stamp.at + event.seconds if event.seconds else 0.0, event.seconds)
            case TimersSetBack():
                return replace(self, until=min(self.until, stamp.at + self.seconds))
            case _:
                assert_never(event)
