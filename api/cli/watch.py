"""`attention watch`."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from api.cli.shared import Failure, Json, console, print_json, safe
from ledger.client import local

if TYPE_CHECKING:
    from ledger.contract.wakes import ReplyMode
    from ledger.hosts.drivers import Driver

app = typer.Typer()

FENCED_OUT = 3
_DRIVERS = "Drivers (choose one)"
_CLAUDE = "Claude Code"
_OTHERS = "CodeBuddy and ACP"
_OUTSIDE = "Work outside the ledger"


@app.command()
def watch(
    window: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The window to open. Opening it again fences this out.",
            show_default="one for this folder and agent",
        ),
    ] = None,
    command: Annotated[
        str | None,
        typer.Option(
            "--exec",
            metavar="COMMAND",
            help="Run a program for each turn, with the prompt on standard input.",
            rich_help_panel=_DRIVERS,
        ),
    ] = None,
    claude: Annotated[
        bool, typer.Option("--claude", help="Run Claude Code here, a conversation a room.", rich_help_panel=_DRIVERS)
    ] = False,
    bell: Annotated[
        bool, typer.Option("--bell", help="Print one prompt and exit, to wake a window.", rich_help_panel=_DRIVERS)
    ] = False,
    codebuddy: Annotated[
        str | None, typer.Option(metavar="URL", help="Use a CodeBuddy or WorkBuddy gateway.", rich_help_panel=_DRIVERS)
    ] = None,
    acp: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run an agent that speaks ACP.", rich_help_panel=_DRIVERS)
    ] = None,
    codex: Annotated[
        str | None,
        typer.Option(metavar="THREAD", help="Queue one prompt in an open Codex session.", rich_help_panel=_DRIVERS),
    ] = None,
    codex_program: Annotated[str, typer.Option(hidden=True)] = "codex",
    model: Annotated[str | None, typer.Option(help="With --claude, the model.", rich_help_panel=_CLAUDE)] = None,
    claude_settings: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE", help="With --claude, load user, project or local settings.", rich_help_panel=_CLAUDE
        ),
    ] = None,
    no_sandbox: Annotated[
        bool,
        typer.Option(
            "--no-sandbox",
            help="With --claude, run commands with no sandbox. Any of them can then approve requests.",
            rich_help_panel=_CLAUDE,
        ),
    ] = False,
    host_session: Annotated[
        str | None,
        typer.Option(metavar="ID", help="With --bell, the conversation that it wakes.", rich_help_panel=_CLAUDE),
    ] = None,
    conversation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[ROOM=]ID",
            help="With --codebuddy, the conversation to wake. A room with none gets a new one.",
            rich_help_panel=_OTHERS,
        ),
    ] = None,
    allow_resume: Annotated[
        bool,
        typer.Option(
            "--allow-resume",
            help="With --codebuddy, resume a conversation that is not open, although that bypasses its approvals.",
            rich_help_panel=_OTHERS,
        ),
    ] = False,
    acp_usage: Annotated[
        bool,
        typer.Option(
            "--acp-usage",
            help="With --acp, record the tokens that it reports. Not if its transcripts are imported too.",
            rich_help_panel=_OTHERS,
        ),
    ] = False,
    reply: Annotated[bool, typer.Option("--reply", help="Post a turn's last text if the agent posts nothing.")] = False,
    reply_if_private: Annotated[
        bool, typer.Option("--reply-if-private", help="The same, in rooms that hold only the agent and its owner.")
    ] = False,
    when: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="Run this now and then, and wake the agent when its output is new.",
            rich_help_panel=_OUTSIDE,
        ),
    ] = None,
    every: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            metavar="SECONDS",
            help="With --when, the pause between looks.",
            show_default="60",
            rich_help_panel=_OUTSIDE,
        ),
    ] = None,
    room: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="With --when, the room.", show_default="the agent's only one", rich_help_panel=_OUTSIDE
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit after one ring, when its turn has ended.")] = False,
    until_done: Annotated[
        str | None, typer.Option(metavar="CARD", help="Exit when this card and all its sub-cards are finished.")
    ] = None,
    kind: Annotated[
        Literal["attended", "sentinel"] | None,
        typer.Option(help="An attended window rings before a sentinel.", show_default="the driver's"),
    ] = None,
    lease: Annotated[float, typer.Option(help="Seconds that the window outlives a dead gatekeeper.")] = 180,
    consume_within: Annotated[float, typer.Option(help="Seconds until an unproved delivery needs a person.")] = 300,
    grace: Annotated[float, typer.Option(min=0, help="Seconds that running turns get when it must stop.")] = 10,
    token_file: Annotated[
        Path | None,
        typer.Option(
            envvar="ATTENTION_TOKEN_FILE", help="A file that holds the agent's token.", show_default="this project's"
        ),
    ] = None,
    log: Annotated[Path | None, typer.Option(help="The log file.", show_default="in your data folder")] = None,
) -> None:
    """Wait silently, and ring an agent only when there is work."""
    from ledger.contract.windows import OpenWindow
    from ledger.hosts.drivers import CannotWatch
    from ledger.hosts.drivers.programs import words_of
    from ledger.hosts.gatekeeper import process
    from ledger.hosts.gatekeeper.lookout import When
    from ledger.hosts.gatekeeper.loop import WatchOptions
    from ledger.hosts.set_up.places import file_name

    drivers: list[tuple[str, object, Callable[[], Driver], object]] = [
        ("--exec", command is not None, lambda: _command(command or ""), None),
        (
            "--claude",
            claude,
            lambda: _claude(model, claude_settings or [], no_sandbox),
            model or claude_settings or no_sandbox,
        ),
        ("--bell", bell, lambda: _bell(host_session), host_session),
        (
            "--codebuddy",
            codebuddy is not None,
            lambda: _codebuddy(codebuddy or "", conversation or [], allow_resume),
            conversation or allow_resume,
        ),
        ("--codex", codex is not None, lambda: _codex(codex or "", codex_program), None),
        ("--acp", acp is not None, lambda: _acp(acp or "", acp_usage), acp_usage),
    ]
    chosen = [make for _, wanted, make, _ in drivers if wanted]
    if len(chosen) != 1:
        raise Failure("Choose one driver: {drivers}.", drivers=", ".join((flag for flag, *_ in drivers)))
    stray = [flag for flag, wanted, _, its_options in drivers if its_options and not wanted]
    if stray := stray + (["--when"] if when is None and (every or room) else []):
        raise Failure("One of these options works only with {stray}. See `attention watch --help`.", stray=stray[0])
    try:
        driver = chosen[0]()
        location = local.locate(token=local.read_token(token_file)) if token_file else _this_projects_ledger()
        opening = OpenWindow(
            id=window or file_name(location.token, str(Path.cwd()), "watch"),
            session=driver.session,
            kind=kind or driver.kind,
            lease=lease,
            consume_within=consume_within,
        )
        mode: ReplyMode = "always" if reply else "if_private" if reply_if_private else "never"
        looking = None if when is None else When(words_of(when), every or 60.0, room)
        ending = process.watch(location, driver, WatchOptions(opening, once, until_done, grace, mode, looking), log)
    except CannotWatch as error:
        raise Failure(str(error)) from None
    if ending == "fenced":
        typer.echo("Fenced out: this window was closed, or opened by another process.", err=True)
        raise typer.Exit(FENCED_OUT)
    raise typer.Exit(driver.exit_status if ending == "rang" else 0)


def _this_projects_ledger() -> local.Location:
    if os.environ.get("ATTENTION_TOKEN"):
        return local.locate()
    from ledger.hosts.set_up import places, records

    if (home := records.home_for(Path.cwd())) and (record := records.read(home)):
        return local.locate(record.url, local.read_token(home / places.TOKEN))
    raise Failure("This folder has no agent. Run `attention init` here, or give the agent's token with --token-file.")


def _codex(thread: str, program: str) -> "Driver":
    from ledger.hosts.codex.driver import CodexDriver

    return CodexDriver(thread, program)


def _command(command: str) -> "Driver":
    from ledger.hosts.drivers.command import CommandDriver

    return CommandDriver(command)


def _claude(model: str | None, settings: list[str], no_sandbox: bool) -> "Driver":
    if not find_spec("claude_agent_sdk"):
        raise Failure(
            "--claude needs the Claude Agent SDK. Install it beside this program: pip install claude-agent-sdk"
        )
    from ledger.hosts.claude.driver import ClaudeDriver

    return ClaudeDriver(model, settings, sandboxed=not no_sandbox)


def _bell(host_session: str | None) -> "Driver":
    from ledger.hosts.drivers.bell import BellDriver

    return BellDriver(host_session)


def _acp(command: str, record_usage: bool) -> "Driver":
    if not find_spec("acp"):
        raise Failure("--acp needs the ACP library. Install it beside this program: pip install agent-client-protocol")
    from ledger.hosts.acp.driver import AcpDriver

    return AcpDriver(command, record_usage=record_usage)


def _codebuddy(url: str, conversations: list[str], allow_resume: bool) -> "Driver":
    from ledger.hosts.codebuddy.driver import CodeBuddyDriver

    named = {room: id for room, _, id in (each.rpartition("=") for each in conversations)}
    if len(named) < len(conversations) or not all(named.values()):
        raise Failure("Give --conversation once for each room as ROOM=ID, and at most once as a plain ID for the rest.")
    return CodeBuddyDriver(url, named, allow_resume=allow_resume)


@app.command()
def conversations(
    codebuddy: Annotated[str, typer.Option(metavar="URL", help="The gateway.")], as_json: Json = False
) -> None:
    """List a CodeBuddy or WorkBuddy gateway's conversations, and how each can be woken."""
    import asyncio

    from ledger.hosts.codebuddy.gateway import GatewayError
    from ledger.hosts.codebuddy.listing import list_conversations
    from ledger.hosts.drivers import CannotWatch

    try:
        listed = asyncio.run(list_conversations(codebuddy))
    except (CannotWatch, GatewayError) as error:
        raise Failure(str(error)) from None
    if as_json:
        print_json([each.model_dump(mode="json") for each in listed])
        return
    routes = {"live": "open on the desktop", "job": "a gatekeeper's job", "resume": "needs --allow-resume"}
    for each in listed:
        facts = f"  {each.updated_at.astimezone():%Y-%m-%d %H:%M}  {routes[each.route]}"
        console().print(safe(each.id, "bold", one_line=True), facts, sep="", soft_wrap=True)
        console().print(safe(f"  {each.name[:60]}  ({each.cwd})", "dim", one_line=True), soft_wrap=True)
    if not listed:
        console().print("The gateway has no conversations yet.")
