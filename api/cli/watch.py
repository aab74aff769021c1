"""`attention watch`."""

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
        driver = _driver(command)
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
