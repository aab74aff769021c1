"""A sentence that can still be translated after its values are filled in."""

from typing import Self


class Phrase(str):
    """It is the English text. `template` is its key in the catalogs, and a value that is a phrase is translated too."""

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format(**values))
        phrase.template, phrase.values = template, values
        return phrase

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy is plain text. Made as a phrase, it would take the braces in its values for fields."""
        return str, (str(self),)
