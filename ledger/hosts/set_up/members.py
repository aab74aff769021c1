"""A project's person, agent and room in the ledger."""

import getpass
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from ledger.client import Client, Refusal, local, reads
from ledger.contract.base import Query
from ledger.contract.directory import IssueToken, RemoveMember, RevokeToken, SetAccount, SetMember, SetRoom
from ledger.hosts.claude.hooks.options import BadHook
from ledger.hosts.set_up.places import RECORD, TOKEN, HostName, home_of
from ledger.hosts.set_up.records import Record, keep, record_for
from ledger.hosts.transcripts.calls import project_of
from ledger.phrase import Phrase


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


def usual_person(service: Client) -> str:
    """On a ledger of one's own, a second project belongs to the person of the first."""
    owners = {agent.owner for agent in service.read(reads.agents(limit=1000)).items if agent.owner}
    people = owners or {each.id for each in service.read(reads.accounts(limit=2)).items if each.active}
    return people.pop() if len(people) == 1 else getpass.getuser()


def make_if_missing(service: Client, *accounts: SetAccount) -> None:
    """What exists already is used as it is."""
    found = [_find(service.acting_as(each.account), reads.me()) for each in accounts]
    for account, present in zip(accounts, found, strict=True):
        if account.account == account.owner or (
            present and (present.kind, present.owner) != (account.kind, account.owner)
        ):
            cause = Phrase(
                "The account '{account}' is someone else. Choose another with --{kind}.",
                account=account.account,
                kind=account.kind,
            )
            raise BadHook(cause)
    for account, present in zip(accounts, found, strict=True):
        if not present:
            service.send(account)


def _pair(person: str, agent: str) -> tuple[SetAccount, SetAccount]:
    return SetAccount(account=person, kind="person"), SetAccount(account=agent, kind="agent", owner=person)


def agent_for(service: Client, host: str, worked_in: str | None) -> str:
    """That of the folder's project. Otherwise one is made, named as by `init`."""
    record = worked_in and record_for(Path(worked_in), *(("codex", "claude") if host == "codex" else ("claude",)))
    if record and _find(service.acting_as(record.agent), reads.me()):
        return record.agent
    agent = "-".join(filter(None, (host, project_of(worked_in))))[:200]
    if not _find(service.acting_as(agent), reads.me()):
        make_if_missing(service, *_pair(usual_person(service), agent))
    return agent


def plan(
    ledger: Client, folder: Path, host: HostName, room: str | None, agent: str | None, person: str | None
) -> Record:
    """Who and where, with nothing changed yet."""
    me, name = ledger.read(reads.me()), folder.name or "project"
    if me.kind == "service":
        # Each agent has a room to itself, in which a message needs no mention and its last text is its reply.
        free = (each for each in (name, *[f"{name}-{host}"] * (host != "claude")) if not _members(ledger, each))
        room = room or next(free, home_of(folder, host).name)
        agent, person = agent or f"{host}-{room.removesuffix(f'-{host}')}"[:200], person or usual_person(ledger)
    elif me.id and me.owner and room:
        agent, person = me.id, me.owner
    else:
        raise BadHook(Phrase("This needs the service token, or else an agent's token and --room."))
    record = Record(room=room, agent=agent, person=person, host=host)
    record.found = _members(ledger, record.room)
    return record


def _token_works(url: str, file: Path) -> bool:
    with suppress(local.NoLedger, OSError), Client(url, local.read_token(file)) as agent:
        return _find(agent, reads.me()) is not None
    return False


def enrol(ledger: Client, token: str, home: Path, record: Record) -> None:
    """Each step is recorded before it is taken, so that whatever was done can be undone."""

    def save() -> None:
        keep(home / RECORD, record.model_dump_json().encode())

    me = ledger.read(reads.me())
    if me.kind == "service":
        make_if_missing(ledger, *_pair(record.person, record.agent))
        ledger.send(SetRoom(room=record.room))
        joining = {record.person, record.agent} - _members(ledger, record.room)
        record.joined = record.joined | joining
        save()
        for member in sorted(joining):
            ledger.send(SetMember(room=record.room, account=member))
        if _token_works(ledger.url, home / TOKEN):
            return
        record.token_id = f"init-{secrets.token_hex(8)}"
        save()
        token = ledger.send(IssueToken(id=record.token_id, account=record.agent)).token
    elif me.id == record.agent:
        ledger.read(reads.room(record.room))
        save()
    else:
        raise BadHook(Phrase("This needs the service token, or the token of '{agent}'.", agent=record.agent))
    keep(home / TOKEN, f"{token}\n".encode())


def leave(service: Client, record: Record) -> None:
    revoking = [RevokeToken(id=record.token_id)] if record.token_id else []
    # The person stays with whoever has joined since, such as another project's agent.
    staying = {record.person} if _members(service, record.room) - record.joined - record.found else set()
    leaving = [RemoveMember(room=record.room, account=member) for member in sorted(record.joined - staying)]
    for result in service.send_all([*revoking, *leaving]):
        if isinstance(result, Refusal) and result.code != "not_found":
            raise result
