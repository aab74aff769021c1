"""`attention init`."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.shared import Failure, language
from api.locale import Words
from api.visible import visible
from ledger.client import local

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.hosts.set_up.hook_lists import Choices
    from ledger.hosts.set_up.installing import Everywhere, Project
    from ledger.hosts.set_up.places import HostName
    from ledger.hosts.set_up.records import Record

app = typer.Typer()

_HOSTS = {"claude": "Claude Code", "codex": "Codex"}
_DONE = Words("{host} in this folder is now the agent {agent}, in the room {room} with you ({person}).")
_DONE_EVERYWHERE = Words("{host} now asks you ({person}) in every project. Each gets its agent and room at first use.")
_WHERE = Words("Its settings are in {file}. `attention init {options}` takes them out.")
_SANDBOXED = Words("Its commands now run in Claude Code's sandbox, which hides your token from them.")
_TRUST = Words("Codex asks once whether to trust the new hooks. From then on it asks for approvals only in the inbox.")
_NEXT = Words("Next:")
_SERVE = Words("Start the ledger, and leave it running:")
_START = Words("Start {host}:")
_START_BOTH = Words("Start {host}, which also starts the ledger:")
_ANSWER = Words("When it asks for permission, answer from another terminal:")
_WAKE = Words("Wake it with a message:")
_LINK = Words("Or answer in the panel (the link works once, for 10 min):")
_PHONE = Words("To answer from your phone:")
_UNDONE = Words("Took out what `attention init` added. The ledger keeps its history.")
_NOTHING = Words("There is nothing to undo here.")


@app.command()
def init(
    everywhere: Annotated[bool, typer.Option("--global", help="Every project, each at its first use.")] = False,
    codex: Annotated[bool, typer.Option("--codex", help="Codex, in place of Claude Code.")] = False,
    room: Annotated[str | None, typer.Option(metavar="ID", help="The room.", show_default="this folder's name")] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="The agent.", show_default="claude-ROOM")] = None,
    person: Annotated[str | None, typer.Option(metavar="ID", help="You.", show_default="your user name")] = None,
    bell: Annotated[bool, typer.Option(help="Let messages wake an open session.")] = True,
    sandbox: Annotated[bool, typer.Option(help="Hide your token from the programs that Claude Code runs.")] = True,
    reply: Annotated[bool, typer.Option(help="Post its last text, while the room holds only you and it.")] = True,
    serve: Annotated[bool, typer.Option(help="Let a session start this machine's ledger if it is not running.")] = True,
    send_text: Annotated[
        bool, typer.Option("--send-text", help="Send typed turns' titles and last texts to another machine's ledger.")
    ] = False,
    branch_cards: Annotated[
        bool, typer.Option("--branch-cards", help="Book usage to a card for each git branch.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take out what this added.")] = False,
) -> None:
    """Connect Claude Code or Codex, in this folder or everywhere, to your inbox. It is safe to repeat."""
    from ledger.hosts.set_up.hook_lists import Choices
    from ledger.hosts.set_up.installing import Everywhere, Project

    if everywhere and (room or agent or os.environ.get("ATTENTION_URL")):
        raise Failure(
            "--global names each room and agent itself, in this machine's ledger. "
            "Leave out --room, --agent and ATTENTION_URL."
        )
    host: HostName = "codex" if codex else "claude"
    place = Everywhere(host) if everywhere else Project(Path.cwd(), host)
    if undo:
        return _undo(place)
    if sandbox := sandbox and not codex:
        _check_sandbox()
    choices = Choices(bell, reply, send_text, branch_cards, serve and _is_the_default_ledger())
    person = person or os.environ.get("ATTENTION_ACTOR") or None
    with _ledger() as (ledger, token, is_running):
        if isinstance(place, Everywhere):
            record, person = None, _set_up_everywhere(place, ledger, person, choices, sandbox)
        else:
            record = _planned(place, ledger, room=room, agent=agent, person=person)
            place.set_up(ledger, token, record, choices, sandboxed=sandbox)
            person = record.person
        _say_what_was_done(place, record, person, sandboxed=sandbox)
        return _say_next_steps(ledger, place.host, record, person, choices, is_running=is_running)


def _check_sandbox() -> None:
    from ledger.hosts.claude.sandbox import why_no_sandbox

    if cause := why_no_sandbox():
        raise Failure(cause)
    if set("*?[]") & set(str(local.data_folder())):
        raise Failure(
            "Claude Code's sandbox cannot give the agent its token in {data_folder}. Move that folder to a "
            "path with no *, ? or brackets, and name it in ATTENTION_HOME.",
            data_folder=local.data_folder(),
        )


def _is_the_default_ledger() -> bool:
    """A hook can start no other, since it does not know its settings."""
    usual = (str(local.default_database()), str(local.token_file()))
    is_elsewhere = any(map(os.environ.get, ("ATTENTION_URL", "ATTENTION_DATABASE", "ATTENTION_SERVICE_TOKEN")))
    return not is_elsewhere and all((each.database, each.token_file) == usual for each in local.own_servers()[:1])


def _planned(project: "Project", ledger: "Client", **given: str | None) -> "Record":
    from ledger.hosts.set_up.members import plan

    for kind, wanted in given.items():
        if project.record and wanted not in (None, kept := getattr(project.record, kind)):
            raise Failure(
                "This project's {kind} is '{kept}'. To change it, run `attention init --undo` first.",
                kind=kind,
                kept=kept,
            )
    return project.record or plan(ledger, project.folder, project.host, **given)


def _set_up_everywhere(
    place: "Everywhere", ledger: "Client", person: str | None, choices: "Choices", sandboxed: bool
) -> str:
    from ledger.hosts.set_up.members import usual_person

    if not local.own_servers()[0].token_file:
        raise Failure(
            "--global needs a ledger whose token is in the data folder. Start it without ATTENTION_SERVICE_TOKEN."
        )
    place.set_up(ledger, person := person or usual_person(ledger), choices, sandboxed=sandboxed)
    return person


def _undo(place: "Project | Everywhere") -> None:
    from ledger.hosts.set_up.installing import Everywhere
    from ledger.hosts.set_up.members import leave

    changed = place.file.restore()
    records = (
        [each for _, each in place.projects()] if isinstance(place, Everywhere) else [*filter(None, [place.record])]
    )
    if enrolled := [each for each in records if each.token_id or each.joined]:
        with _ledger() as (ledger, _, _):
            for record in enrolled:
                leave(ledger, record)
    place.forget()
    typer.echo((_UNDONE if changed or records else _NOTHING).say(language()))


@contextmanager
def _brief_server() -> Iterator[None]:
    import subprocess

    command = [sys.argv[0], "serve", "--host=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise Failure(server.communicate()[1].removeprefix("attention: ").strip())
            yield
        finally:
            server.terminate()
            server.communicate()


@contextmanager
def _ledger() -> Iterator[tuple["Client", str, bool]]:
    """A client, its token, and whether the ledger was running. If not, it runs for as long as this takes."""
    from ledger.client import Client

    is_running = bool(os.environ.get("ATTENTION_URL") or local.own_servers())
    with nullcontext() if is_running else _brief_server():
        location = local.locate()
        if any(each.demo_person and each.url == location.url for each in local.running_servers()):
            raise Failure("ATTENTION_URL names a demo, which is thrown away when it stops. Unset it.")
        with Client(location.url, location.token, patience=1) as client:
            yield client, location.token, is_running


def _say_what_was_done(place: "Project | Everywhere", record: "Record | None", person: str, *, sandboxed: bool) -> None:
    values = {
        "host": _HOSTS[place.host],
        "person": person,
        "file": place.file.path.relative_to(Path.cwd()) if record else place.file.path,
        "options": " ".join(["--undo", *["--global"] * (not record), *["--codex"] * (place.host == "codex")]),
        **({"agent": record.agent, "room": record.room} if record else {}),
    }
    for words in (
        _DONE if record else _DONE_EVERYWHERE,
        _WHERE,
        *[_SANDBOXED] * sandboxed,
        *[_TRUST] * (place.host == "codex"),
    ):
        typer.echo(visible(words.say(language(), **values)))


def _say_next_steps(
    ledger: "Client", host: str, record: "Record | None", person: str, choices: "Choices", *, is_running: bool
) -> None:
    from api.cli.link import sign_in_url
    from ledger.client import reads

    program = "attention" if shutil.which("attention") else shlex.quote(sys.argv[0])
    steps = [] if is_running or choices.serve else [(_SERVE, f"{program} serve")]
    steps.append((_START_BOTH if choices.serve and not is_running else _START, host))
    steps.append((_ANSWER, f"{program} inbox\n       {program} approve"))
    if ledger.read(reads.me()).kind == "service":
        link = sign_in_url(ledger, person)
        if not is_running:
            link = link.replace(
                ledger.url, f"http://127.0.0.1:{os.environ.get('ATTENTION_PORT') or local.DEFAULT_PORT}"
            )
        steps += [(_LINK, link), (_PHONE, f"{program} phone")]
        if record and choices.bell:
            steps.append((_WAKE, f"{program} {shlex.join(['say', f'--room={record.room}', f'@{record.agent} hello'])}"))
    typer.echo(f"\n{_NEXT.say(language())}")
    for number, (words, command) in enumerate(steps, 1):
        typer.echo(visible(f"  {number}. {words.say(language(), host=_HOSTS[host])}\n       {command}"))
