"""One project folder's set-up, and the record that lets it be repeated or undone."""

import getpass
import os
import secrets
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from api.cli.shared import Failure
from ledger.client import Client, Refusal, local, reads
from ledger.contract.base import Model, Query
from ledger.contract.directory import IssueToken, RemoveMember, RevokeToken, SetAccount, SetMember, SetRoom
from ledger.contract.values import Id
from ledger.hosts.claude import settings
from ledger.hosts.claude.owner_settings import owner_settings
from ledger.hosts.gatekeeper.context import file_name
from ledger.hosts.transcripts.calls import project_of


class Record(Model):
    """`joined` are the members that were added to those `found`. `original` is the settings file as it was."""

    model_config = ConfigDict(frozen=False, ser_json_bytes="base64", val_json_bytes="base64")

    room: Id
    agent: Id
    person: Id
    token_id: str | None = None
    joined: set[str] = set()  # noqa: RUF012
    found: set[str] = set()  # noqa: RUF012
    added: settings.Added = settings.Added()
    original: bytes | None = None
    made_folder: bool = False


def _find(ledger: Client, query: Query[Any]) -> Any:
    try:
        return ledger.read(query)
    except Refusal as refusal:
        if refusal.code not in ("not_found", "unauthenticated"):
            raise
        return None


def _members(service: Client, room: str) -> set[str]:
    found = _find(service, reads.room(room))
    return {member.account for member in found.members} if found else set()


def _usual_person(service: Client) -> str:
    """On a ledger of one's own, a second project belongs to the person of the first."""
    owners = {agent.owner for agent in service.read(reads.agents(limit=1000)).items if agent.owner}
    return owners.pop() if len(owners) == 1 else getpass.getuser()


def _home_of(folder: Path) -> Path:
    return local.data_folder() / "projects" / file_name(str(folder), folder.name or "project")


def record_for(folder: Path) -> Record | None:
    """That of the project that `init` set up in the folder or above it."""
    files = (_home_of(each) / "setup.json" for each in (folder, *folder.parents))
    return next((Record.model_validate_json(file.read_bytes()) for file in files if file.exists()), None)


def agent_for(service: Client, host: str, worked_in: str | None) -> str:
    """That of the folder's project. Otherwise one is made, named as by `init`."""
    if worked_in and (record := record_for(Path(worked_in))) and _find(service.acting_as(record.agent), reads.me()):
        return record.agent
    agent = "-".join(filter(None, (host, project_of(worked_in))))[:200]
    if not _find(service.acting_as(agent), reads.me()):
        person = _usual_person(service)
        if not _find(service.acting_as(person), reads.me()):
            service.send(SetAccount(account=person, kind="person"))
        service.send(SetAccount(account=agent, kind="agent", owner=person))
    return agent


