"""`attention rebuild`, `verify`, `export` and `restore`, which work on the database itself."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from api.cli.shared import Database, Failure, language
from api.locale import Words

if TYPE_CHECKING:
    from ledger.store.upkeep import Progress, Stage

app = typer.Typer()

_STAGES = {
    "reading": Words("Reading events"),
    "folding": Words("Folding views"),
    "comparing": Words("Comparing tables"),
}
_REBUILT = Words("Rebuilt every view from {events:,} events.")
_VERIFIED = Words("Verified {events:,} events: every stream is unbroken, and the views equal a fresh fold.")
_EXPORTED = Words("Exported {events:,} events.")
_NEXT = Words("To add to it later: attention export --after {position} FILE")
_PIPE = Path("-")


@contextmanager
def _working() -> Iterator["Progress"]:
    """A bar for each stage, on standard error and only at a terminal."""
    from rich import progress
    from rich.console import Console

    from ledger.store.upkeep import Damage

    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bars = progress.Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False)
    tasks: dict[Stage, progress.TaskID] = {}

    def show(stage: "Stage", done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(_STAGES[stage].say(language()))
        bars.update(tasks[stage], completed=done, total=total)

    # Stopped as by Ctrl-C, it still deletes its scratch files, which hold the ledger's text.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with bars:
            yield show
    except Damage as damage:
        raise Failure(str(damage)) from None
    finally:
        signal.signal(signal.SIGTERM, before)


@app.command()
def rebuild(database: Database) -> None:
    """Make every view again from the log. Stop the server first."""
    from ledger.store import upkeep
    from projections.catalog import VIEWS

    with _working() as progress:
        events = upkeep.rebuild(database, VIEWS, progress)
    typer.echo(_REBUILT.say(language(), events=events))


@app.command()
def verify(database: Database) -> None:
    """Check that the log is whole and the views match it. Safe beside a running server."""
    from ledger.store.verify import verify
    from projections.catalog import VIEWS

    with _working() as progress:
        events = verify(database, VIEWS, progress)
    typer.echo(_VERIFIED.say(language(), events=events))


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write, or - for standard output.")],
    database: Database,
    after: Annotated[int, typer.Option(min=0, metavar="POSITION", help="Write only the events after this one.")] = 0,
) -> None:
    """Back up the log as JSON Lines. Safe beside a running server."""
    from ledger.store import archive

    try:
        with _working() as progress, _whole_file(file, after) as output:
            last = archive.export(database, output.write, progress, after)
    except OSError as error:
        raise Failure(
            "Cannot write {file}: {strerror}. The export was not completed.", file=file, strerror=error.strerror
        ) from None
    typer.echo(_EXPORTED.say(language(), events=last - after), err=file == _PIPE)
    typer.echo(_NEXT.say(language(), position=last), err=True)


@contextmanager
def _whole_file(path: Path, after: int) -> Iterator[IO[bytes]]:
    """Only the user can read it, and it takes the place of an earlier export only once it is complete and on disk."""
    import tempfile

    if path == _PIPE:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = path.resolve()
    if path.exists():
        _check_replaceable(path, after)
    descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as output:
            yield output
            output.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        with suppress(FileNotFoundError):
            Path(partial).unlink()


def _check_replaceable(path: Path, after: int) -> None:
    from ledger.store.archive import heading_in

    first = b"?"
    if path.is_file():
        with path.open("rb") as file:
            first = file.readline(1000)
    if first and (heading := heading_in(first)) is None:
        raise Failure("{path} exists and is not an export. Name a new file, or - for standard output.", path=path)
    if first and heading and heading.after < after:
        raise Failure("{path} holds events that this increment would not. Name a new file.", path=path)


@app.command()
def restore(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="An export and its increments, or - for standard input.")
    ],
    database: Database,
) -> None:
    """Fill a new, empty ledger from an export. It starts paused."""
    from api.cli.restore_view import describe
    from ledger.store.restore import restore
    from projections.catalog import VIEWS

    with ExitStack() as stack:
        sources = [(sys.stdin.fileno(), "standard input") if file == _PIPE else (file, str(file)) for file in files]
        # Bytes that are not UTF-8 go on to fail their line's checksum, which names the line.
        opened = [
            (stack.enter_context(open(source, encoding="utf-8-sig", errors="replace")), name)  # noqa: PTH123
            for source, name in sources
        ]
        restored = restore(database, VIEWS, opened, stack.enter_context(_working()))
    typer.echo(describe(restored, language()))
