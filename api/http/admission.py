"""Lets only a few of one account's requests into the app at a time, whatever the route. The others wait here.

That bounds what an account takes of each round of the event loop, and the bodies and answers that it keeps in memory.
"""

import asyncio
import re
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

from fastapi import FastAPI, Request
from starlette.types import Message, Receive, Scope, Send

from api.http import problems
from api.http.access import bearer_secret
from api.http.bodies import SMALL
from api.http.connections import Connection, most_connections
from api.server.requests import OpenRequest, current_request
from api.server.service import Ledger
from api.web import cookies
from ledger.contract.errors import Refusal

_AT_WORK = 16
_MOST_OPEN = 2000
_MOST_WITH_BODIES = 200
_NEW_CONNECTIONS_AT_ONCE = 20
_NEW_CONNECTIONS_A_SECOND = 200
_LARGE_ANSWER = 64 * 1024
_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_REQUEST_ID = re.compile(rb"([!-~]{1,128})")


@dataclass
class _Share:
    """One account's open requests. Its commands have slots of their own, so that its reads never hold them up."""

    reads: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, _AT_WORK))
    posts: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, _AT_WORK))
    body: asyncio.Lock = field(default_factory=asyncio.Lock)
    open: int = 0
    with_bodies: int = 0
    booked_until: float = 0.0


class Admission:
    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._shares: dict[str, _Share] = {}
        self._pace = 1 / max(_NEW_CONNECTIONS_A_SECOND, app.state.settings.token_rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection: Connection = scope["state"]["connection"]
        headers = dict(scope["headers"])
        if (account := await self._account(scope)) is None:
            current_request.set(OpenRequest(connection.hung_up, _trace(headers)))
            return await self._app(scope, receive, send)
        share = self._shares.get(account) or self._shares.setdefault(account, _Share())
        has_body = b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > SMALL
        if refusal := _refusal(share, has_body):
            return await problems.response(refusal, scope)(scope, receive, send)
        request = OpenRequest(
            connection.hung_up, _trace(headers), share.posts if scope["method"] == "POST" else share.reads
        )
        current_request.set(request)
        share.open += 1
        share.with_bodies += has_body
        try:
            delay = self._delay(share) if connection.requests == 1 else 0
            if delay > 0:
                await asyncio.sleep(delay)
            async with share.body if has_body else nullcontext():
                await request.take_slot()
                await asyncio.sleep(0)  # else requests that never wait would all run in one round of the loop
                if not connection.hung_up.done():
                    await self._app(scope, receive, partial(_send_fully, send))
        finally:
            request.end()
            share.open -= 1
            share.with_bodies -= has_body
        return None

    async def _account(self, scope: Scope) -> str | None:
        """None for the service token, and for a request that the app will refuse or that needs no token."""
        ledger: Ledger = self._app.state.ledger
        try:
            if scope["path"].startswith("/panel/"):
                secret = cookies.session(Request({**scope, "app": self._app}))
            else:
                secret = bearer_secret(scope)
            return (await ledger.identify(secret)).account if secret else None
        except Refusal:
            return None

    def _delay(self, share: _Share) -> float:
        """The loop accepts one connection a round. Spacing out a crowd of them keeps those rounds short."""
        now = asyncio.get_running_loop().time()
        share.booked_until = max(share.booked_until, now) + self._pace
        return share.booked_until - now - _NEW_CONNECTIONS_AT_ONCE * self._pace


def _trace(headers: dict[bytes, bytes]) -> str | None:
    """A malformed id is ignored, as W3C Trace Context asks: it comes from a proxy more often than from the caller."""
    found = _TRACEPARENT.match(headers.get(b"traceparent", b"")) or _REQUEST_ID.fullmatch(
        headers.get(b"x-request-id", b"")
    )
    return found[1].decode() if found else None


def _refusal(share: _Share, has_body: bool) -> Refusal | None:
    if has_body and share.with_bodies >= _MOST_WITH_BODIES:
        limit = f"{_MOST_WITH_BODIES} open requests with over {SMALL} bytes of body"
    elif share.open >= (most := min(_MOST_OPEN, most_connections() // 2)):
        limit = f"{most} open requests"
    else:
        return None
    return Refusal("rate_limited", "This account is at its limit of {limit}. Wait for some to end.", limit=limit)


async def _send_fully(send: Send, message: Message) -> None:
    """Keeps the slot until a large answer has left. The server waits for the socket only before its next write."""
    if len(message.get("body", b"")) > _LARGE_ANSWER:
        await send({**message, "more_body": True})
        message = {**message, "body": b""}
    await send(message)
