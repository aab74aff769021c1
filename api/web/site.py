"""The panel's place in the server. It is an app of its own, so that nothing of it stands in a command's way.

Every page is directly under /panel/ and links to the others relatively, so a proxy may serve it under any prefix.
"""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.server.queries import serves
from api.server.service import Ledger, Reader
from api.server.settings import Settings
from api.web import account, actions, agents, cards, cookies, inbox, report, room, sign_in, standing_rules, why
from api.web.visit import Viewer
from ledger.contract.errors import Refusal
from ledger.contract.sign_in import GetPanelAddress, PanelAddress
from ledger.store.writer import internal

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " manifest-src 'self'; form-action 'self'; base-uri 'none'"
)
_PAGES = {"inbox", "why", "agents", "cards", "report", "usage", "room", "settings"}


def _guarded(app: ASGIApp, settings: Settings) -> ASGIApp:
    ancestors = " ".join(settings.frame_origins) or "'none'"
    headers = {
        "Content-Security-Policy": f"{_POLICY}; frame-ancestors {ancestors}",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "X-Robots-Tag": "noindex",
    }

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                lasts = "/static/" in scope["path"] and message["status"] < 400
                caching = "max-age=31536000, immutable" if lasts else "no-store"
                MutableHeaders(scope=message).update(headers | {"Cache-Control": caching})
            await send(message)

        await app(scope, receive, with_headers)

    return guarded


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = Refusal.from_validation(error.errors())
    elif isinstance(error, HTTPException):
        error = Refusal("not_found", "The panel has no such page.")
    refusal, viewer = error if isinstance(error, Refusal) else internal(), Viewer.of(request)
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        # A browser sends no key with an address that it opens. It gets an empty page, which asks again with the key.
        is_page = request.url.path.rpartition("/")[2] in _PAGES
        if refusal.status == 401 and is_page and cookies.KEY_HEADER not in request.headers:
            return viewer.page("opening.html", 200)
        return viewer.page("refused.html", refusal.status, refusal=refusal)
    return actions.refused(refusal, viewer)


def _panel(app: FastAPI) -> FastAPI:
    panel = FastAPI(openapi_url=None, redirect_slashes=False)
    panel.state = app.state
    for kind in (Refusal, RequestValidationError, HTTPException, Exception):
        panel.add_exception_handler(kind, _answer_error)
    for part in (inbox, actions, sign_in, why, standing_rules, room, agents, cards, report, account):
        panel.include_router(part.router)
    panel.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return panel


@serves
async def get_panel_address(ledger: Ledger, reader: Reader, query: GetPanelAddress) -> PanelAddress:
    return PanelAddress(public_url=ledger.settings.address())


def install(app: FastAPI) -> None:
    settings: Settings = app.state.settings

    async def to_inbox(request: Request) -> Response:
        return RedirectResponse("inbox" if request.url.path.endswith("/panel/") else "panel/inbox")

    for path in ("/", "/panel", "/panel/"):
        app.add_route(path, to_inbox, include_in_schema=False)
    app.mount("/panel", _guarded(_panel(app), settings))
    if settings.cors_origins:
        # With no credentials, so it opens only the Bearer API: the panel's cookie never serves another origin.
        allowed = ["Authorization", "Content-Type", "Last-Event-ID"]
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.cors_origins, allow_methods=["GET", "POST"], allow_headers=allowed
        )
