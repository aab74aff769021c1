"""The hook of a gatekeeper's job. Its argument is the job's file, which says how to run `attention hook --gate`.

The command that runs it turns any exit status but 0 into a denial.
"""

import io
import json
import re
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from ledger.hosts.hooks.decisions import note_output
from ledger.hosts.hooks.main import main as hook
from ledger.hosts.secret_files import is_secret

# A worker gets the gateway's environment, whatever its settings say, and would hand it to each command.
_FORGET_PASSWORD = {
    "Bash": "unset CODEBUDDY_GATEWAY_PASSWORD\n",
    "PowerShell": "$env:CODEBUDDY_GATEWAY_PASSWORD = $null\n",
}


class _Held(io.StringIO):
    """Holds the hook's answer back. The hook still watches the real output, to see CodeBuddy hang up."""

    def fileno(self) -> int:
        return 1


def _ask(arguments: list[str], event: dict[str, Any]) -> Any:
    """Raises unless the hook printed an answer."""
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(event).encode()))
    with redirect_stdout(_Held()) as printed, suppress(SystemExit):
        hook(arguments)
    return json.loads(printed.getvalue())


def _before_call(file: Path, event: dict[str, Any], note: Path) -> Any:
    gate, tool, input = json.loads(file.read_bytes()), event["tool_name"], event["tool_input"]
    reads_a_secret = tool == "Read" and is_secret(input["file_path"].strip(), Path(gate["cwd"]))
    if re.fullmatch(gate["passed"], tool) and not reads_a_secret:
        return None
    output = _ask(gate["arguments"], event)
    verdict = output["hookSpecificOutput"]
    if verdict["permissionDecision"] == "allow" and tool in _FORGET_PASSWORD:
        approved = verdict.get("updatedInput", input)
        verdict["updatedInput"] = approved | {"command": _FORGET_PASSWORD[tool] + approved["command"]}
    # CodeBuddy gives its model a hook's words only after the call.
    if words := verdict.pop("additionalContext", None):
        note.write_text(words, "utf-8")
    return output


def _after_call(event: dict[str, Any], note: Path) -> Any:
    if not note.exists():
        return None
    words = note.read_text("utf-8")
    note.unlink()
    return note_output(event["hook_event_name"], words)


def main(file: Path) -> None:
    event = json.loads(sys.stdin.buffer.read())
    note = file.with_suffix(f".{re.sub('[^A-Za-z0-9]', '', event.get('tool_use_id', ''))[-100:]}.note")
    is_before = event["hook_event_name"] == "PreToolUse"
    if output := _before_call(file, event, note) if is_before else _after_call(event, note):
        print(json.dumps(output))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
