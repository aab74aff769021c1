"""A permission request's input, laid out for the person who must judge it. Every field is shown, and in full."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from api.questions import Option, Question, questions_of
from api.visible import pieces
from api.web.changes import Lines, changes
from ledger.contract.permissions import PermissionView

# Past these, a page would be heavy.
_MOST_FIELDS = 200
_MOST_CHOICES = 1000
_FIRST = ("command", "file_path", "notebook_path", "path", "url")


class Part(NamedTuple):
    label: str
    form: Literal["code", "line", "change", "plan"]
    text: str = ""
    lines: tuple[Lines, ...] = ()


class Layout(NamedTuple):
    """`changed` is the input that was approved in place of the request's own."""

    parts: list[Part]
    questions: list[Question]
    has_hidden: bool
    changed: list[Part] | None


def _plain(name: str, value: Any) -> Part:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return Part(name, "code" if name == "command" or "\n" in text or len(text) > 200 else "line", text)


def _parts(fields: dict[str, Any], prefix: str = "") -> Iterator[Part]:
    rest = dict(fields)
    yield from (_plain(prefix + name, rest.pop(name)) for name in _FIRST if name in rest)
    match fields:
        case {"old_string": str(old), "new_string": str(new)}:
            del rest["old_string"], rest["new_string"]
            yield Part(f"{prefix}old_string → new_string", "change", lines=tuple(changes(old, new)))
        case {"file_path": _, "content": str(content)}:
            del rest["content"]
            yield Part(f"{prefix}content", "change", lines=tuple(changes("", content)))
        case {"edits": [_, *_] as edits} if (
            not prefix and len(edits) < 50 and all(type(e) is dict and e for e in edits)
        ):
            del rest["edits"]
            for n, edit in enumerate(edits):
                yield from _parts(edit, f"edits[{n}].")
    if len(rest) > _MOST_FIELDS:
        yield _plain(f"{prefix}…", rest)
    else:
        yield from (_plain(prefix + name, value) for name, value in rest.items())


def _is_all_shown(asked: object) -> bool:
    """Whether the form for these questions says all that they hold."""

    def within(fields: object, *names: str) -> bool:
        return isinstance(fields, dict) and fields.keys() <= set(names)

    return isinstance(asked, list) and all(
        within(each, "question", "header", "options", "multiSelect")
        and isinstance(options := each.get("options", []), list)
        and all(isinstance(option, str) or within(option, *Option._fields) for option in options)
        for each in asked
    )


def _has_hidden(value: Any) -> bool:
    if isinstance(value, dict):
        return _has_hidden([*value, *value.values()])
    if isinstance(value, list):
        return any(map(_has_hidden, value))
    return isinstance(value, str) and any(hidden for _, hidden in pieces(value))


def lay_out(request: PermissionView) -> Layout:
    fields, lead = dict(request.input), []
    questions = questions_of(fields) if request.kind == "question" else []
    if sum(1 + len(each.options) for each in questions) > _MOST_CHOICES:
        questions = questions_of({})  # the request as it came, and one field for the answer
    elif questions and _is_all_shown(fields.get("questions")):
        del fields["questions"]
    elif questions and _is_all_shown([fields]):
        fields = {}
    if request.kind == "plan" and isinstance(fields.get("plan"), str):
        lead = [Part("plan", "plan", fields.pop("plan"))]
    was_followed = request.approved and not request.terminal_answer
    changed = request.updated_input if was_followed and request.updated_input != request.input else None
    has_hidden = _has_hidden([request.tool, request.cwd, request.input, changed])
    return Layout([*lead, *_parts(fields)], questions, has_hidden, None if changed is None else list(_parts(changed)))
