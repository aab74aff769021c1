"""The two languages that people read the ledger in."""

from typing import Literal, NamedTuple

from ledger.contract.errors import Refusal

Language = Literal["en", "zh"]


class Words(NamedTuple):
    """One phrase in both languages, side by side so that neither can be missed."""

    en: str
    zh: str

    def say(self, language: Language, **values: object) -> str:
        return (self.zh if language == "zh" else self.en).format(**values)


def chosen_language(named: str | None, preferences: str | None) -> Language:
    """The one that a request names, or else the best that it accepts."""
    if named not in (None, "en", "zh"):
        raise Refusal("invalid", "language: it must be one of en, zh.")
    return negotiate(named or preferences)


def negotiate(preferences: str | None) -> Language:
    """From an Accept-Language header, or a locale such as zh_CN.UTF-8."""
    weights: dict[Language, float] = {}
    for preference in (preferences or "").lower().replace(" ", "").split(","):
        tag, _, weight = preference.partition(";q=")
        if tag[:2] in ("en", "zh") and not tag[2:3].isalpha():
            language: Language = "zh" if tag[:2] == "zh" else "en"
            weights.setdefault(language, float(weight) if weight.replace(".", "", 1).isdecimal() else 1.0)
    return max(weights, key=lambda language: weights[language], default="en")
