"""`attention report` and `attention import`."""

import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from api.cli.shared import As, Failure, Json, connect, connect_as_person, console, language, print_json
from api.locale import Words

if TYPE_CHECKING:
    from ledger.client import Client

app = typer.Typer()

_SCHEDULED = Words("Last week's report will come each Monday at 09:00, {zone}.")
_UNSCHEDULED = Words("No report will come on Mondays.")


def _local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        raise Failure("This machine's time zone has no name. Give one with --tz, such as Asia/Shanghai.") from None


def _dates(since: str | None, until: str | None, month: str | None, zone: str) -> tuple[str | None, str | None]:
    from ledger.contract.periods import month_named

    if month and (since or until):
        raise Failure("Give --month, or --since and --until, but not both.")
    if month:
        period = month_named(month, zone, time.time())
        return period.first.isoformat(), period.shifted(1).first.isoformat()
    return since, until


def _schedule(client: "Client", wanted: bool, room: str | None, zone: str) -> None:
    from ledger.client import usage
    from ledger.contract.reports import CancelReport, ScheduleReport

    earlier = [each.id for each in client.read(usage.schedules()).items if each.room == room]
    if wanted:
        id = earlier[0] if earlier else str(uuid.uuid4())
        client.send(ScheduleReport(id=id, room=room, tz=zone, language=language()))
    for id in earlier[wanted:]:
        client.send(CancelReport(report=id))
    typer.echo((_SCHEDULED if wanted else _UNSCHEDULED).say(language(), zone=zone))


@app.command()
def report(
    week: Annotated[
        str | None, typer.Option(help="this, last, or an ISO week such as 2026-W40.", show_default="this")
    ] = None,
    month: Annotated[str | None, typer.Option(help="this, last, or a month such as 2026-09.")] = None,
    since: Annotated[str | None, typer.Option(help="The first date, or a time.")] = None,
    until: Annotated[str | None, typer.Option(help="The date or time at which it ends, which is left out.")] = None,
    by: Annotated[
        Literal["day", "week", "month", "card", "room", "agent", "model", "project", "session"] | None,
        typer.Option(help="What the rows are. Alone, it covers all time.", show_default="day"),
    ] = None,
    tz: Annotated[str | None, typer.Option(help="An IANA time zone.", show_default="this machine's")] = None,
    room: Annotated[str | None, typer.Option(help="Only this room's cards and turns.")] = None,
    format: Annotated[Literal["table", "json", "csv", "md"], typer.Option(help="What to print.")] = "table",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .md file to write instead.")] = None,
    monday: Annotated[
        bool | None, typer.Option(help="Get last week's report each Monday, or post it in --room.", show_default=False)
    ] = None,
    actor: As = None,
    as_json: Json = False,
) -> None:
    """Show what each card cost in one week, or what any period cost."""
    from api.reports import figures, markdown, outline, spreadsheet, terminal
    from ledger.client import usage
    from ledger.contract.periods import week_named

    if output and format not in ("csv", "md"):
        if output.suffix.lower() not in (".csv", ".md"):
            raise Failure("--output needs a name that ends in .csv or .md, or else --format csv or --format md.")
        format = "csv" if output.suffix.lower() == ".csv" else "md"
    elif as_json and not output:
        format = "json"
    zone = tz or _local_zone()
    if monday is not None:
        with connect_as_person(actor) as client:
            return _schedule(client, monday, room, zone)
    since, until = _dates(since, until, month, zone)
    if week and (since or until):
        raise Failure("Give --week, or another period, but not both.")
    if week and by:
        period = week_named(week, zone, time.time())
        since, until = period.first.isoformat(), period.shifted(1).first.isoformat()
    with connect(actor) as client:
        found = (
            client.read(usage.report(since, until, zone, by or "day", room))
            if since or until or by
            else client.read(
                usage.weekly_report(week or "this", zone, room=room, days=format == "json", time=format != "csv")
            )
        )
    if format == "json":
        return print_json(found)
    if format == "table":
        return terminal.print_report(console(), outline.outline(found, language()))
    content = (
        spreadsheet.as_csv(found)
        if format == "csv"
        else markdown.as_markdown(outline.outline(found, language())).encode()
    )
    if output is None:
        return typer.echo(content, nl=False)
    output.write_bytes(content)
    covered = getattr(found, "week", f"{found.since.date()} to {figures.last_day(found)}")
    return typer.echo(f"Wrote {covered}, in the time zone {found.tz}, to {output}.")


@app.command("import")
def import_transcripts(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Transcripts or their folders.", show_default="Claude Code's and Codex's"
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(help="One agent for all the calls.", show_default="each project's")
    ] = None,
    card: Annotated[str | None, typer.Option(help="The card that the calls were for.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Read every file from its start.")] = False,
    send_text: Annotated[
        bool, typer.Option("--send-text", help="Send sessions' titles to another machine's ledger.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record the token usage in Claude Code and Codex transcripts. No call counts twice."""
    from api.cli.importing import run_import

    run_import(paths or [], agent, card, as_json, again=again, send_text=send_text)
