"""Running a server in this process, where the user's other commands can find it."""

import errno
import ipaddress
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import typer
from pydantic import SecretStr

from api.cli.failures import Failure
from api.server import Server
from api.settings import Settings
from api.wiring import create_app
from ledger.client import local
from ledger.store.setup import open_log
from projections.catalog import VIEWS


def listen(host: str, port: int) -> socket.socket:
    host = host.removeprefix("[").removesuffix("]")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=host == "::")
    except (socket.gaierror, ValueError):
        raise Failure(f"'{host}' is not an address of this machine. Check --host.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Failure(f"Port {port} is in use. Stop what listens there, or choose another with --port.") from None
        cause = os.strerror(error.errno or 0)
        raise Failure(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None


def url_of(listener: socket.socket) -> str:
    """How this machine reaches it."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        return f"http://127.0.0.1:{port}"
    return f"http://[{address}]:{port}" if address.version == 6 else f"http://{address}:{port}"


def run(
    listener: socket.socket,
    database: str,
    on_ready: Callable[[local.LocalServer], None],
    *,
    token_file: Path | None = None,
    demo_person: str | None = None,
) -> None:
    """Serves until a signal ends it. Without `token_file`, the token is the environment's or the user's own."""
    if token_file is None and not os.environ.get("ATTENTION_SERVICE_TOKEN", "").strip():
        token_file = local.token_file()
    token = local.keep_token(token_file) if token_file else os.environ["ATTENTION_SERVICE_TOKEN"].strip()
    http = create_app(Settings(service_token=SecretStr(token)))
    log = http.state.log = open_log(database, VIEWS)
    name = log.database.name if log.database.shared else str(Path(database).absolute())
    server = local.LocalServer(url_of(listener), name, str(token_file) if token_file else None, demo_person)
    with ExitStack() as stack:
        try:
            stack.enter_context(local.announced(server))
        except OSError as error:
            typer.echo(f"Commands here will need ATTENTION_URL to find this server: {error}", err=True)
        Server(http, lambda: on_ready(server)).run([listener])
