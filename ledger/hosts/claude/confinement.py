"""What the sentinel may do without asking. Anyone in a room can write what it reads, so that is little.

Claude Code lets a tool run when a hook fails. So its rules send every doubtful call to the driver, which lets the
harmless ones through: a driver that has died lets nothing through.
"""

import os
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from claude_agent_sdk import SandboxSettings

from ledger.client import local
from ledger.contract.scopes import file_of, session_scope
from ledger.hosts.claude.owner_settings import SettingsFile, config_folder, owner_settings
from ledger.hosts.claude.sandbox import deny_rules, rule_path
from ledger.hosts.secret_files import SECRET_NAMES, is_secret

# Named one by one, so that a tool of a later Claude Code is off until someone has looked at it.
_TOOLS = (
    "Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "Bash", "WebFetch", "WebSearch",
    "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "Agent",
    "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskStop", "ToolSearch",
)  # fmt: skip
_ALWAYS_ASKED = (
    # Claude Code's "read-only" commands and its searches print any file of the project, whatever is asked for Read.
    "Bash",
    "Grep",
    "WebFetch",
    "Agent(isolation:*)",
)
_is_one_command = re.compile(r"[\w ./:=@,+%-]+").fullmatch
_is_one_glob = re.compile(r"([\w*?./!-]|\{[\w*?.,/-]*\})*").fullmatch


def _rules(files: list[SettingsFile], kind: str) -> list[str]:
    """A path with one leading slash starts from its settings file's root, which the rule loses when it is copied."""
    rules = []
    for file in files:
        for rule in file.strings("permissions", kind):
            rules.append(rule)
            if anchored := re.fullmatch(r"(Read|Edit)\((/[^/].*)\)", rule):
                rules.append(f"{anchored[1]}({rule_path(file.root)}{anchored[2]})")
    return rules


def _hidden_paths(files: list[SettingsFile], kind: str) -> list[str]:
    return [
        path if path.startswith(("~", "/")) else str(file.root / path)
        for file in files
        for path in file.strings("sandbox", "filesystem", kind)
    ]


def _names_command(rule: str, command: str) -> bool:
    if not (match := re.fullmatch(r"Bash(?:\((.+)\))?", rule)):
        return False
    pattern = re.sub(r":\*$", " *", match[1] or "*")
    return command == pattern.removesuffix(" *") or bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), command))


@dataclass(frozen=True)
class Confinement:
    """The owner's restrictions always hold. What the owner allows holds only if it is in a `loaded` source."""

    cwd: Path
    tools: list[str]
    permissions: dict[str, list[str]]
    sandbox: SandboxSettings | None
    owner_allows: list[str]
    owner_asks: list[str]

    @classmethod
    def read(cls, cwd: Path, ledger_url: str, loaded: Collection[str], *, sandboxed: bool) -> "Confinement":
        files, config = owner_settings(cwd), rule_path(config_folder())
        # Even with auto memory off, its folder is open to the file tools. So are other conversations' files.
        memories = [f"{config}/projects/*/memory"] + [
            rule_path(Path(folder).expanduser())
            for file in files
            if isinstance(folder := file.settings.get("autoMemoryDirectory"), str) and folder
        ]
        temporary = "Temp/claude"
        if sys.platform != "win32":
            temporary = f"claude-{os.getuid()}"
        private = [f"{config}/**", f"//**/{temporary}/**"]
        secret = [f"**/{name}{inside}" for name in SECRET_NAMES for inside in ("", "/**")]
        owner_asks = _rules(files, "ask")
        permissions = {
            "deny": [
                *deny_rules(),
                *(f"{tool}({folder}/**)" for tool in ("Read", "Edit") for folder in memories),
                *_rules(files, "deny"),
            ],
            "ask": [
                *_ALWAYS_ASKED,
                *(f"Read({path})" for path in private + secret),
                *(f"Edit({path})" for path in [f"{config}/projects/**", *secret]),
                *owner_asks,
            ],
        }
        sandbox: SandboxSettings = {
            "enabled": True,
            "failIfUnavailable": True,
            "autoAllowBashIfSandboxed": False,
            "allowUnsandboxedCommands": False,
            "filesystem": {
                "denyRead": [str(local.data_folder()), *_hidden_paths(files, "denyRead")],
                "denyWrite": _hidden_paths(files, "denyWrite"),
            },
            "network": {
                "allowedDomains": [urlsplit(ledger_url).netloc.rpartition("@")[2]],
                "deniedDomains": [
                    host for file in files for host in file.strings("sandbox", "network", "deniedDomains")
                ],
            },
        }
        owner_allows = _rules([file for file in files if file.source in loaded], "allow")
        tools = [*_TOOLS, "Skill"] if loaded else list(_TOOLS)
        return cls(cwd, tools, permissions, sandbox if sandboxed else None, owner_allows, owner_asks)

    def unasked(self, tool: str, input: dict[str, Any], session: str) -> dict[str, Any] | None:
        """The input with which a call may run without a request, if there is one."""
        match tool:
            case "Grep":
                return self._search_without_secrets(input)
            case "Read" if self._is_own_output(input["file_path"], session):
                return input
            case "Bash" if _is_one_command(input["command"]) and self._owner_allows(tool, input["command"]):
                return input
            case "WebFetch" if self._owner_allows(tool, input["url"]):
                return input
        return None

    def may_be_granted(self, tool: str, input: dict[str, Any]) -> bool:
        """An approval for the whole project does not reach the files that need a request of their own."""
        if session_scope(tool, input, str(self.cwd)).kind != "folder":
            return True
        owner_may_ask = any(rule.startswith("Read(" if tool == "Read" else "Edit(") for rule in self.owner_asks)
        return not (owner_may_ask or is_secret(str(file_of(tool, input, str(self.cwd))), self.cwd))

    def _owner_allows(self, tool: str, subject: str) -> bool:
        def names_it(rule: str) -> bool:
            if tool == "Bash":
                return _names_command(rule, " ".join(subject.split()))
            return "\\" not in subject and rule in (tool, f"{tool}(domain:{urlsplit(subject).hostname})")

        return any(map(names_it, self.owner_allows)) and not any(map(names_it, self.owner_asks))

    def _existing(self, name: str) -> Path | None:
        """None also for a name that Claude Code, which trims it, might take for another."""
        path = (self.cwd / name).resolve()
        is_plain = all(text.isprintable() and text == text.strip() for text in (name, str(path)))
        return path if is_plain and not name.startswith("~") and path.exists() else None

    def _is_own_output(self, name: str, session: str) -> bool:
        """Long results and background tasks are written to folders that are named after the conversation."""
        path = self._existing(name)
        return path is not None and session in path.parent.parts and not path.is_relative_to(self.cwd)

    def _search_without_secrets(self, input: dict[str, Any]) -> dict[str, Any] | None:
        path, glob = self._existing(input.get("path") or "."), input.get("glob") or ""
        if not (path and path.is_relative_to(self.cwd) and _is_one_glob(glob)):
            return None
        if path.is_relative_to(config_folder()) or config_folder().is_relative_to(path):
            return None
        if is_secret(str(path), self.cwd) or any(rule.startswith(("Read", "Grep")) for rule in self.owner_asks):
            return None
        # Of several globs, the last that matches decides.
        return input | {"glob": " ".join([glob, *(f"!{name}" for name in SECRET_NAMES)]).strip()}
