"""The languages that people read the ledger in. English is in the code, and each other has one catalog here."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from ledger.phrase import Phrase

Language = str
CATALOGS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.po"))}
LANGUAGES = ("en", *CATALOGS)


@cache
def _translations(language: Language) -> dict[tuple[object, object], str]:
    if language not in CATALOGS:
        return {}
    from babel.messages.pofile import read_po

    with CATALOGS[language].open("rb") as file:
        return {(each.id, each.context): str(each.string) for each in read_po(file) if each.string and not each.fuzzy}


class Words(NamedTuple):
    """A phrase for people. Its English is its key in the catalogs."""

    english: str
    context: str | None = None

    @classmethod
    def within(cls, context: str, english: str) -> "Words":
        """For English words that have two meanings."""
        return cls(english, context)

    def template(self, language: Language) -> str:
        return _translations(language).get(self, self.english)

    def say(self, language: Language, /, **values: object) -> str:
        return self.template(language).format(**values)


def translate(text: str, language: Language) -> str:
    """Text that was made in English. What the catalog lacks stays so."""
    if not isinstance(text, Phrase):
        return Words(text).template(language)
    values = {
        name: translate(each, language) if isinstance(each, Phrase) else each for name, each in text.values.items()
    }
    return Words(text.template).say(language, **values)


def chosen_language(named: str | None, preferences: str | None = None) -> Language:
    """The one that a request names, or else the best that it accepts."""
    from ledger.contract.errors import Refusal

    if named not in (None, *LANGUAGES):
        raise Refusal("invalid", "language: it must be one of {known}.", known=", ".join(LANGUAGES))
    return named or negotiate(preferences)


def negotiate(preferences: str | None) -> Language:
    """From an Accept-Language header, or a locale such as zh_CN.UTF-8."""
    weights: dict[Language, float] = {}
    for preference in (preferences or "").lower().replace(" ", "").split(","):
        tag, _, weight = preference.partition(";q=")
        if tag[:2] in LANGUAGES and not tag[2:3].isalpha():
            weights.setdefault(tag[:2], float(weight) if weight.replace(".", "", 1).isdecimal() else 1.0)
    return max(weights, key=lambda language: weights[language], default="en")
