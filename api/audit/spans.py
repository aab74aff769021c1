"""Lengths of time, in words."""

from api.locale import Language, Words

_UNITS = (
    (86400, Words("{n} d")),
    (3600, Words("{n} h")),
    (60, Words("{n} min")),
    (1, Words("{n} s")),
)
_MINUTES = Words.within("last", "{n} min")


def span(seconds: float, language: Language) -> str:
    """In its two largest units: `5 min 3 s`."""
    if seconds < 10:
        return _UNITS[-1][1].say(language, n=f"{round(max(seconds, 0), 3 if seconds < 1 else 1):g}")
    left = round(seconds)
    counts: list[tuple[int, Words]] = []
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or counts:
            counts.append((count, unit))
    shown = [(count, unit) for count, unit in counts[:2] if count]
    if shown[-1][1] is _UNITS[2][1]:  # in Chinese a last 分 reads as a time of day
        shown[-1] = (shown[-1][0], _MINUTES)
    return " ".join(unit.say(language, n=count) for count, unit in shown)
