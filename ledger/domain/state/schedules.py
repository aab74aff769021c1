"""Reports that go out each Monday."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Self, assert_never

from msgspec.structs import replace

from ledger.contract.periods import CalendarPeriod, zone_named
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class ReportScheduled(Event, frozen=True):
    """A person wants last week's report each Monday at `hour`: in their inbox, or that of `room` posted there."""

    TYPE = "report.scheduled"

    account: str
    room: str | None
    tz: str
    hour: int
    language: str

    def last_monday(self, now: Instant) -> CalendarPeriod:
        """The latest week whose hour has come."""
        week = CalendarPeriod.around("week", now, zone_named(self.tz))
        return week if self.hour_in(week) <= now else week.shifted(-1)

    def hour_in(self, week: CalendarPeriod) -> Instant:
        return (week.start + timedelta(hours=self.hour)).timestamp()


class ReportTimed(Event, frozen=True):
    """The next report is due at `next_at`."""

    TYPE = "report.timed"

    next_at: Instant


class ReportDue(Event, frozen=True):
    """The report of `week` is to be posted in its room. Without `in_room`, it is in its person's inbox."""

    TYPE = "report.due"

    week: str
    in_room: bool


class ReportDone(Event, frozen=True):
    """The report was posted, handed to the webhook, or dismissed."""

    TYPE = "report.done"


class ReportCancelled(Event, frozen=True):
    """No more reports go out."""

    TYPE = "report.cancelled"


ScheduleEvent = ReportScheduled | ReportTimed | ReportDue | ReportDone | ReportCancelled | TimersSetBack


class Schedule(Aggregate, frozen=True):
    KIND = "report"
    EVENTS = ScheduleEvent

    terms: ReportScheduled = ReportScheduled("", None, "UTC", 0, "en")
    next_at: Instant | None = None
    last: ReportDue | None = None
    done: bool = True
    position: int = 0
    at: Instant = 0.0

    @property
    def agent(self) -> None:
        return None

    @property
    def room(self) -> str:
        return self.terms.room or ""

    def evolve(self, event: ScheduleEvent, stamp: Stamp) -> Self:
        match event:
            case ReportScheduled():
                return type(self)(self.id, event, position=stamp.position, at=stamp.at)
            case ReportTimed():
                return replace(self, next_at=event.next_at)
            case ReportDue():
                return replace(self, last=event, done=False, position=stamp.position, at=stamp.at)
            case ReportDone():
                return replace(self, done=True)
            case ReportCancelled():
                return replace(self, next_at=None, done=True)
            case TimersSetBack():  # its deadline then finds it too early, and times it again
                return replace(self, next_at=self.next_at and min(self.next_at, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.next_at is not None:
            yield deadline(self.next_at)
            yield SCHEDULES_OF.entry(self.terms.account, 0)
        if self.last and self.last.in_room and not self.done:
            yield REPORTS_TO_POST.entry("", self.position)


SCHEDULES_OF: Lookup[Schedule] = Lookup("schedules")
REPORTS_TO_POST: Lookup[Schedule] = Lookup("reports_to_post")
