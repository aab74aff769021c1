"""What a person's answer means to Claude Code, whether a hook or the SDK carries it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ledger.contract.permissions import PermissionKind
    from ledger.hosts.asking import Answer

_KINDS: dict[str, "PermissionKind"] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}


def kind_of(tool: str) -> "PermissionKind":
    return _KINDS.get(tool, "tool")


def approved_input(tool: str, input: dict[str, Any], answer: "Answer") -> dict[str, Any]:
    approved = input if answer.updated_input is None else answer.updated_input
    if kind_of(tool) == "question" and answer.answers:
        return approved | {"answers": {question: _label(chosen) for question, chosen in answer.answers.items()}}
    return approved


def _label(chosen: object) -> str:
    return ", ".join(map(str, chosen)) if isinstance(chosen, list) else str(chosen)


def session_rule(tool: str, input: dict[str, Any]) -> dict[str, str] | None:
    """What `approved_for_session` allows from now on: that tool, or for a shell that exact command.

    The host's own suggestions go further, to rules that are saved and to a change of mode.
    """
    if kind_of(tool) != "tool":
        return None
    if tool not in ("Bash", "PowerShell") and "command" not in input:
        return {"toolName": tool}
    command = input.get("command")
    # In a rule, `*` would match anything, and so would an empty command.
    if isinstance(command, str) and command.strip() and "*" not in command:
        return {"toolName": tool, "ruleContent": command}
    return None


def permission_decision(tool: str, input: dict[str, Any], answer: "Answer") -> dict[str, Any]:
    if not answer.allows:
        return {"behavior": "deny", "message": answer.message, "interrupt": answer.outcome == "abort"}
    approved = approved_input(tool, input, answer)
    decision: dict[str, Any] = {"behavior": "allow", "updatedInput": approved}
    if answer.outcome == "approved_for_session" and (rule := session_rule(tool, approved)):
        update = {"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "session"}
        decision["updatedPermissions"] = [update]
    return decision
