"""A permission request in a terminal, with nothing left out."""

import json
from collections.abc import Iterator
from typing import Any

import typer

from api.cli.shared import console, language, safe
from api.locale import Words
from api.locale.requests import CHANGED_INPUT, NOT_FOLLOWED, SCOPES, TERMINAL_ANSWERS, TERMINAL_ONLY
from api.visible import pieces
from ledger.contract.permissions import PermissionView

_HEADINGS = {
    "tool": Words("{agent} asks to use {tool}, in {room}"),
    "question": Words("{agent} has a question ({tool}), in {room}"),
    "plan": Words("{agent} proposes a plan ({tool}), in {room}"),
}
_FACTS = {
    "id": Words("request"),
    "session": Words("session"),
    "subagent": Words("subagent"),
    "cwd": Words("folder"),
    "card": Words("card"),
    "expires": Words("expires"),
    "state": Words("state"),
    "decided_by": Words("decided by"),
    "rule": Words("decided by the rule"),
    "message": Words.within("tool input", "message"),
    "would_allow": Words("--session would allow"),
    "allows": Words("allowed for the session"),
}
_ORIGINAL_INPUT = Words("Asked for, and not approved")
_ASKED_INPUT = Words("Asked for")


def scope_in_words(request: PermissionView) -> str | None:
    scope = request.session_scope
    return SCOPES[scope.kind].say(language(), tool=request.tool, target=scope.target) if scope else None


def print_request(request: PermissionView) -> None:
    heading = _HEADINGS[request.kind].say(language(), agent=request.agent, tool=request.tool, room=request.room)
    facts = request.model_dump(include=set(_FACTS)) | {"session": request.session_title or request.session}
    if request.state == "pending":
        facts |= {"state": None, "expires": f"{request.expires_at.astimezone():%Y-%m-%d %H:%M %Z}"}
        facts["would_allow"] = None if request.terminal_only else scope_in_words(request)
    elif request.decision:
        facts["state"] = request.decision
        facts["allows"] = scope_in_words(request) if request.decision == "approved_for_session" else None
    if request.terminal_answer:
        facts["state"] = None
    lines = [safe(heading, "bold", one_line=True)]
    lines += [safe(sentence, "bold yellow", one_line=True) for sentence in _about_the_terminal(request)]
    lines += [
        safe(f"{words.say(language())}: {facts[name]}", "dim", one_line=True)
        for name, words in _FACTS.items()
        if facts.get(name)
    ]
    console().print(safe("\n").join(lines), soft_wrap=True)
    if request.approved and request.updated_input is not None and request.updated_input != request.input:
        console().print(safe(CHANGED_INPUT.say(language()), "bold"))
        _print_fields(request, request.updated_input)
        console().print(safe((_ASKED_INPUT if request.terminal_answer else _ORIGINAL_INPUT).say(language()), "bold"))
    _print_fields(request, request.input)
    if request.answers:
        _print_field("answers", _text(request.answers))


def _about_the_terminal(request: PermissionView) -> Iterator[str]:
    if request.terminal_answer:
        yield TERMINAL_ANSWERS[request.terminal_answer].say(language())
        if request.decision:
            yield f"{NOT_FOLLOWED.say(language(), who=request.decided_by)} ({request.decision})"
    elif request.terminal_only and request.state == "pending":
        yield TERMINAL_ONLY.say(language())


def _print_fields(request: PermissionView, input: dict[str, Any]) -> None:
    for name, value in input.items():
        is_questions = request.kind == "question" and name == "questions" and isinstance(value, list)
        _print_field(name, "\n".join(map(_question, value)) if is_questions else _text(value))


def _print_field(name: str, text: str) -> None:
    """The bar keeps a value's own lines from passing for another field, or for the program's words."""
    console().print(safe(name, "cyan", one_line=True), soft_wrap=True)
    # Not through rich, which takes seconds over a file of many lines.
    marked = "".join(typer.style(piece, reverse=True) if hidden else piece for piece, hidden in pieces(text))
    typer.echo("  │ " + marked.replace("\n", "\n  │ "))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _question(value: Any) -> str:
    """As prose where that leaves nothing out, and otherwise as JSON."""
    match value:
        case {"question": str(text), "header": str(header), "options": list(options), "multiSelect": bool(many)}:
            if len(value) == 4:
                box = "[ ]" if many else "( )"
                return "\n".join([f"{header}: {text}", *(f"  {box} {_option(each)}" for each in options)])
    return _text(value)


def _option(value: Any) -> str:
    match value:
        case {"label": str(label), "description": str(description), **rest} if not rest:
            return f"{label}: {description}"
        case {"preview": str(preview), **rest}:
            return _option(rest) + "".join(f"\n      │ {line}" for line in preview.split("\n"))
    return _text(value)
