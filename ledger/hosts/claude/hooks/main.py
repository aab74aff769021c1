"""Which event gets what."""

import json
import os
import sys
from typing import Any

from ledger.client.local import NoLedger
from ledger.hosts.claude.decisions import gate_output
from ledger.hosts.claude.hooks.calls import Call
from ledger.hosts.claude.hooks.event import Event
from ledger.hosts.claude.hooks.newsbox import Newsbox
from ledger.hosts.claude.hooks.options import BadHook, Options, parse
from ledger.hosts.claude.hooks.projects import acting_for
from ledger.hosts.gatekeeper.marker import marked_deliveries, who_wrote_what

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
        if options.serve:
            from ledger.client.starting import start_if_missing

            start_if_missing()
        if (acting := acting_for(options, event)) is None:
            return 0
        if (options := acting).bell:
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
        case "PreToolUse":
            return _before_a_tool(options, event)
        case "PostToolUse" | "PostToolUseFailure":
            Newsbox.of(options, event).note_activity()
            reads_output = event.text("tool_name") in _READS_TASK_OUTPUT
            if reads_output and (deliveries := marked_deliveries(json.dumps(event.fields.get("tool_response")))):
                _tell(options, event, deliveries)
            return Call(event).end(options)
        case "SubagentStop":
            event.take_notes(event.asking)
        case "Stop" | "StopFailure" | "Interrupt":
            event.take_notes(event.asking)
            _tell(options, event, [])
        case "SessionEnd":
            import shutil

            shutil.rmtree(event.folder, ignore_errors=True)
            _tell(options, event, [])
        case "UserPromptSubmit" | "Elicitation" | "ElicitationResult" | "Notification":
            _tell(options, event, deliveries := marked_deliveries(event.text("prompt")))
            # Of a ring, Claude Code itself shows only that some hook spoke.
            if deliveries and not event.is_from_codex and (said := who_wrote_what(event.text("prompt"))):
                return {"systemMessage": said}
    return None


def _before_a_tool(options: Options, event: Event) -> Output:
    box = Newsbox.of(options, event)
    box.note_activity()
    if (reason := box.stop_reason) is None or not box.has_follower:
        return None
    if event.is_from_codex:
        # No hook can end its turn, and one that tries is ignored altogether.
        return gate_output("deny", f"{reason} Use no more tools, and end your turn now.")
    if not event.text("agent_id"):
        _tell(options, event, [], halted=True)
    return gate_output("deny", reason) | {"continue": False, "stopReason": reason}


def _tell(options: Options, event: Event, deliveries: list[str], *, halted: bool = False) -> None:
    # Imported late, since most tool calls have no news.
    from ledger.hosts.claude.hooks import news

    news.tell(options, event, deliveries, news.HALTED if halted else "")
