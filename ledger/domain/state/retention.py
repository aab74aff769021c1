"""How far along the log old texts have been erased."""

from typing import Self

from ledger.domain.model import Aggregate, Event, Stamp

TEXTS = "texts"


class TextsSwept(Event, frozen=True):
    """The messages and wakes up to position `upto` have lost their text, or will once they are settled."""

    TYPE = "sweep.advanced"

    upto: int


class Sweep(Aggregate, frozen=True):
    KIND = "sweep"
    EVENTS = TextsSwept

    upto: int = 0

    def evolve(self, event: TextsSwept, stamp: Stamp) -> Self:
        return type(self)(self.id, event.upto)
