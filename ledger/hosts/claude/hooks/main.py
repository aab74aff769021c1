"""Which event gets what."""

import json
import os
import sys
from typing import Any

from ledger.client.local import NoLedger
from ledger.hosts.claude.decisions import gate_output
from ledger.hosts.claude.hooks.background import start_job
from ledger.hosts.claude.hooks.calls import Call
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.options import BadHook, Options, parse
from ledger.hosts.gatekeeper.marker import marked_deliveries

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
            from ledger.hosts.claude.hooks.bell import keep_bell

            return keep_bell(options, event)
        output = _respond(options, event)
    except Exception as error:
        cause = str(error) if isinstance(error, BadHook | NoLedger) else f"{type(error).__name__}: {error}"
        print(f"attention: {cause}", file=sys.stderr)
        if "--gate" in arguments:
            output = gate_output("deny", cause)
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
            from ledger.hosts.claude.hooks.deciding import permission_request

            return permission_request(options, event)
        case "PreToolUse" if options.gate:
            from ledger.hosts.claude.hooks.deciding import gate

            return gate(options, event)
        case "UserPromptSubmit":
            _confirm(options, event, event.text("prompt"))
        case "PostToolUse" | "PostToolUseFailure":
            if event.text("tool_name") in _READS_TASK_OUTPUT:
                _confirm(options, event, json.dumps(event.fields.get("tool_response")))
            return Call(event).end(options)
        case "SubagentStop":
            event.take_notes(event.asking)
        case "Stop" | "StopFailure":
            event.take_notes(event.asking)
            failure = f"Claude Code's turn failed: {event.text('error')}" if event.name == "StopFailure" else None
            ended = event.take_notes(event.turn)
            start_job(options, ended=ended, failure=failure, transcript=event.text("transcript_path"))
        case "SessionEnd":
            import shutil

            shutil.rmtree(event.folder, ignore_errors=True)
            start_job(options, transcript=event.text("transcript_path"))
    return None


def _confirm(options: Options, event: Event, text: str) -> None:
    if deliveries := marked_deliveries(text):
        evidence = f"Its marker was in {event.name} of host session {event.session}."
        start_job(options, consumed=deliveries, evidence=evidence)
        for delivery in deliveries:
            event.note(event.turn, delivery)