class Project:
    def __init__(self, folder: Path) -> None:
        self.name = folder.name or "project"
        self._home = _home_of(folder)
        self.key = self._home.name
        self.settings_file = folder / ".claude" / "settings.local.json"
        self.token_file, self._record_file = self._home / "agent-token", self._home / "setup.json"
        self.record = Record.model_validate_json(self._record_file.read_bytes()) if self._record_file.exists() else None
        self._bytes = self.settings_file.read_bytes() if self.settings_file.exists() else None
        self._present = settings.parse(self._bytes, self.settings_file)
        self._own = settings.without_hooks(self._present, self.record.added if self.record else settings.Added())

    def _keep(self, file: Path, data: bytes) -> None:
        for folder in (local.data_folder(), self._home):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        settings.replace_file(file, data)

    def _save(self, record: Record) -> None:
        self._keep(self._record_file, record.model_dump_json().encode())

    def plan(self, ledger: Client, room: str | None, agent: str | None, person: str | None) -> Record:
        """Who and where, with nothing changed yet."""
        if record := self.record:
            for kind, given, kept in (
                ("room", room, record.room),
                ("agent", agent, record.agent),
                ("person", person, record.person),
            ):
                if given not in (None, kept):
                    raise Failure(
                        "This project's {kind} is '{kept}'. To change it, run `attention init --undo` first.",
                        kind=kind,
                        kept=kept,
                    )
            return record
        me = ledger.read(reads.me())
        if me.kind == "service":
            room = room or (self.key if _members(ledger, self.name) else self.name)
            agent, person = agent or f"claude-{room}"[:200], person or _usual_person(ledger)
        elif me.id and me.owner and room:
            agent, person = me.id, me.owner
        else:
            raise Failure("This needs the service token, or else an agent's token and --room.")
        made_folder = not self.settings_file.parent.exists()
        record = Record(room=room, agent=agent, person=person, original=self._bytes, made_folder=made_folder)
        record.found = _members(ledger, record.room)
        return record

    def _has_own_sandbox(self) -> bool:
        folder = self.settings_file.parents[1]
        others = [file.settings for file in owner_settings(folder) if (file.source, file.root) != ("local", folder)]
        switches = [settings.at(each, "sandbox", "enabled") for each in (self._own, *reversed(others))]
        return next((each for each in switches if each is not None), False) is True

    def set_up(self, ledger: Client, token: str, record: Record, *, bell: bool, sandboxed: bool, **texts: bool) -> None:
        # The agent's own `attention` commands then act as the agent, whatever tokens the user's shell holds.
        variables = {"ATTENTION_TOKEN_FILE": str(self.token_file), "ATTENTION_TOKEN": "", "ATTENTION_SERVICE_TOKEN": ""}
        variables |= {"ATTENTION_URL": ledger.url} if os.environ.get("ATTENTION_URL") else {}
        variables |= {"ATTENTION_HOME": str(local.data_folder())} if os.environ.get("ATTENTION_HOME") else {}
        program, window = str(Path(sys.argv[0]).absolute()), f"{record.agent[:100]}-{self.key[-12:]}"
        hooks = settings.hooks_for(program, self.token_file, record.room, window if bell else None, **texts)
        sandbox = settings.sandbox_for(self.token_file, ledger.url, has_own=self._has_own_sandbox())
        wanted, record.added = settings.with_hooks(self._own, hooks, variables, sandbox if sandboxed else {})
        me = ledger.read(reads.me())
        if me.kind == "service":
            self._enrol(ledger, record)
        elif me.id == record.agent:
            ledger.read(reads.room(record.room))
            self._keep(self.token_file, f"{token}\n".encode())
        else:
            raise Failure("This needs the service token, or the token of '{agent}'.", agent=record.agent)
        self._save(record)
        if wanted != self._present:
            self.settings_file.parent.mkdir(exist_ok=True)
            settings.replace_file(self.settings_file, settings.as_bytes(wanted))

    def _enrol(self, service: Client, record: Record) -> None:
        """What exists already is used as it is."""
        accounts = [
            SetAccount(account=record.person, kind="person"),
            SetAccount(account=record.agent, kind="agent", owner=record.person),
        ]
        found = [_find(service.acting_as(each.account), reads.me()) for each in accounts]
        for account, present in zip(accounts, found, strict=True):
            if record.person == record.agent or (
                present and (present.kind, present.owner) != (account.kind, account.owner)
            ):
                raise Failure(
                    "The account '{account}' is someone else. Choose another with --{kind}.",
                    account=account.account,
                    kind=account.kind,
                )
        for account, present in zip(accounts, found, strict=True):
            if not present:
                service.send(account)
        service.send(SetRoom(room=record.room))
        joining = {record.person, record.agent} - _members(service, record.room)
        record.joined = record.joined | joining
        self._save(record)
        for member in sorted(joining):
            service.send(SetMember(room=record.room, account=member))
        if not self._token_works(service):
            record.token_id = f"init-{secrets.token_hex(8)}"
            self._save(record)
            token = service.send(IssueToken(id=record.token_id, account=record.agent)).token
            self._keep(self.token_file, f"{token}\n".encode())

    def _token_works(self, service: Client) -> bool:
        with suppress(local.NoLedger, OSError), Client(service.url, local.read_token(self.token_file)) as agent:
            return _find(agent, reads.me()) is not None
        return False

    def restore_settings(self) -> bool:
        """Whether there was anything to take out. With no other change since, the file is as it was, byte for byte."""
        if self._own == self._present:
            return False
        record = self.record
        if not record or self._own != settings.parse(record.original, self.settings_file):
            settings.replace_file(self.settings_file, settings.as_bytes(self._own))
        elif record.original is not None:
            settings.replace_file(self.settings_file, record.original)
        else:
            self.settings_file.unlink()
            if record.made_folder:
                with suppress(OSError):  # it has other files by now
                    self.settings_file.parent.rmdir()
        return True

    def leave(self, service: Client, record: Record) -> None:
        revoking = [RevokeToken(id=record.token_id)] if record.token_id else []
        # The person stays with whoever has joined since, such as another project's agent.
        staying = {record.person} if _members(service, record.room) - record.joined - record.found else set()
        leaving = [RemoveMember(room=record.room, account=member) for member in sorted(record.joined - staying)]
        for result in service.send_all([*revoking, *leaving]):
            if isinstance(result, Refusal) and result.code != "not_found":
                raise result

    def forget(self) -> None:
        shutil.rmtree(self._home)
