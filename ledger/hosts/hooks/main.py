"""Which event gets what."""

import json
import os
import sys
from typing import Any

from ledger.client.local import NoLedger
from ledger.hosts.gatekeeper.marker import marked_deliveries
from ledger.hosts.hooks.decisions import approved_input, permission_decision
from ledger.hosts.hooks.errands import send_errand
from ledger.hosts.hooks.event import Event
from ledger.hosts.hooks.options import BadHook, Options, parse

SWITCHED_OFF = "ATTENTION_HOOKS_OFF"
"""Set for a Claude Code that a driver runs, since the driver does all this itself."""
_READS_TASK_OUTPUT = ("Read", "Bash", "BashOutput", "TaskOutput")

Output = dict[str, Any] | None


def main(arguments: list[str]) -> int:
    event = None
    try:
        options = parse(["--help"] if sys.stdin.isatty() else arguments)
        if os.environ.get(SWITCHED_OFF) and not options.gate:
            return 0
        event = Event(sys.stdin.buffer.read())
        if options.bell:
            from ledger.hosts.hooks.bell import keep_bell

            return keep_bell(options, event)
        output = _respond(options, event)
    except Exception as error:
        cause = str(error) if isinstance(error, BadHook | NoLedger) else f"{type(error).__name__}: {error}"
        print(f"attention: {cause}", file=sys.stderr)
        if "--gate" in arguments:
            output = _gate_says("deny", cause)
        elif event and event.name == "PermissionRequest":
            output = {"systemMessage": f"The attention inbox gave no decision. {cause}"}
        else:
            return 1
    if output:
        print(json.dumps(output))
    return 0


def _respond(options: Options, event: Event) -> Output:
    match event.name:
        case "PermissionRequest":
            return _permission_request(options, event)
        case "PreToolUse" if options.gate:
            return _gate(options, event)
        case "UserPromptSubmit":
            _confirm(options, event, event.text("prompt"))
        case "PostToolUse" | "PostToolUseFailure":
            event.take_notes(event.asking_this)
            if event.text("tool_name") in _READS_TASK_OUTPUT:
                _confirm(options, event, json.dumps(event.fields.get("tool_response")))
        case "SubagentStop":
            event.take_notes(event.asking)
        case "Stop" | "StopFailure":
            event.take_notes(event.asking)
            failure = f"Claude Code's turn failed: {event.text('error')}" if event.name == "StopFailure" else None
            ended = event.take_notes(event.turn)
            send_errand(options, ended=ended, failure=failure, transcript=event.text("transcript_path"))
        case "SessionEnd":
            import shutil

            shutil.rmtree(event.folder, ignore_errors=True)
            send_errand(options, transcript=event.text("transcript_path"))
    return None


def _confirm(options: Options, event: Event, text: str) -> None:
    if deliveries := marked_deliveries(text):
        evidence = f"Its marker was in {event.name} of host session {event.session}."
        send_errand(options, consumed=deliveries, evidence=evidence)
        for delivery in deliveries:
            event.note(event.turn, delivery)


def _permission_request(options: Options, event: Event) -> Output:
    from ledger.hosts.hooks.permission import wait_for_answer

    answer = wait_for_answer(options, event)
    if answer is None:
        return None
    if answer.outcome == "unanswered":
        raise BadHook(answer.message)
    decision = permission_decision(*event.tool_call(), answer)
    return {"hookSpecificOutput": {"hookEventName": event.name, "decision": decision}}


def _gate_says(decision: str, reason: str, **more: object) -> dict[str, Any]:
    verdict = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": verdict | more}


def _gate(options: Options, event: Event) -> Output:
    """PreToolUse cannot add a rule to its host, so approvals for the session are kept here."""
    tool, input = event.tool_call()

    from ledger.hosts.grants import covering_keys, granted_key

    cwd = event.text("cwd") or None
    if any(event.notes(f"granted-{key}") for key in covering_keys(tool, input, cwd)):
        return _gate_says("allow", "Approved earlier for this session.")
    from ledger.hosts.hooks.permission import wait_for_answer

    answer = wait_for_answer(options, event)
    if answer is None:
        raise BadHook("The hook was ended before anyone answered.")
    if answer.outcome == "unanswered":
        raise BadHook(answer.message)
    if not answer.allows:
        stop = {"continue": False, "stopReason": answer.message} if answer.outcome == "abort" else {}
        return _gate_says("deny", answer.message) | stop
    approved = approved_input(tool, input, answer)
    if event.session and (key := granted_key(tool, input, cwd, answer)):
        event.note(f"granted-{key}", "rule")
    changed = {} if approved == input else {"updatedInput": approved}
    return _gate_says("allow", answer.message, **changed)
