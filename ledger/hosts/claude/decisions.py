"""What a person's answer means to Claude Code, whether a hook or the SDK carries it."""

from typing import TYPE_CHECKING, Any

from ledger.contract.answers import answer_keys

if TYPE_CHECKING:
    from ledger.contract.permissions import PermissionKind
    from ledger.hosts.asking import Answer

_KINDS: dict[str, "PermissionKind"] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}


def kind_of(tool: str) -> "PermissionKind":
    return _KINDS.get(tool, "tool")


def approved_input(tool: str, input: dict[str, Any], answer: "Answer") -> dict[str, Any]:
    approved = input if answer.updated_input is None else answer.updated_input
    if kind_of(tool) != "question" or not answer.answers:
        return approved
    answers = {question: _label(chosen) for question, chosen in answer.answers.items()}
    return approved | _worded_apart(approved.get("questions")) | {"answers": answers}


def _worded_apart(questions: Any) -> dict[str, Any]:
    """Claude Code finds an answer by its question's text, so each text becomes the key of its answer."""
    if not isinstance(questions, list) or not all(isinstance(each, dict) and "question" in each for each in questions):
        return {}
    keys = answer_keys([str(each["question"]) for each in questions])
    return {"questions": [each | {"question": key} for each, key in zip(questions, keys, strict=True)]}


def _label(chosen: object) -> str:
    return ", ".join(map(str, chosen)) if isinstance(chosen, list) else str(chosen)


def approval_note(tool: str, answer: "Answer") -> str | None:
    """What the model is to be told of an approval that came with a note."""
    if answer.allows and answer.has_note:
        return f"The person who was asked about this {tool} call left you a note. {answer.message}"
    return None


def note_output(event: str, note: str) -> dict[str, Any]:
    """An approval cannot carry words, so the call's PostToolUse or PostToolUseFailure hook returns this."""
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": note}}


def permission_decision(tool: str, input: dict[str, Any], answer: "Answer") -> dict[str, Any]:
    if not answer.allows:
        return {"behavior": "deny", "message": answer.message, "interrupt": answer.outcome == "abort"}
    return {"behavior": "allow", "updatedInput": approved_input(tool, input, answer)}


def gate_output(decision: str, reason: str, **more: object) -> dict[str, Any]:
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": verdict | more}
