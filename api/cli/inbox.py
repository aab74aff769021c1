"""`attention inbox`."""

from typing import Annotated

import typer

from api.cli.shared import As, Json, connect_as_person, console, print_json
from ledger.contract.inbox import ItemKind

app = typer.Typer()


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
        filters = reads.InboxFilters(room=room, kind=kind, limit=limit, cursor=cursor)
        if follow:
            client.read(reads.me())  # a ledger that is away at the start is reported at once
            client.patience = float("inf")
        pages = client.stream(reads.inbox_stream(**filters)) if follow else [client.read(reads.inbox(**filters))]
        for page in pages:
            if as_json:
                print_json(page)
                continue
            if follow:
                console().clear()
            print_inbox(page, client.actor, named=bool(actor), filters=filters)
