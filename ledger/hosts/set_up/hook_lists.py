"""The hooks that `init` writes, for each host."""

import shlex
import subprocess
import sys
from typing import NamedTuple

from ledger.hosts.claude.settings import Settings
from ledger.hosts.set_up.places import HostName

_A_DAY = 86400
_LONGEST_TIMER = 2_000_000
"""Seconds. Claude Code ends even a background hook at its timeout, and its timers hold 2**31 milliseconds."""
_SHARED = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStop", "Stop", "SessionEnd")
_REPORTED = {
    "claude": (*_SHARED, "PostToolUseFailure", "Elicitation", "ElicitationResult", "Notification", "StopFailure"),
    "codex": (*_SHARED, "Interrupt"),
}
_START_THE_BELL = {
    "claude": ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure"),
    "codex": ("Stop", "Interrupt"),
}
_ASKING = "Waiting for your answer in the inbox: attention approve"


class Choices(NamedTuple):
    bell: bool
    reply: bool
    send_text: bool
    branch_cards: bool
    serve: bool


def _command(host: HostName, words: list[str]) -> Settings:
    if sys.platform != "win32":
        return {"command": shlex.join(words)}
    # Which shell runs a hook there is the user's setting. With `args`, Claude Code uses none.
    return {"command": words[0], "args": words[1:]} if host == "claude" else {"command": subprocess.list2cmdline(words)}


def hooks_for(host: HostName, start: list[str], choices: Choices) -> dict[str, list[Settings]]:
    """`start` is the program, `hook`, and the options that say whose hooks they are."""

    def hook(*arguments: str, **settings: object) -> Settings:
        return {"type": "command", **_command(host, [*start, *arguments]), **settings}

    # Codex shows no prompt of its own while a hook runs.
    shown = {"statusMessage": _ASKING} if host == "codex" else {}
    hooks = {"PermissionRequest": [hook(f"--timeout={_A_DAY}", "--notes", timeout=_A_DAY, **shown)]}
    reporting = ["--send-text"] * choices.send_text + ["--branch-cards"] * choices.branch_cards
    for name in _REPORTED[host]:
        hooks[name] = [
            hook(*reporting, *["--serve"] * (choices.serve and name in ("SessionStart", "UserPromptSubmit")))
        ]
    waiting = {"asyncRewake": True, "timeout": _LONGEST_TIMER} if host == "claude" else {}
    for name in _START_THE_BELL[host] if choices.bell else ():
        hooks[name].append(hook("--bell", *["--reply-if-private"] * choices.reply, **waiting))
    return hooks
