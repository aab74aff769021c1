"""The questions in an agent's request, for whatever shows them to a person."""

from typing import Any, NamedTuple

from ledger.contract.answers import answer_keys


class Option(NamedTuple):
    label: str
    description: str
    preview: str


class Question(NamedTuple):
    """An answer is filed under `key`. With `several`, it is the chosen labels joined by a comma and a space."""

    key: str
    text: str
    header: str
    options: list[Option]
    several: bool


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _option(option: object) -> Option:
    fields = option if isinstance(option, dict) else {"label": option}
    return Option(str(fields.get("label")), *(str(fields.get(name) or "") for name in ("description", "preview")))


def questions_of(input: dict[str, Any]) -> list[Question]:
    """In Claude Code's layout. A request in another is one question."""
    asked = [each for each in _listed(input.get("questions")) if isinstance(each, dict)] or [input]
    texts = [str(each.get("question", "answer")) for each in asked]
    return [
        Question(
            key=key,
            text=text,
            header=str(each.get("header") or ""),
            options=[_option(option) for option in _listed(each.get("options"))],
            several=each.get("multiSelect") is True,
        )
        for each, text, key in zip(asked, texts, answer_keys(texts), strict=True)
    ]
