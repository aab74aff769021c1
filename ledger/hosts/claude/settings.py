"""Adding the hooks to a Claude Code settings file, and taking out again just what was added."""

import json
import os
import re
import shutil
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ledger.client import local
from ledger.contract.base import Model
from ledger.hosts.claude.hooks.options import BadHook
from ledger.hosts.set_up.places import KEY_IN_TOKEN_PATH
from ledger.hosts.words import split_command

Settings = dict[str, Any]
Keys = tuple[str, ...]

# Told by their form and not from a record, so that a project that was moved or copied never ends up with two sets.
_is_ours = re.compile(f" hook ['\"]?(--token-file=.*{KEY_IN_TOKEN_PATH}|--global )").search
_RETIRED_RULES = [
    *(f"Bash(*attention {command}*)" for command in ("approve", "deny", "resolve", "link", "init")),
    *(f"Bash(*attention send {verb}*)" for verb in ("decide", "resolve", "issue", "set", "batch")),
]
"""Rules of an earlier `init`, which also refuse harmless commands. All together, they are surely not the owner's."""


class Added(Model):
    """What was not there before: deny rules, variables, other lists' items, switches with their earlier values, and
    the paths of the lists and objects that hold them."""

    rules: list[str] = []  # noqa: RUF012
    variables: list[str] = []  # noqa: RUF012
    items: list[tuple[Keys, str]] = []  # noqa: RUF012
    switches: list[tuple[Keys, Any]] = []  # noqa: RUF012
    containers: list[list[str]] = []  # noqa: RUF012


def sandbox_for(token_file: Path | None, url: str, *, has_own: bool) -> dict[Keys, bool | list[str]]:
    """A sandbox that hides the data folder and little else. The owner's own is opened only for the agent to reply."""
    replying: dict[Keys, bool | list[str]] = {
        # The deny rules say this too, but the sandbox misses one with brackets in its path.
        ("sandbox", "filesystem", "denyRead"): [str(local.data_folder())],
        ("sandbox", "filesystem", "allowRead"): [str(each) for each in (token_file, local.servers_folder()) if each],
        ("sandbox", "network", "allowedDomains"): [urlsplit(url).hostname or ""],
        # Or an allow rule would let a command leave the sandbox unasked.
        ("permissions", "ask"): ["Bash(dangerouslyDisableSandbox:true)"],
    }
    if has_own:
        return replying
    return replying | {
        ("sandbox", "enabled"): True,
        ("sandbox", "failIfUnavailable"): True,
        ("sandbox", "autoAllowBashIfSandboxed"): False,
        ("sandbox", "filesystem", "allowWrite"): ["/"],
        ("sandbox", "network", "allowedDomains"): ["*"],
        ("sandbox", "network", "allowLocalBinding"): True,
    }


def parse(data: bytes | None, path: Path) -> Settings:
    try:
        settings = json.loads(data) if data and data.strip(b"\xef\xbb\xbf \t\r\n") else {}
    except (ValueError, RecursionError) as error:
        raise BadHook(f"{path} is not valid JSON: {error}. Mend it, and run this again.") from None
    if not isinstance(settings, dict):
        raise BadHook(f"{path} does not hold a JSON object. Mend it, and run this again.")
    return settings


def with_hooks(
    before: Settings, hooks: dict[str, list[Settings]], variables: dict[str, str], more: dict[Keys, bool | list[str]]
) -> tuple[Settings, Added]:
    """`more` has switches to set, and lists to add to."""
    settings, containers = deepcopy(before), []

    def container(empty: Any, *keys: str) -> Any:
        parent = container({}, *keys[:-1]) if keys[1:] else settings
        if keys[-1] not in parent:
            containers.append(list(keys))
        if type(parent.setdefault(keys[-1], empty)) is not type(empty):
            wanted = "an object" if empty == {} else "a list"
            raise BadHook(f"In the host's settings, {'.'.join(keys)} is not {wanted}. Mend it, and run this again.")
        return parent[keys[-1]]

    for event, commands in hooks.items():
        container([], "hooks", event).append({"hooks": commands})
    environment = container({}, "env") if variables else {}
    names = [name for name in variables if name not in environment]
    environment |= {name: variables[name] for name in names}
    items, switches = [], []
    for keys, wanted in more.items():
        if isinstance(wanted, list):
            present = container([], *keys)
            new = [item for item in wanted if item not in present]
            present += new
            items += [(keys, item) for item in new]
        else:
            switches.append((keys, at(settings, *keys)))
            container({}, *keys[:-1])[keys[-1]] = wanted
    return settings, Added(variables=names, items=items, switches=switches, containers=containers)


def at(settings: Settings, *keys: str) -> Any:
    found: Any = settings
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def words_of_ours(hook: Any) -> list[str] | None:
    """The program and arguments of a hook that `init` wrote."""
    command, arguments = str(at(hook, "command")), at(hook, "args")
    if isinstance(arguments, list):
        words = [command, *map(str, arguments)]
        return words if _is_ours(" ".join(words)) else None
    return split_command(command) if _is_ours(command) else None


def _without_our_hooks(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        if isinstance(hooks := at(group, "hooks"), list) and hooks:
            hooks[:] = [hook for hook in hooks if words_of_ours(hook) is None]
            if not hooks:
                continue
        kept.append(group)
    return kept


def without_hooks(present: Settings, added: Added) -> Settings:
    settings = deepcopy(present)
    if isinstance(hooks := at(settings, "hooks"), dict):
        hooks |= {event: _without_our_hooks(groups) for event, groups in hooks.items() if isinstance(groups, list)}
    if isinstance(denied := at(settings, "permissions", "deny"), list):
        denied[:] = [rule for rule in denied if rule not in added.rules]
        if all(rule in denied for rule in _RETIRED_RULES):
            denied[:] = [rule for rule in denied if rule not in _RETIRED_RULES]
    if isinstance(readable := at(settings, "sandbox", "filesystem", "allowRead"), list):
        readable[:] = [path for path in readable if not re.search(KEY_IN_TOKEN_PATH, str(path))]
    for keys, item in added.items:
        if isinstance(present := at(settings, *keys), list) and item in present:
            present.remove(item)
    for keys, earlier in added.switches:
        if isinstance(parent := at(settings, *keys[:-1]), dict):
            parent[keys[-1]] = earlier
            if earlier is None:
                del parent[keys[-1]]
    if isinstance(environment := at(settings, "env"), dict):
        for name in added.variables:
            environment.pop(name, None)
        if re.search(KEY_IN_TOKEN_PATH, str(environment.get("ATTENTION_TOKEN_FILE"))):
            del environment["ATTENTION_TOKEN_FILE"]
    for path in reversed(added.containers):
        if at(settings, *path) in ([], {}):
            del at(settings, *path[:-1])[path[-1]]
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
