"""Running a server in this process, where the user's other commands can find it."""

import errno
import ipaddress
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import typer
from pydantic import SecretStr

from api.cli.failures import Failure
from api.server.process import Server
from api.server.remembered import default_file
from api.server.settings import Settings
from api.server.wiring import create_app
from ledger.client import local
from ledger.store.channel_keys import ChannelKeys
from ledger.store.setup import open_log
from projections.catalog import VIEWS
from projections.usage.prices import BadPriceFile, read_prices, usable_prices


def listen(host: str, port: int) -> socket.socket:
    host = host.removeprefix("[").removesuffix("]")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=host == "::")
    except (socket.gaierror, ValueError):
        raise Failure("'{host}' is not an address of this machine. Check --host.", host=host) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Failure(
                "Port {port} is in use. Stop what listens there, or choose another with --port.", port=port
            ) from None
        cause = os.strerror(error.errno or 0)
        raise Failure(
            "Cannot listen on {host}, port {port}: {cause}. Check --host and --port.", host=host, port=port, cause=cause
        ) from None


def url_of(listener: socket.socket) -> str:
    """How this machine reaches it."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        return f"http://127.0.0.1:{port}"
    return f"http://[{address}]:{port}" if address.version == 6 else f"http://{address}:{port}"


class Token(NamedTuple):
    secret: str
    file: Path | None


def service_token(file: Path) -> Token:
    """One from the environment is never written down."""
    if given := os.environ.get("ATTENTION_SERVICE_TOKEN", "").strip():
        return Token(local.sendable(given, "ATTENTION_SERVICE_TOKEN"), None)
    return Token(local.keep_token(file), file)


class _FoundWhileListening(Server):
    announcement: ExitStack

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.announcement.close()  # before the port is free for another program to take
        await super().shutdown(sockets)


def run(
    listener: socket.socket,
    database: str,
    token: Token,
    on_ready: Callable[[local.LocalServer], None],
    *,
    demo_person: str | None = None,
) -> None:
    """Serves until a signal asks it to stop, and then returns."""
    # So that a bad setting stops the server with one line, before it has opened anything.
    settings = Settings(service_token=SecretStr(token.secret), remembered=None if demo_person else default_file())
    ChannelKeys()
    try:
        read_prices(settings.prices)
    except BadPriceFile as error:
        raise Failure(str(error)) from None
    usable_prices(settings.prices)  # to fall back on, should the file be spoiled later
    app = create_app(settings)
    log = app.state.log = open_log(database, VIEWS)
    name = log.database.name if log.database.shared else str(Path(database).absolute())
    found_at = local.LocalServer(url_of(listener), name, str(token.file) if token.file else None, demo_person)
    app.state.url = found_at.url
    server = _FoundWhileListening(app, lambda: on_ready(found_at))
    # uvicorn raises a signal again once it has shut down, which by default would skip all clearing up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with ExitStack() as server.announcement:
        try:
            server.announcement.enter_context(local.announced(found_at))
        except OSError as error:
            typer.echo(f"Commands will need ATTENTION_URL to find this server: {error}", err=True)
        server.run([listener])
