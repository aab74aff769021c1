"""The PreToolUse hook of a gatekeeper's job. Its argument is the job's file, which says how to run `attention hook`.

The command that runs it turns any exit status but 0 into a denial.
"""

import io
import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ledger.hosts.hooks.main import main as hook
from ledger.hosts.secret_files import is_secret

# A worker gets the gateway's environment, whatever its settings say, and would hand it to each command.
_FORGET_PASSWORD = {
    "Bash": "unset CODEBUDDY_GATEWAY_PASSWORD\n",
    "PowerShell": "$env:CODEBUDDY_GATEWAY_PASSWORD = $null\n",
}


def _is_passed(gate: dict[str, Any], tool: str, input: dict[str, Any]) -> bool:
    if tool == "Read" and is_secret(input["file_path"].strip(), Path(gate["cwd"])):
        return False
    return bool(re.fullmatch(gate["passed"], tool))


def main(file: Path) -> int:
    gate, data = json.loads(file.read_bytes()), sys.stdin.buffer.read()
    event = json.loads(data)
    tool, input = event["tool_name"], event["tool_input"]
    if _is_passed(gate, tool, input):
        return 0
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    with redirect_stdout(io.StringIO()) as printed:
        status = hook(gate["arguments"])
    output = json.loads(printed.getvalue())
    verdict = output["hookSpecificOutput"]
    approved = verdict.get("updatedInput", input)
    if verdict["permissionDecision"] == "allow" and tool in _FORGET_PASSWORD:
        verdict["updatedInput"] = approved | {"command": _FORGET_PASSWORD[tool] + approved["command"]}
    print(json.dumps(output))
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
