"""A permission request in a terminal, with nothing left out."""

import json
from typing import Any

import typer

from api.cli.shared import console, language, safe
from api.language import Words
from api.visible import pieces
from ledger.contract.permissions import PermissionView

_HEADINGS = {
    "tool": Words("{agent} asks to use {tool}, in {room}", "{agent} 请求使用 {tool}（房间 {room}）"),
    "question": Words("{agent} has a question ({tool}), in {room}", "{agent} 有问题要问（{tool}，房间 {room}）"),
    "plan": Words("{agent} proposes a plan ({tool}), in {room}", "{agent} 提出了计划（{tool}，房间 {room}）"),
}
_FACTS = {
    "id": Words("request", "请求"),
    "cwd": Words("folder", "目录"),
    "card": Words("card", "卡片"),
    "expires": Words("expires", "有效期至"),
    "state": Words("state", "状态"),
    "decided_by": Words("decided by", "决定人"),
    "message": Words("message", "留言"),
}


def print_request(request: PermissionView) -> None:
    heading = _HEADINGS[request.kind].say(language(), agent=request.agent, tool=request.tool, room=request.room)
    facts = request.model_dump(include=set(_FACTS))
    if request.state == "pending":
        facts |= {"state": None, "expires": f"{request.expires_at.astimezone():%Y-%m-%d %H:%M %Z}"}
    elif request.decision:
        facts["state"] = request.decision
    lines = [safe(heading, "bold", one_line=True)]
    lines += [
        safe(f"{words.say(language())}: {facts[name]}", "dim", one_line=True)
        for name, words in _FACTS.items()
        if facts.get(name)
    ]
    console().print(safe("\n").join(lines), soft_wrap=True)
    settled = {"updated_input": request.updated_input, "answers": request.answers}
    for name, value in [*request.input.items(), *((name, value) for name, value in settled.items() if value)]:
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
    return _text(value)
