"""Where MCP joins the server. The SDK is loaded by the first request that has a valid token."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from api.http.access import bearer_secret
from api.http.bodies import read_body
from api.server.service import Ledger, Reader
from ledger.contract.errors import Refusal

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

# The SDK parses and copies a call on the event loop, so it may have far fewer values than a command over HTTP.
_MOST_VALUES = 50_000


async def _with_bounded_body(receive: Receive) -> Receive:
    body = await read_body(receive, 0, lambda _: None, _MOST_VALUES)
    unread: list[Message] = [{"type": "http.request", "body": bytes(body.content)}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


class _Sdk:
    """The SDK's manager must be entered and left by one task, and cannot be entered twice."""

    def __init__(self) -> None:
        self._manager: asyncio.Future[StreamableHTTPSessionManager] = asyncio.get_running_loop().create_future()
        self._task: asyncio.Task[None] | None = None

    async def _keep(self) -> None:
        try:
            protocol = await asyncio.to_thread(import_module, "api.mcp.protocol")
            manager = protocol.new_manager()
        except Exception as error:
            return self._manager.set_exception(error)
        async with manager.run():
            self._manager.set_result(manager)
            await asyncio.Future()
        return None

    async def manager(self) -> "StreamableHTTPSessionManager":
        self._task = self._task or asyncio.create_task(self._keep())
        return await asyncio.shield(self._manager)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)


class _Endpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ledger: Ledger = scope["app"].state.ledger
        reader = Reader.of(await ledger.authenticate(bearer_secret(scope)))
        account = await ledger.read(reader, lambda _, actor: actor)
        if account is None:
            raise Refusal("forbidden", "MCP takes an account's token, not the service token. Issue one for the agent.")
        receive = await _with_bounded_body(receive)
        manager = await scope["app"].state.mcp.manager()
        from api.mcp.protocol import Visitor

        await manager.handle_request({**scope, "visitor": Visitor(ledger, reader, account)}, receive, send)


def install(app: FastAPI) -> None:
    # With no sessions there is nothing to GET or DELETE, and the protocol's answer for that is 405.
    app.router.routes.append(Route("/mcp", _Endpoint(), methods=["POST"], name="mcp", include_in_schema=False))


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    sdk = app.state.mcp = _Sdk()
    try:
        yield
    finally:
        await sdk.close()
