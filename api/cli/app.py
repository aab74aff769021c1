"""The commands of `attention`. Each imports what is heavy only when it runs."""

from typing import Annotated

import typer

from api.cli import (
    answers,
    chat,
    demo,
    doctor,
    hook,
    inbox,
    init,
    link,
    operate,
    phone,
    push,
    send,
    serve,
    services,
    standing_rules,
    turns,
    usage,
    watch,
    why,
)
from api.cli.failures import Commands

app = typer.Typer(cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"attention {version('attention-ledger')}")
        raise typer.Exit


@app.callback()
def attention(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """The attention ledger: one inbox of what needs you, and the record of why."""


for group in (
    init,
    phone,
    doctor,
    services,
    serve,
    demo,
    inbox,
    answers,
    standing_rules,
    chat,
    turns,
    send,
    watch,
    hook,
    why,
    operate,
    usage,
    link,
    push,
):
    app.add_typer(group.app)
