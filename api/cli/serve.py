"""`attention serve`."""

import socket
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    database: Annotated[str, typer.Option(envvar="ATTENTION_DATABASE")], port: int = 8750, host: str = "127.0.0.1"
) -> None:
    """Run the ledger."""
    from api.server import Server
    from api.settings import Settings
    from api.wiring import create_app
    from ledger.store.database import CannotOpen
    from ledger.store.setup import open_log
    from projections.catalog import VIEWS

    try:
        log = open_log(database, VIEWS)
    except CannotOpen as error:
        raise SystemExit(str(error)) from None
    http = create_app(Settings())
    http.state.log = log
    server = Server(http, lambda: typer.echo(f"Serving {log.database.name}"))
    server.run([socket.create_server((host, port), backlog=2048)])
