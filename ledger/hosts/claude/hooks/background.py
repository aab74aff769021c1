"""Leaving work to a process that outlives the hook, so that no agent waits for the ledger."""

import json
import subprocess
import sys
from typing import TYPE_CHECKING, TypedDict, Unpack

from ledger.hosts.claude.hooks.options import Options

if TYPE_CHECKING:
    from ledger.contract.permissions import TerminalAnswer


class BackgroundJob(TypedDict, total=False):
    withdraw: str
    terminal_answer: "TerminalAnswer"
    consumed: list[str]
    evidence: str
    ended: list[str]
    failure: str | None
    transcript: str


def prepare_job(options: Options, **job: Unpack[BackgroundJob]) -> "subprocess.Popen[bytes]":
    """It sets out when its standard input closes, which the system sees to however this process ends."""
    # It gets this search path, since the working folder or PYTHONPATH may have a package named `ledger` too.
    runner = subprocess.Popen(
        [sys.executable, "-P", "-c", _RUNNER, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert runner.stdin
    runner.stdin.write(json.dumps([options, job]).encode())
    runner.stdin.flush()
    return runner


def start_job(options: Options, **job: Unpack[BackgroundJob]) -> None:
    if any(job.values()):
        runner = prepare_job(options, **job)
        assert runner.stdin
        runner.stdin.close()


_RUNNER = """
import sys
sys.path[:], given = sys.argv[1:], sys.stdin.read()
from ledger.hosts.claude.hooks.runner import run
run(given)
"""
