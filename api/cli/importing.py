"""What `attention import` does and says."""

import sys
import time
from pathlib import Path

import typer

from api.cli.shared import Failure, connect, print_json
from api.visible import visible
from ledger.client import Client, reads
from ledger.hosts.transcripts import files
from ledger.hosts.transcripts.sending import Naming, Sent, send_files

_PATIENCE = 30.0
_AGENTS_SHOWN = 12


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


def _the_agent(client: Client) -> str:
    me = client.read(reads.me())
    if me.kind == "agent" and me.id:
        return me.id
    if me.kind == "person":
        raise Failure("'{me}' is a person. Use an agent's token, or the service token with --agent AGENT.", me=me.id)
    agents = ", ".join(agent.id for agent in client.read(reads.agents(limit=_AGENTS_SHOWN)).items)
    if not agents:
        raise Failure("This ledger has no agent yet. Run `attention init`, then name the agent with --agent.")
    raise Failure("Say which agent made these calls with --agent, such as: {agents}", agents=agents)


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


def run_import(paths: list[Path], agent: str | None, card: str | None, again: bool, as_json: bool) -> None:
    found = {path: files.under(path.expanduser().resolve(strict=True)) for path in paths}
    for path, under in found.items():
        if not under:
            raise _no_transcripts(path)
    progress = _Progress()
    with connect(agent) as client:
        agent = _the_agent(client)
        if card:
            client.read(reads.card(card))
        client.patience = _PATIENCE
        every = [file for under in found.values() for file in under]
        try:
            # A card has bookmarks of its own, since calls that were sent without it must be sent again.
            sent = send_files(
                client, agent, every, Naming(card), purpose=card or "", again=again, progress=progress.show
            )
        finally:
            progress.clear()
    transcripts = set(sent.transcripts)
    for bad in sent.bad_lines:
        # Every line of a file that is no transcript could be bad.
        if bad.line is None or bad.path in transcripts:
            typer.echo(visible(f"{bad.path}{f':{bad.line}' if bad.line else ''}: passed over: {bad.cause}"), err=True)
    if as_json:
        counts = {name: getattr(sent, name) for name in ("calls", "added", "amended", "foreign", "bad")}
        print_json({"transcripts": len(transcripts), **counts})
    elif transcripts:
        typer.echo(_summary(sent))
    for path, under in found.items():
        if transcripts.isdisjoint(under):
            raise _no_transcripts(path)
    if any(bad.line is None for bad in sent.bad_lines):
        raise Failure("Some files could not be read. Mend that, then import again.")
