"""The PreToolUse hook. A project's hooks run for all its conversations, so this one acts only in a gatekeeper's jobs.

Its argument is a folder with one file for each such job, which says how to run `attention hook --gate` for it.
"""

import io
import json
import os
import re
import sys
from pathlib import Path

from ledger.hosts.hooks.main import main as hook


def main(folder: Path) -> int:
    job = Path(os.environ.get("CODEBUDDY_JOB_DIR", "")).name
    if not job or not (file := folder / f"{job}.json").exists():
        return 0
    gate, event = json.loads(file.read_bytes()), sys.stdin.buffer.read()
    if re.fullmatch(gate["passed"], json.loads(event)["tool_name"]):
        return 0
    sys.stdin = io.TextIOWrapper(io.BytesIO(event))
    return hook(gate["arguments"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
