"""The ledger on this machine: its files, and how a program finds it. Hooks import this, so it stays light."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import urlsplit

import platformdirs

if sys.platform != "win32":
    import fcntl

DEFAULT_PORT = 8750


class NoLedger(Exception):
    """Why there is no ledger to ask, in one line."""


class LocalToken(str):
    """A token that was read from this machine's files. A client asks before each try whether it may still send it."""

    def is_safe_for(self, url: str) -> bool:
        return any(_origin(server.url) == _origin(url) for server in running_servers())


class Location(NamedTuple):
    """`demo_person` is set when the ledger is a demo's, which is thrown away when it stops."""

    url: str
    token: str
    demo_person: str | None = None

    def __repr__(self) -> str:
        return f"Location({self.url!r})"


class LocalServer(NamedTuple):
    """What a running server says of itself. `token_file` is None when its token came from the environment."""

    url: str
    database: str
    token_file: str | None
    demo_person: str | None = None


def data_folder() -> Path:
    """Where the ledger keeps this user's files. It may not exist yet."""
    return Path(os.environ.get("ATTENTION_HOME") or platformdirs.user_data_dir("attention", appauthor=False)).absolute()


def default_database() -> Path:
    return data_folder() / "ledger.db"


def servers_folder() -> Path:
    return data_folder() / "servers"


def token_file() -> Path:
    return data_folder() / "service-token"


def create_private(path: Path) -> IO[str]:
    """Opens a new file that only this user can read, in a folder that is made if need be."""
    if path.is_relative_to(data_folder()):
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8")


def read_token(path: Path) -> str:
    try:
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise NoLedger(f"Cannot read the token in {path}: {error.strerror}.") from None
    if not token:
        raise NoLedger(f"{path} is empty. Put a token in it, or delete it for a server to make a new one.")
    return sendable(token, str(path))


def keep_token(path: Path) -> str:
    """The token in a file, which is made if it is missing. Servers that start together agree on one."""
    import secrets

    if not path.exists():
        draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
        try:
            with create_private(draft) as file:
                file.write(secrets.token_urlsafe(32) + "\n")
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileExistsError):
                os.link(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    return read_token(path)


@contextmanager
def announced(server: LocalServer) -> Iterator[None]:
    """Lets this user's programs find a server. Enter it once the port is bound.

    The record counts only while it is held, and the system lets go of it however the process ends. So one that
    kill -9 leaves behind never sends a token to whatever has the port next.
    """
    path = servers_folder() / f"{time.time_ns()}-{os.getpid()}.json"
    try:
        with create_private(path) as file:
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_EX)
            json.dump(server._asdict(), file)
            file.flush()
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def _is_held(path: Path) -> bool:
    """Clears the record away if it is not."""
    try:
        if sys.platform != "win32":
            # Shared, so that two programs that look at once do not take each other for the server.
            with path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        path.unlink()  # which Windows refuses while the file is open
    except OSError as error:
        return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)
    return False


def running_servers() -> list[LocalServer]:
    """The one on the default database first, and demos last, so that no demo takes a real ledger's work."""
    servers = []
    for path in sorted(servers_folder().glob("*.json")):
        # A record is held before it is written, so one that can be read and is not held is surely stale.
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(path.read_bytes())
            if _is_held(path):
                servers.append(LocalServer(*(record[field] for field in LocalServer._fields)))
    return sorted(servers, key=lambda each: (each.demo_person is not None, each.database != str(default_database())))


def locate(url: str | None = None, token: str | None = None) -> Location:
    """The ledger to ask: the arguments, else ATTENTION_URL and ATTENTION_TOKEN(_FILE), else the local server.

    The local token goes only with the local server's own URL. Raises NoLedger.
    """
    url = url or os.environ.get("ATTENTION_URL", "").strip()
    token = sendable((token or os.environ.get("ATTENTION_TOKEN", "")).strip(), "ATTENTION_TOKEN")
    if not token and (file := os.environ.get("ATTENTION_TOKEN_FILE")):
        token = read_token(Path(file).expanduser())
    origin = _origin(url) if url else None
    if url and token:
        return Location(url, token)
    for server in running_servers():
        if origin in (None, _origin(server.url)):
            return Location(server.url, token or LocalToken(_token_of(server)), server.demo_person)
    if url:
        raise NoLedger("ATTENTION_URL names no ledger that you are running here. Set ATTENTION_TOKEN too.")
    raise NoLedger("No ledger is running here. Start `attention serve`, or set ATTENTION_URL and ATTENTION_TOKEN.")


def own_servers() -> list[LocalServer]:
    return [each for each in running_servers() if each.demo_person is None]


def own_ledger() -> Location:
    """The one that runs here, as its service, whatever the environment names. Raises NoLedger."""
    for server in own_servers():
        return Location(server.url, LocalToken(_token_of(server)))
    raise NoLedger("No ledger is running here. Start `attention serve`.")


def _origin(url: str) -> tuple[str, str, int | None]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and url.isprintable():
            return parts.scheme, "127.0.0.1" if parts.hostname == "localhost" else parts.hostname, parts.port
    raise NoLedger(f"ATTENTION_URL is not a URL such as http://127.0.0.1:{DEFAULT_PORT}.")


def is_local(url: str) -> bool:
    """Whether the URL names this machine, so that no proxy has any business with it."""
    from ipaddress import ip_address

    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def proxy_bypass(url: str) -> dict[str, str]:
    """The variables that keep another program from handing a local ledger's token to a proxy."""
    if not is_local(url):
        return {}
    names = ("NO_PROXY", "no_proxy")
    hosts = [host.strip() for name in names for host in os.environ.get(name, "").split(",")]
    # Some programs compare an IPv6 address with its brackets, and some without.
    hosts += [host := urlsplit(url).hostname or "", f"[{host}]" if ":" in host else ""]
    return dict.fromkeys(names, "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, hosts))))


def sendable(token: str, source: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise NoLedger(f"{source} holds a character that no token has. A token is one line of ASCII.")
    return token


def _token_of(server: LocalServer) -> str:
    if server.token_file is None:
        if token := os.environ.get("ATTENTION_SERVICE_TOKEN", "").strip():
            return sendable(token, "ATTENTION_SERVICE_TOKEN")
        raise NoLedger(f"The ledger at {server.url} was given its token by ATTENTION_SERVICE_TOKEN. Set it here too.")
    return read_token(Path(server.token_file))
