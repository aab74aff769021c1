"""Cascades: what follows from one command, where that is too much for one commit."""

from math import inf
from typing import Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Place, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class Loop(Struct, frozen=True, gc=False, omit_defaults=True):
    """An action still to be taken on all that stands under a key, past `after` and with a rank below `before`."""

    action: str
    part: str
    argument: str = ""
    after: Place | None = None
    before: float | None = None

    def reaches(self, place: Place) -> bool:
        return place[0] < (inf if self.before is None else self.before)


class CascadeAdvanced(Event, frozen=True):
    """Part of what follows from a command is done. `left` is the rest, and is empty at the end.

    `began_with` is the position of the command's first event.
    """

    TYPE = "cascade.advanced"
    left: tuple[Loop, ...]
    began_with: int | None = None


class Cascade(Aggregate, frozen=True):
    KIND = "cascade"
    EVENTS = CascadeAdvanced | TimersSetBack

    left: tuple[Loop, ...] = ()
    advanced_at: Instant = 0.0
    cause: int | None = None

    def evolve(self, event: CascadeAdvanced | TimersSetBack, stamp: Stamp) -> Self:
        match event:
            case CascadeAdvanced():
                return type(self)(self.id, event.left, stamp.at, self.cause or event.began_with)
            case TimersSetBack():
                return replace(self, advanced_at=min(self.advanced_at, stamp.at)) if self.left else self
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        # Always due, so that it ends even if its caller or its server has gone.
        return [deadline(self.advanced_at)] if self.left else []
