"""`attention demo`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.", show_default=False)] = 0,
) -> None:
    """Run a scratch ledger with sample rooms, to try the other commands on."""
    import tempfile
    from pathlib import Path

    from api.cli.sample.tour import serve_demo
    from api.cli.serving import listen

    with listen("127.0.0.1", port) as listener, tempfile.TemporaryDirectory(prefix="attention-demo-") as folder:
        serve_demo(listener, Path(folder))
