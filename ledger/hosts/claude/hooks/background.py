"""Leaving work to a process that outlives the hook, so that no agent waits for the ledger."""

import json
import subprocess
import sys
from typing import TYPE_CHECKING

from ledger.hosts.claude.hooks.options import Options

if TYPE_CHECKING:
    from ledger.contract.permissions import TerminalAnswer


def detached(module: str, given: object) -> "subprocess.Popen[bytes]":
    """Calls the module's `run` once its standard input closes, which the system sees to however this process ends."""
    # It gets this search path, since the working folder or PYTHONPATH may have a package named `ledger` too.
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _RUNNER.format(module), *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    process.stdin.write(json.dumps(given).encode())
    process.stdin.flush()
    return process


def start(module: str, given: object) -> None:
    stdin = detached(module, given).stdin
    assert stdin
    stdin.close()


def withdraw(options: Options, request: str, answer: "TerminalAnswer") -> None:
    start("runner", [options, request, answer])


_RUNNER = """
import json, sys
sys.path[:], given = sys.argv[1:], json.load(sys.stdin)
from ledger.hosts.claude.hooks.{} import run
run(*given)
"""
