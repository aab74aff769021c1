"""`attention watch`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from api.cli.shared import Failure
from ledger.client import local

if TYPE_CHECKING:
    from ledger.hosts.drivers import Driver

app = typer.Typer()

FENCED_OUT = 3
_DRIVERS = "Drivers (choose one)"
_CLAUDE = "Claude Code"


@app.command()
def watch(
    window: Annotated[str, typer.Option(metavar="ID", help="The window to open. Opening it again fences this out.")],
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
    model: Annotated[str | None, typer.Option(help="With --claude, the model.", rich_help_panel=_CLAUDE)] = None,
    claude_settings: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SOURCE", help="With --claude, load user, project or local settings.", rich_help_panel=_CLAUDE
        ),
    ] = None,
    host_session: Annotated[
        str | None,
        typer.Option(metavar="ID", help="With --bell, the conversation that it wakes.", rich_help_panel=_CLAUDE),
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
        Path | None, typer.Option(envvar="ATTENTION_TOKEN_FILE", help="A file that holds the agent's token.")
    ] = None,
    log: Annotated[Path | None, typer.Option(help="The log file.", show_default="in your data folder")] = None,
) -> None:
    """Wait silently, and ring an agent only when there is work. It needs the agent's token."""
    from ledger.contract.windows import OpenWindow
    from ledger.hosts.drivers import CannotWatch
    from ledger.hosts.gatekeeper import resident
    from ledger.hosts.gatekeeper.loop import Orders

    try:
        if sum([command is not None, claude, bell]) != 1:
            raise Failure("Choose one driver, such as --claude or --exec COMMAND.")
        driver = _claude(model, claude_settings or []) if claude else _bell(host_session) if bell else _driver(command)
        opening = OpenWindow(id=window, kind=kind or driver.kind, lease=lease, consume_within=consume_within)
        location = local.locate(token=local.read_token(token_file) if token_file else None)
        ending = resident.watch(location, driver, Orders(opening, once, until_done, grace), log)
    except CannotWatch as error:
        raise Failure(str(error)) from None
    if ending == "fenced":
        typer.echo("Fenced out: this window was closed, or opened by another process.", err=True)
        raise typer.Exit(FENCED_OUT)
    raise typer.Exit(driver.exit_status if ending == "rang" else 0)


def _driver(command: str | None) -> "Driver":
    if command is None:
        raise Failure("Choose a driver, such as --exec COMMAND.")
    from ledger.hosts.drivers.command import CommandDriver

    return CommandDriver(command)


def _claude(model: str | None, settings: list[str]) -> "Driver":
    if not find_spec("claude_agent_sdk"):
        raise Failure(
            "--claude needs the Claude Agent SDK. Install it beside this program: pip install claude-agent-sdk"
        )
    from ledger.hosts.drivers.claude.driver import ClaudeDriver

    return ClaudeDriver(model, settings)


def _bell(host_session: str | None) -> "Driver":
    from ledger.hosts.drivers.bell import BellDriver

    return BellDriver(host_session)
