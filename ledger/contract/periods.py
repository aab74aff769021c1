"""Days, weeks and months in a time zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field

from ledger.contract.errors import Refusal

Unit = Literal["day", "week", "month"]
ZoneName = Annotated[str, Field(max_length=100, description="An IANA time zone.")]
_NAMES: dict[Unit, str] = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_match_week = re.compile(r"((?:19|2\d)\d\d)-?W(\d\d?)", re.IGNORECASE | re.ASCII).fullmatch
_match_month = re.compile(r"((?:19|2\d)\d\d)-(0?[1-9]|1[0-2])", re.ASCII).fullmatch


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal("invalid", "tz: there is no such time zone. Give an IANA name, such as Asia/Shanghai.") from None


class CalendarPeriod(NamedTuple):
    """A week begins on Monday."""

    unit: Unit
    first: date
    zone: ZoneInfo

    @classmethod
    def around(cls, unit: Unit, at: float, zone: ZoneInfo) -> "CalendarPeriod":
        day = datetime.fromtimestamp(at, zone).date()
        return cls(unit, day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit]), zone)

    @property
    def name(self) -> str:
        return self.first.strftime(_NAMES[self.unit])

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time(), self.zone)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.start.timestamp(), self.shifted(1).start.timestamp()

    def shifted(self, count: int) -> "CalendarPeriod":
        if self.unit != "month":
            return self._replace(first=self.first + timedelta(count * (7 if self.unit == "week" else 1)))
        year, month = divmod(self.first.year * 12 + self.first.month - 1 + count, 12)
        return self._replace(first=date(year, month + 1, 1))

    def onward(self, until: float) -> Iterator["CalendarPeriod"]:
        period = self
        while period.start.timestamp() < until:
            yield period
            period = period.shifted(1)


def week_named(name: str, tz: str, now: float) -> CalendarPeriod:
    zone = zone_named(tz)
    if name in ("this", "last"):
        return CalendarPeriod.around("week", now, zone).shifted(-(name == "last"))
    if not (parts := _match_week(name)):
        raise Refusal("invalid", "week: give this, last, or an ISO week such as 2026-W40.")
    try:
        return CalendarPeriod("week", date.fromisocalendar(int(parts[1]), int(parts[2]), 1), zone)
    except ValueError:
        raise Refusal(
            "invalid", "week: {year} has no week {week}. Name one that it has.", year=parts[1], week=parts[2]
        ) from None


def moment_named(field: str, given: str, zone: ZoneInfo) -> float:
    with suppress(ValueError):
        at = (
            datetime.combine(date.fromisoformat(given), time(), zone)
            if len(given) == 10
            else datetime.fromisoformat(given)
        )
        if at.tzinfo and 1900 < at.year < 3000:
            return at.timestamp()
    raise Refusal("invalid", "{field}: give a date such as 2026-09-30, or a time with its offset.", field=field)


def month_named(name: str, tz: str, now: float) -> CalendarPeriod:
    zone = zone_named(tz)
    if name in ("this", "last"):
        return CalendarPeriod.around("month", now, zone).shifted(-(name == "last"))
    if not (parts := _match_month(name)):
        raise Refusal("invalid", "month: give this, last, or a month such as 2026-09.")
    return CalendarPeriod("month", date(int(parts[1]), int(parts[2]), 1), zone)
