"""The answers to an agent's questions, from the command line or typed at a prompt."""

from collections.abc import Sequence
from typing import Any

import typer

from api.cli.shared import Failure, console, language, safe
from api.locale import Words
from api.questions import Question, questions_of
from ledger.contract.permissions import PermissionView

_PROMPT = Words("Your answer")


def answers_to(request: PermissionView, given: Sequence[str], *, may_ask: bool) -> dict[str, Any] | None:
    """From each question's key to its answer. An approval without them would tell the agent nothing."""
    if request.kind != "question":
        if given:
            raise Failure("Request '{request}' asks no question. Leave out --answer.", request=request.id)
        return None
    questions = questions_of(request.input)
    if may_ask and not given:
        given = [_ask(question) for question in questions]
    if len(given) != len(questions) or not all(answer.strip() for answer in given):
        raise Failure(
            "Give --answer once for each question, in order: request '{request}' has {count}.",
            request=request.id,
            count=len(questions),
        )
    return {question.key: answer for question, answer in zip(questions, given, strict=True)}


def _ask(question: Question) -> str:
    labels = [option.label for option in question.options]
    # Where a label is itself a number, picking by number could give the wrong one.
    numbered = not any(label[:1].isdigit() for label in labels)
    by_number = {str(n): label for n, label in enumerate(labels, 1) if numbered}
    console().print(safe(f"\n{question.text}", "bold"))
    for n, label in enumerate(labels, 1):
        console().print(safe(f"  {n}. {label}" if numbered else f"  - {label}", one_line=True))
    typed: str = typer.prompt(_PROMPT.say(language())).strip()
    picks = typed.replace("，", " ").replace(",", " ").split() if question.several else [typed]
    return ", ".join(by_number[pick] for pick in picks) if all(pick in by_number for pick in picks) else typed
