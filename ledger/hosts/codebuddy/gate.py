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

from ledger.hosts.claude.hooks.main import main as hook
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


def _decision(arguments: list[str], tool: str, input: dict[str, Any]) -> Any:
    """Raises unless the hook printed one."""
    with redirect_stdout(_Held()) as printed, suppress(SystemExit):
        hook(arguments)
    output = json.loads(printed.getvalue())
    verdict = output["hookSpecificOutput"]
    if verdict["permissionDecision"] == "allow" and tool in _FORGET_PASSWORD:
        approved = verdict.get("updatedInput", input)
        verdict["updatedInput"] = approved | {"command": _FORGET_PASSWORD[tool] + approved["command"]}
    return output


def main(file: Path) -> None:
    gate, data = json.loads(file.read_bytes()), sys.stdin.buffer.read()
    sys.stdin, event = io.TextIOWrapper(io.BytesIO(data)), json.loads(data)
    tool, input = event["tool_name"], event["tool_input"]
    reads_a_secret = tool == "Read" and is_secret(input["file_path"].strip(), Path(gate["cwd"]))
    if re.fullmatch(gate["passed"], tool) and not reads_a_secret:
        return
    if event["hook_event_name"] == "PreToolUse":
        print(json.dumps(_decision(gate["arguments"], tool, input)))
    else:
        hook(gate["arguments"])  # which passes on an approver's note


if __name__ == "__main__":
    main(Path(sys.argv[1]))
