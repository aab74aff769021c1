"""`attention report` and `attention import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from api.cli.shared import As, Failure, Json, connect, console, language, print_json

app = typer.Typer()


def _local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        raise Failure("This machine's time zone has no name. Give one with --tz, such as Asia/Shanghai.") from None


@app.command()
def report(
    week: Annotated[str, typer.Option(help="this, last, or an ISO week such as 2026-W40.")] = "this",
    tz: Annotated[str | None, typer.Option(help="An IANA time zone.", show_default="this machine's")] = None,
    room: Annotated[str | None, typer.Option(help="Only this room's cards.")] = None,
    format: Annotated[Literal["table", "json", "csv", "md"], typer.Option(help="What to print.")] = "table",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .md file to write instead.")] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Show what each card cost in one week."""
    from api.reports import markdown, spreadsheet, terminal
    from ledger.client import usage

    if output and format not in ("csv", "md"):
        if output.suffix.lower() not in (".csv", ".md"):
            raise Failure("--output needs a name that ends in .csv or .md, or else --format csv or --format md.")
        format = "csv" if output.suffix.lower() == ".csv" else "md"
    elif as_json and not output:
        format = "json"
    with connect(actor) as client:
        found = client.read(usage.weekly_report(week, tz or _local_zone(), room=room, days=format == "json"))
    if format == "json":
        print_json(found)
    elif format == "table":
        terminal.print_report(console(), found, language())
    else:
        content = spreadsheet.as_csv(found) if format == "csv" else markdown.as_markdown(found, language()).encode()
        if output:
            output.write_bytes(content)
            typer.echo(f"Wrote {found.week}, in the time zone {found.tz}, to {output}.")
        else:
            typer.echo(content, nl=False)


@app.command("import")
def import_transcripts(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Transcripts, or folders that hold them.")],
    agent: Annotated[str | None, typer.Option(help="With the service token, the agent that made the calls.")] = None,
    card: Annotated[str | None, typer.Option(help="The card that the calls were for.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Read every file from its start.")] = False,
    as_json: Json = False,
) -> None:
    """Record the token usage in Claude Code and Codex transcripts. Only counts are sent, and none counts twice."""
    from api.cli.importing import run_import

    run_import(paths, agent, card, again, as_json)
