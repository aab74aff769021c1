"""What `attention import` does and says."""

import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

import typer

from api.cli.shared import Failure, connect, print_json
from api.visible import visible
from ledger.client import Client, reads
from ledger.hosts.set_up.members import agent_for
from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.sending import Naming, Sent, send_files

_PATIENCE = 30.0
_COUNTS = ("calls", "added", "amended", "foreign", "bad")


class _Progress:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._every = 0.1 if self._live else 5.0
        self._shown_at = 0.0 if self._live else time.monotonic()

    def show(self, done: int, total: int) -> None:
        if total and time.monotonic() - self._shown_at >= self._every:
            self._shown_at = time.monotonic()
            line = f"Reading transcripts: {done / total:.0%} of {total / 1e6:,.1f} MB"
            typer.echo(f"\r{line}" if self._live else line, err=True, nl=not self._live)

    def clear(self) -> None:
        if self._live:
            typer.echo("\r\x1b[K", err=True, nl=False)


def _by_agent(client: Client, paths: list[Path]) -> dict[str, list[Path]]:
    me = client.read(reads.me())
    if me.kind == "person":
        raise Failure("'{me}' is a person. Use an agent's token, or the service token.", me=me.id)
    if me.id:
        return {me.id: paths}
    agent_of, grouped = cache(partial(agent_for, client)), defaultdict(list)
    for path in paths:
        grouped[agent_of(*files.origin_of(path))].append(path)
    return grouped


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _summary(sent: Sent) -> str:
    known = sent.calls - sent.added - sent.amended - sent.foreign
    parts = [_count(sent.added, "new call") if sent.calls else "nothing new"]
    parts += [f"{sent.amended:,} updated"] if sent.amended else []
    parts += [f"{known:,} already known"] if known else []
    parts += [f"{sent.foreign:,} left with the agent that had recorded them"] if sent.foreign else []
    parts += [f"{_count(sent.bad, 'bad line')} passed over"] if sent.bad else []
    return f"{_count(len(sent.transcripts), 'transcript')}: {', '.join(parts)}."


def _no_transcripts(path: Path) -> Failure:
    return Failure(
        "{path} holds no Claude Code or Codex transcript. Try ~/.claude/projects or ~/.codex/sessions.", path=path
    )


def _passed_over(found: Collection[files.Found], sent: Collection[Sent]) -> Iterator[str]:
    transcripts = {path for each in sent for path in each.transcripts}
    bad_lines = [bad for each in found for bad in each.unreadable] + [bad for each in sent for bad in each.bad_lines]
    # Every line of a file that is no transcript could be bad.
    for bad in (each for each in bad_lines if each.line is None or each.path in transcripts):
        yield f"{bad.path}{f':{bad.line}' if bad.line else ''}: passed over: {bad.cause}"
    yield from (f"{path}: passed over: {text}" for each in sent for path, text in each.remarks)
    named = transcripts | {bad.path for bad in bad_lines if bad.line is None}
    for path in (path for each in found for path in each.files if path not in named):
        if path.exists() and path.stat().st_size:
            yield f"{path}: passed over: it is not a Claude Code or Codex transcript"
    others = 0
    for path in (path for each in found for path in each.others):
        if not path.exists():
            yield f"{path}: passed over: it is a link to nothing"
        elif ".jsonl" in path.name.lower():
            yield f"{path}: passed over: only .jsonl and .jsonl.zst files are read"
        else:
            others += 1
    if others:
        yield f"Passed over {_count(others, 'file')} of other kinds."


def run_import(paths: list[Path], agent: str | None, card: str | None, as_json: bool, **options: bool) -> None:
    found = {path: files.search(path.expanduser().resolve(strict=True)) for path in paths or files.usual_folders()}
    every = list({file: None for each in found.values() for file in each.files})
    if not (every or paths):
        raise Failure("Claude Code's and Codex's usual folders hold no transcript. Name the folder that does.")
    progress, sent = _Progress(), {}
    with connect(agent) as client:
        if card:
            client.read(reads.card(card))
        client.patience = _PATIENCE
        try:
            for name, own in _by_agent(client, every).items():
                # A card has bookmarks of its own, since calls that were sent without it must be sent again.
                sent[name] = send_files(
                    client.acting_as(name),
                    name,
                    own,
                    Naming(card),
                    purpose=card or "",
                    progress=progress.show,
                    **options,
                )
        finally:
            progress.clear()
    for line in _passed_over(found.values(), sent.values()):
        typer.echo(visible(line), err=True)
    transcripts = {path for each in sent.values() for path in each.transcripts}
    if as_json:
        counts = {name: sum(getattr(each, name) for each in sent.values()) for name in _COUNTS}
        print_json({"transcripts": len(transcripts), **counts, "agents": list(sent)})
    else:
        for name, each in sent.items():
            if each.transcripts:
                typer.echo(visible(f"{name}: " * (len(sent) > 1 or not paths) + _summary(each)))
    for path in paths:
        if transcripts.isdisjoint(found[path].files):
            raise _no_transcripts(path)
    if any(each.unreadable for each in found.values()) or any(
        b.line is None for s in sent.values() for b in s.bad_lines
    ):
        raise Failure("Some files could not be read. Mend that, then import again.")
