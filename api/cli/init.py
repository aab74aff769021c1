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
    from api.cli.project import Project, Record
    from ledger.client import Client

app = typer.Typer()

_DONE = Words(
    "Claude Code in this folder is now the agent {agent}, in the room {room} with you ({person}).\n"
    "Its settings are in .claude/settings.local.json. `attention init --undo` takes them out."
)
_SANDBOXED = Words("Its commands now run in Claude Code's sandbox, which hides your token from them.")
_NEXT = Words("Next:")
_SERVE = Words("Start the ledger, and leave it running:")
_CLAUDE = Words("Start Claude Code here:")
_ANSWER = Words("When it asks for permission, answer from another terminal:")
_WAKE = Words("Wake it with a message:")
_LINK = Words("Or answer in the panel (the link works once, for 10 min):")
_UNDONE = Words("Took out what `attention init` added. The ledger keeps its history.")
_NOTHING = Words("There is nothing to undo in this folder.")


@app.command()
def init(
    room: Annotated[str | None, typer.Option(metavar="ID", help="The room.", show_default="this folder's name")] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="The agent.", show_default="claude-ROOM")] = None,
    person: Annotated[str | None, typer.Option(metavar="ID", help="You.", show_default="your user name")] = None,
    bell: Annotated[bool, typer.Option(help="Let messages wake an open Claude Code window.")] = True,
    sandbox: Annotated[bool, typer.Option(help="Hide your token from the programs that the agent runs.")] = True,
    reply: Annotated[bool, typer.Option(help="Post its last text, while the room holds only you and it.")] = True,
    send_text: Annotated[
        bool, typer.Option("--send-text", help="Send typed turns' titles and last texts to another machine's ledger.")
    ] = False,
    branch_cards: Annotated[
        bool, typer.Option("--branch-cards", help="Book usage to a card for each git branch.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take out what this added.")] = False,
) -> None:
    """Connect Claude Code in this folder to your inbox. It is safe to repeat."""
    from api.cli.project import Project
    from ledger.hosts.claude.hooks.options import BadHook
    from ledger.hosts.claude.sandbox import why_no_sandbox

    try:
        project = Project(Path.cwd())
        if undo:
            return _undo(project)
        if sandbox and (cause := why_no_sandbox()):
            raise Failure(cause)
        if sandbox and set("*?[]") & set(str(local.data_folder())):
            raise Failure(
                "Claude Code's sandbox cannot give the agent its token in {data_folder}. Move that folder to a "
                "path with no *, ? or brackets, and name it in ATTENTION_HOME.",
                data_folder=local.data_folder(),
            )
        with _ledger() as (ledger, token, is_running):
            record = project.plan(ledger, room, agent, person or os.environ.get("ATTENTION_ACTOR") or None)
            project.set_up(
                ledger,
                token,
                record,
                bell=bell,
                sandboxed=sandbox,
                reply=reply,
                send_text=send_text,
                branch_cards=branch_cards,
            )
            return _print_next_steps(ledger, record, is_running=is_running, bell=bell, sandboxed=sandbox)
    except BadHook as error:
        raise Failure(str(error)) from None


def _undo(project: "Project") -> None:
    changed = project.restore_settings()
    if record := project.record:
        if record.token_id or record.joined:
            with _ledger() as (ledger, _, _):
                project.leave(ledger, record)
        project.forget()
    typer.echo((_UNDONE if changed or record else _NOTHING).say(language()))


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

    is_running = bool(os.environ.get("ATTENTION_URL")) or any(not each.demo_person for each in local.running_servers())
    with nullcontext() if is_running else _brief_server():
        location = local.locate()
        if any(each.demo_person and each.url == location.url for each in local.running_servers()):
            raise Failure("ATTENTION_URL names a demo, which is thrown away when it stops. Unset it.")
        with Client(location.url, location.token, patience=1) as client:
            yield client, location.token, is_running


def _print_next_steps(ledger: "Client", record: "Record", *, is_running: bool, bell: bool, sandboxed: bool) -> None:
    from api.cli.link import sign_in_url
    from ledger.client import reads

    program = "attention" if shutil.which("attention") else shlex.quote(sys.argv[0])
    steps = [] if is_running else [(_SERVE, f"{program} serve")]
    steps += [(_CLAUDE, "claude"), (_ANSWER, f"{program} inbox\n       {program} approve")]
    if ledger.read(reads.me()).kind == "service":
        link = sign_in_url(ledger, record.person)
        if not is_running:
            link = link.replace(
                ledger.url, f"http://127.0.0.1:{os.environ.get('ATTENTION_PORT') or local.DEFAULT_PORT}"
            )
        steps.append((_LINK, link))
        message = ["say", f"@{record.agent} hello"]
        steps += [(_WAKE, f"{program} {shlex.join(message)}")] if bell else []
    typer.echo(visible(_DONE.say(language(), agent=record.agent, room=record.room, person=record.person)))
    if sandboxed:
        typer.echo(_SANDBOXED.say(language()))
    typer.echo(f"\n{_NEXT.say(language())}")
    for number, (words, command) in enumerate(steps, 1):
        typer.echo(visible(f"  {number}. {words.say(language())}\n       {command}"))
