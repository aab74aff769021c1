"""The commands of `attention`. Each imports what is heavy only when it runs."""

import typer

from api.cli import answers, chat, demo, hook, inbox, init, link, operate, push, send, serve, turns, usage, watch, why
from api.cli.failures import Commands

app = typer.Typer(cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def attention() -> None:
    """The attention ledger: one inbox of what needs you, and the record of why."""


for group in (serve, demo, init, inbox, answers, chat, turns, send, watch, hook, why, operate, usage, link, push):
    app.add_typer(group.app)
