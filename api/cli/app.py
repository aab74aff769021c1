"""The commands of `attention`. Only the module of the one that is run is loaded, since start-up is most of its time."""

from importlib import import_module
from typing import Annotated

import typer

from api.cli.failures import Commands

MODULES = {
    "init": "init",
    "phone": "phone",
    "doctor": "doctor",
    "services": "service",
    "serve": "serve",
    "demo": "demo",
    "inbox": "inbox",
    "answers": "show approve deny resolve",
    "standing_rules": "rules",
    "chat": "say chat",
    "turns": "status stop",
    "send": "send get",
    "watch": "watch conversations",
    "hook": "hook",
    "why": "why health log",
    "operate": "rebuild verify export restore",
    "usage": "report import",
    "link": "link sign-out",
    "push": "push",
}
"""Each with its commands, in the order of the help."""


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"attention {version('attention-ledger')}")
        raise typer.Exit


def attention(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """The attention ledger: one inbox of what needs you, and the record of why."""


def program(command: str | None = None) -> typer.Typer:
    """With no command that it knows, it has them all."""
    app = typer.Typer(
        cls=Commands, callback=attention, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for module in [module for module, commands in MODULES.items() if command in commands.split()] or MODULES:
        app.add_typer(import_module(f"api.cli.{module}").app)
    return app
