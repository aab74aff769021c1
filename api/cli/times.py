"""Times as people type them, and as they read them, in the machine's own zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from api.cli.shared import Failure

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}
_LENGTH = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])")
_DAY_AND_CLOCK = re.compile(
    rf"(?:(?P<word>{'|'.join(_DAYS_AGO)})|(?P<year>\d{{4}})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?))?[ t]*"
    r"(?:(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
)


def parse_length(text: str, option: str) -> float:
    if not (length := _LENGTH.fullmatch(text.strip().lower())):
        raise Failure(
            "{option}: '{text}' is not a length of time. Write it as 90s, 30m, 2h or 7d.", option=option, text=text
        )
    return float(length[1]) * _SECONDS[length[2]]


def parse_time(text: str, option: str) -> datetime:
    """A clock time alone is the last such time: just after midnight, 23:50 means yesterday's."""
    typed = text.strip().lower().replace("：", ":")
    with suppress(ValueError, OverflowError):
        if _LENGTH.fullmatch(typed):
            return datetime.now(UTC) - timedelta(seconds=parse_length(typed, option))
        if typed and (parts := _DAY_AND_CLOCK.fullmatch(typed)):
            return _local(parts)
        if "-" in typed:
            return datetime.fromisoformat(typed.upper()).astimezone()
    examples = "13:55, 'yesterday 13:55', '2026-09-30 13:55', or 2h for two hours ago"
    raise Failure(
        "{option}: '{text}' is not a time. Write it as {examples}.", option=option, text=text, examples=examples
    )


def _local(parts: re.Match[str]) -> datetime:
    now = datetime.now().astimezone()
    clock = time(int(parts["hour"] or 0), int(parts["minute"] or 0), int(parts["second"] or 0))
    day = now.date() - timedelta(days=_DAYS_AGO.get(parts["word"], 0))
    if parts["year"]:
        day = day.replace(int(parts["year"]), int(parts["month"]), int(parts["day"]))
    # A rough time for something that has just happened may be a little ahead of the clock.
    elif not parts["word"] and datetime.combine(day, clock).astimezone() > now + timedelta(minutes=15):
        day -= timedelta(days=1)
    return datetime.combine(day, clock).astimezone()


def local(at: datetime, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return at.astimezone().strftime(form)
