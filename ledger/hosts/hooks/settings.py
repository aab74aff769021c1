"""Adding the hooks to a Claude Code settings file, and taking out again just what was added."""

import json
import os
import re
import shlex
import shutil
from copy import deepcopy
from pathlib import Path
from typing import Any

from ledger.contract.base import Model
from ledger.hosts.hooks.guards import deny_rules
from ledger.hosts.hooks.options import BadHook

Settings = dict[str, Any]

_A_DAY = 86400
_LONGEST_TIMER = 2_000_000
"""Seconds. Claude Code ends even a background hook at its timeout, and its timers hold 2**31 milliseconds."""
_REPORTED = (
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "SessionEnd",
)
_START_THE_BELL = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure")
# Told by their form and not from a record, so that a project that was moved or copied never ends up with two sets.
_TOKEN_FILE = r"projects[/\\][\w-]+[/\\]agent-token"
_is_ours = re.compile(f" hook '?--token-file=.*{_TOKEN_FILE}").search


class Added(Model):
    """What was not there before: deny rules, variables, and the paths of the lists and objects that hold them."""

    rules: list[str] = []  # noqa: RUF012
    variables: list[str] = []  # noqa: RUF012
    containers: list[list[str]] = []  # noqa: RUF012


def hooks_for(program: str, token_file: Path, room: str, window: str | None) -> dict[str, list[Settings]]:
    def hook(*arguments: str, **settings: object) -> Settings:
        command = [program, "hook", f"--token-file={token_file}", f"--room={room}", *arguments]
        return {"type": "command", "command": shlex.join(command), **settings}

    hooks = {"PermissionRequest": [hook(f"--timeout={_A_DAY}", "--notes", timeout=_A_DAY)]} | {
        name: [hook()] for name in _REPORTED
    }
    for name in _START_THE_BELL if window else ():
        hooks.setdefault(name, []).append(
            hook("--bell", f"--window={window}", asyncRewake=True, timeout=_LONGEST_TIMER)
        )
    return hooks


def parse(data: bytes | None, path: Path) -> Settings:
    try:
        settings = json.loads(data) if data and data.strip(b"\xef\xbb\xbf \t\r\n") else {}
    except (ValueError, RecursionError) as error:
        raise BadHook(f"{path} is not valid JSON: {error}. Mend it, and run this again.") from None
    if not isinstance(settings, dict):
        raise BadHook(f"{path} does not hold a JSON object. Mend it, and run this again.")
    return settings


def with_hooks(before: Settings, hooks: dict[str, list[Settings]], variables: dict[str, str]) -> tuple[Settings, Added]:
    settings, containers = deepcopy(before), []

    def container(empty: Any, *keys: str) -> Any:
        parent = container({}, *keys[:-1]) if keys[1:] else settings
        if keys[-1] not in parent:
            containers.append(list(keys))
        if type(parent.setdefault(keys[-1], empty)) is not type(empty):
            wanted = "an object" if empty == {} else "a list"
            raise BadHook(f"In Claude Code's settings, {'.'.join(keys)} is not {wanted}. Mend it, and run this again.")
        return parent[keys[-1]]

    for event, commands in hooks.items():
        container([], "hooks", event).append({"hooks": commands})
    denied, environment = container([], "permissions", "deny"), container({}, "env")
    rules = [rule for rule in deny_rules() if rule not in denied]
    names = [name for name in variables if name not in environment]
    denied += rules
    environment |= {name: variables[name] for name in names}
    return settings, Added(rules=rules, variables=names, containers=containers)


def _at(settings: Settings, *keys: str) -> Any:
    found: Any = settings
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def _without_our_hooks(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        if isinstance(hooks := _at(group, "hooks"), list) and hooks:
            hooks[:] = [hook for hook in hooks if not _is_ours(str(_at(hook, "command")))]
            if not hooks:
                continue
        kept.append(group)
    return kept


def without_hooks(present: Settings, added: Added) -> Settings:
    settings = deepcopy(present)
    if isinstance(hooks := _at(settings, "hooks"), dict):
        hooks |= {event: _without_our_hooks(groups) for event, groups in hooks.items() if isinstance(groups, list)}
    if isinstance(denied := _at(settings, "permissions", "deny"), list):
        denied[:] = [rule for rule in denied if rule not in added.rules]
    if isinstance(environment := _at(settings, "env"), dict):
        for name in added.variables:
            environment.pop(name, None)
        if re.search(_TOKEN_FILE, str(environment.get("ATTENTION_TOKEN_FILE"))):
            del environment["ATTENTION_TOKEN_FILE"]
    for keys in reversed(added.containers):
        if _at(settings, *keys) in ([], {}):
            del _at(settings, *keys[:-1])[keys[-1]]
    return settings


def as_bytes(settings: Settings) -> bytes:
    return (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def replace_file(path: Path, data: bytes) -> None:
    """At one stroke, since a running Claude Code reloads its settings. A link stays a link."""
    path = path.resolve()
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        draft.touch(0o600)
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
