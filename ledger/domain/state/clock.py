"""The times that the machine's clock was found to have gone back."""

from typing import Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Stamp, deadline

LEDGER_CLOCK = "ledger"
_SET_BACKS_KEPT = 16


class ClockSetBack(Event, frozen=True):
    """The clock read well before `from_at`, the latest time so far. Only at this event do times fall along the log."""

    TYPE = "clock.set_back"
    from_at: Instant


class ClockReviewed(Event, frozen=True):
    """The timers that were set by the later clock run again, but for those set at positions up to `left`."""

    TYPE = "clock.reviewed"
    left: int


class TimersSetBack(Event, frozen=True):
    """The clock was set back to before one of its timers began, so that timer starts over."""

    TYPE = "timers.set_back"


class Clock(Aggregate, frozen=True):
    """Events up to position `unreviewed` that are dated after `back_to` may have set timers too far ahead."""

    KIND = "clock"
    EVENTS = ClockSetBack | ClockReviewed

    set_backs: tuple[int, ...] = ()
    back_to: Instant = 0.0
    unreviewed: int = 0
    changed_at: Instant = 0.0

    def evolve(self, event: ClockSetBack | ClockReviewed, stamp: Stamp) -> Self:
        match event:
            case ClockSetBack():
                back_to = min(self.back_to, stamp.at) if self.unreviewed else stamp.at
                set_backs = (*self.set_backs, stamp.position)[-_SET_BACKS_KEPT:]
                return type(self)(self.id, set_backs, back_to, stamp.position - 1, stamp.at)
            case ClockReviewed():
                return replace(self, unreviewed=event.left, changed_at=stamp.at)
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        return [deadline(self.changed_at)] if self.unreviewed else []
