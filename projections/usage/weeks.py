"""ISO weeks in a time zone."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ledger.contract.errors import Refusal
from ledger.domain.model import Instant

_match_week = re.compile(r"((?:19|2\d)\d\d)-?W(\d\d?)", re.IGNORECASE | re.ASCII).fullmatch


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal("invalid", "tz: there is no such time zone. Give an IANA name, such as Asia/Shanghai.") from None


class Week(NamedTuple):
    monday: date
    zone: ZoneInfo

    @classmethod
    def named(cls, name: str, tz: str, now: Instant) -> "Week":
        zone = _zone(tz)
        if name in ("this", "last"):
            today = datetime.fromtimestamp(now, zone).date()
            return cls(today - timedelta(today.weekday() + 7 * (name == "last")), zone)
        if not (parts := _match_week(name)):
            raise Refusal("invalid", "week: give this, last, or an ISO week such as 2026-W40.")
        try:
            return cls(date.fromisocalendar(int(parts[1]), int(parts[2]), 1), zone)
        except ValueError:
            raise Refusal(
                "invalid", "week: {year} has no week {week}. Name one that it has.", year=parts[1], week=parts[2]
            ) from None

    @property
    def name(self) -> str:
        year, number, _ = self.monday.isocalendar()
        return f"{year}-W{number:02}"

    def midnight(self, days_after_monday: int) -> datetime:
        return datetime.combine(self.monday + timedelta(days_after_monday), time(), self.zone)

    def period(self, first_day: int, days: int) -> tuple[Instant, Instant]:
        return self.midnight(first_day).timestamp(), self.midnight(first_day + days).timestamp()
