"""Inbox items that an account has hidden for a while."""

from typing import Self

from ledger.domain.model import Aggregate, Event, Instant, Stamp


class ItemSnoozed(Event, frozen=True):
    """An account hid an item for `seconds`; 0 shows it again."""

    TYPE = "item.snoozed"
    seconds: float


class Snooze(Aggregate, frozen=True):
    KIND = "snooze"
    EVENTS = ItemSnoozed
    ID_PARTS = ("account", "item")

    until: Instant = 0.0

    @property
    def account(self) -> str:
        return self.id.partition("/")[0]

    @property
    def item(self) -> str:
        return self.id.partition("/")[2]

    def evolve(self, event: ItemSnoozed, stamp: Stamp) -> Self:
        return type(self)(self.id, stamp.at + event.seconds if event.seconds else 0.0)
