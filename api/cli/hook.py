"""`attention hook`, for the list of commands. The program's entry runs it without loading any of this."""

import typer

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def hook(context: typer.Context) -> None:
    """A Claude Code hook: ask through the inbox, confirm deliveries, record usage."""
    from ledger.hosts.claude.hooks.main import main

    raise typer.Exit(main(context.args))
