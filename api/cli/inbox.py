"""`attention inbox`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from api.cli.shared import As, Json, connect_as_person, console, language, print_json
from api.locale import Words
from ledger.contract.inbox import Inbox, ItemKind

if TYPE_CHECKING:
    from ledger.client import Client
    from ledger.contract.inbox import StreamInbox

app = typer.Typer()

_AWAY = Words("The ledger is away, so this may be out of date. Trying again…")


@app.command()
def inbox(
    actor: As = None,
    room: Annotated[str | None, typer.Option(help="Only this room, by its id.")] = None,
    kind: Annotated[ItemKind | None, typer.Option(help="Only this kind of item.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="Items on a page.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="Where the page before ended.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Print it again whenever it changes.")] = False,
    as_json: Json = False,
) -> None:
    """Show what needs you, across all your rooms."""
    from api.cli.inbox_view import print_inbox
    from ledger.client import reads

    with connect_as_person(actor) as client:
        filters: dict[str, Any] = {"room": room, "kind": kind, "limit": limit, "cursor": cursor}
        pages = _following(client, reads.inbox_stream(**filters)) if follow else [client.read(reads.inbox(**filters))]
        for page in pages:
            if as_json:
                print_json(page)
                continue
            if follow:
                console().clear()
            print_inbox(page, client.actor, named=bool(actor), filters=filters)


def _following(client: "Client", stream: "StreamInbox") -> Iterator[Inbox]:
    """Once it has begun, it waits out any outage, and says so: a silent, stale inbox would look like a calm one."""
    from ledger.client import Refusal

    begun = current = False
    while True:
        try:
            for page in client.stream(stream):
                begun = current = True
                yield page
        except Refusal as refusal:
            if not begun or refusal.code not in ("unavailable", "rate_limited"):
                raise
            if current:
                typer.echo(_AWAY.say(language()), err=True)
            current = False
