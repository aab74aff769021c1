"""Putting the hooks into a project's settings or the user's, and taking them out again."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from ledger.client import Client, local
from ledger.contract.directory import SetAccount
from ledger.hosts.claude import settings
from ledger.hosts.claude.owner_settings import owner_settings
from ledger.hosts.claude.sandbox import deny_rules
from ledger.hosts.set_up import members, records
from ledger.hosts.set_up.hook_lists import Choices, hooks_for
from ledger.hosts.set_up.places import TOKEN, HostName, home_of, project_settings, user_settings
from ledger.hosts.set_up.records import Changes, Record
from ledger.hosts.set_up.settings_file import SettingsFile


def _given_url(ledger: Client) -> str | None:
    return ledger.url if os.environ.get("ATTENTION_URL") else None


def _wanted(
    file: SettingsFile,
    host: HostName,
    whose: list[str],
    choices: Choices,
    sandbox: dict[settings.Keys, bool | list[str]],
) -> settings.Settings:
    """The settings with the hooks. It notes in the file's `changes` what it adds."""
    program = str(Path(sys.argv[0]).absolute())
    home = [f"--home={local.data_folder()}"] if os.environ.get("ATTENTION_HOME") else []
    hooks = hooks_for(host, [program, "hook", *whose, *home, *["--host=codex"] * (host == "codex")], choices)
    # The agent's own `attention` commands then act as the agent, whatever tokens the user's shell holds.
    variables = {"ATTENTION_TOKEN": "", "ATTENTION_SERVICE_TOKEN": ""}
    for option, _, value in (each.partition("=") for each in (*whose, *home)):
        if option in ("--token-file", "--url", "--home"):
            variables[f"ATTENTION_{option[2:].upper().replace('-', '_')}"] = value
    more = sandbox | {("permissions", "deny"): deny_rules()}
    more |= {("permissions", "allow"): [f"Bash({shlex.quote(program)} send no_reply *)"]} if choices.bell else {}
    wanted, file.changes.added = settings.with_hooks(
        file.own, hooks, *((variables, more) if host == "claude" else ({}, {}))
    )
    return wanted


class Project:
    def __init__(self, folder: Path, host: HostName) -> None:
        self.folder, self.host, self.home = folder, host, home_of(folder, host)
        copied_from = records.follow_move(folder, host)
        self.record = records.read(self.home)
        installed = self.record if self.record and not self.record.by_first_use else copied_from
        changes = installed and Changes(**{name: getattr(installed, name) for name in Changes.model_fields})
        self.file = SettingsFile(project_settings(folder, host), changes)

    def _has_own_sandbox(self) -> bool:
        others = [
            each.settings for each in owner_settings(self.folder) if (each.source, each.root) != ("local", self.folder)
        ]
        switches = [settings.at(each, "sandbox", "enabled") for each in (self.file.own, *reversed(others))]
        return next((each for each in switches if each is not None), False) is True

    def set_up(self, ledger: Client, token: str, record: Record, choices: Choices, *, sandboxed: bool) -> None:
        record.folder, record.url, record.by_first_use = str(self.folder), _given_url(ledger), False
        whose = [
            f"--token-file={self.home / TOKEN}",
            f"--room={record.room}",
            *[f"--url={record.url}"] * bool(record.url),
        ]
        sandbox = (
            settings.sandbox_for(self.home / TOKEN, ledger.url, has_own=self._has_own_sandbox()) if sandboxed else {}
        )
        wanted = _wanted(self.file, self.host, whose, choices, sandbox)
        members.enrol(ledger, token, self.home, record.model_copy(update=dict(self.file.changes)))
        self.file.write(wanted)

    def forget(self) -> None:
        if self.record:
            shutil.rmtree(self.home)


class Everywhere:
    """The user's own settings, whose hooks run in every project."""

    def __init__(self, host: HostName) -> None:
        self.host, self._changes_file = host, local.data_folder() / f"global-{host}.json"
        is_installed = self._changes_file.exists()
        changes = Changes.model_validate_json(self._changes_file.read_bytes()) if is_installed else None
        self.file = SettingsFile(user_settings(host), changes)

    def set_up(self, service: Client, person: str, choices: Choices, *, sandboxed: bool) -> None:
        has_own = settings.at(self.file.own, "sandbox", "enabled") is True
        sandbox = settings.sandbox_for(None, service.url, has_own=has_own) if sandboxed else {}
        wanted = _wanted(self.file, self.host, ["--global", f"--person={person}"], choices, sandbox)
        members.make_if_missing(service, SetAccount(account=person, kind="person"))
        records.keep(self._changes_file, self.file.changes.model_dump_json().encode())
        self.file.write(wanted)

    def projects(self) -> list[tuple[Path, Record]]:
        return [(home, each) for home, each in records.every_record() if each.by_first_use and each.host == self.host]

    def forget(self) -> None:
        for home, _ in self.projects():
            shutil.rmtree(home)
        self._changes_file.unlink(missing_ok=True)
