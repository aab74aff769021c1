"""The panel's cookies. None names a path, so each goes only to the folder that the browser sees the panel in."""

import hmac

from fastapi import Request, Response
from starlette.requests import cookie_parser

from api.server.settings import Settings

SESSION = "session"
KEY_HEADER = "x-attention-key"


def _name(request: Request, purpose: str) -> str:
    # Browsers share cookies among a host's ports, and a demo must not sign anyone out of the real ledger.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"attention-{purpose}-{port}" if port.isascii() and port.isdecimal() else f"attention-{purpose}"


def read(request: Request, purpose: str) -> str:
    return request.cookies.get(_name(request, purpose), "")


def key_for(request: Request, session: str) -> str:
    """Browsers hand a cookie to every port of a host, so it must not be enough to read or act. The page keeps this
    beside it, in storage that belongs to one origin."""
    settings: Settings = request.app.state.settings
    return hmac.digest(settings.service_token.get_secret_value().encode(), session.encode(), "sha256").hex()


def session(request: Request) -> str:
    """The secret that the request's key is for. A frame's cookie and a tab's can both come, under one name."""
    key = request.headers.get(KEY_HEADER, "").encode()
    secrets = (
        cookie_parser(each).get(_name(request, SESSION)) for each in request.headers.get("cookie", "").split(";")
    )
    return next((each for each in secrets if each and hmac.compare_digest(key, key_for(request, each).encode())), "")


def write(request: Request, response: Response, purpose: str, value: str, seconds: int) -> None:
    """For the answer to a POST, whose Origin tells whether the browser uses HTTPS, whatever proxy is between."""
    settings: Settings = request.app.state.settings
    secure = request.headers.get("origin", "").startswith("https:") or request.url.scheme == "https"
    # Inside another site's frame, a browser keeps only this kind.
    framed = secure and bool(settings.frame_origins) and request.headers.get("x-attention-panel") == "framed"
    site = "SameSite=None; Partitioned" if framed else "SameSite=Lax"
    cookie = f"{_name(request, purpose)}={value}; Max-Age={seconds}; HttpOnly; {site}"
    response.headers.append("Set-Cookie", f"{cookie}; Secure" if secure else cookie)
