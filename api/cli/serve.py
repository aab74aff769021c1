"""`attention serve`."""

from typing import Annotated

import typer

from api.cli.shared import Database
from ledger.client.local import DEFAULT_PORT, token_file

app = typer.Typer()

Port = Annotated[int, typer.Option(envvar="ATTENTION_PORT", min=0, max=65535, help="0 takes any free port.")]


@app.command()
def serve(
    database: Database,
    port: Port = DEFAULT_PORT,
    host: Annotated[str, typer.Option(envvar="ATTENTION_HOST", help="The address to listen on.")] = "127.0.0.1",
    in_background: Annotated[bool, typer.Option("--in-background", hidden=True)] = False,
) -> None:
    """Run the ledger."""
    from api.cli.services import stop_background_server
    from api.cli.serving import listen, run, service_token

    if not in_background:
        stop_background_server(database)

    with listen(host, port) as listener:
        token = service_token(token_file())
        run(listener, database, token, lambda server: typer.echo(f"Serving {server.database} at {server.url}"))
