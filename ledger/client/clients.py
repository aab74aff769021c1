"""The two clients. Both repeat a request that got no answer, or 503, which the ledger makes safe."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any, Self, TypeVar

import httpx2
import tenacity

from ledger.client.calls import Call, get, lost_results, post, post_batch
from ledger.client.local import LocalToken, is_local
from ledger.client.retries import IF_UNAVAILABLE
from ledger.contract.base import Command, Done, Query, R_co
from ledger.contract.errors import Refusal
from ledger.phrase import Phrase

T = TypeVar("T")

_ANSWER_WITHIN = 30.0
_STREAM_SILENCE = 45.0
_RECONNECT_AFTER = 0.25


def _is_answer(response: httpx2.Response, streamed: bool) -> bool:
    """A proxy's sign-in page, or another program on that port, also says 200."""
    expected = "text/event-stream" if streamed else "application/json"
    return response.status_code == 200 and response.headers.get("content-type", "").startswith(expected)


def _refusal(response: httpx2.Response) -> Refusal:
    if response.headers.get("content-type") == "application/problem+json":
        return Refusal.from_problem(response.json())
    detail = Phrase(
        "The server answered {status_code}, and not as a ledger does. Check its URL.", status_code=response.status_code
    )
    return Refusal("unavailable" if response.status_code in (502, 503, 504) else "internal", detail)


def _route_to(url: str) -> dict[str, Any]:
    """A proxy named in the environment must never be handed the token of a local ledger.

    But Claude Code's sandbox has a network of its own, and its own proxy on this machine is the only way out of it.
    """
    if not is_local(url):
        return {}
    proxy = os.environ.get("HTTP_PROXY", "")
    route = {"trust_env": False, "proxy": proxy if os.environ.get("SANDBOX_RUNTIME") and is_local(proxy) else None}
    # Loading the certificate authorities takes 20 ms. This context has none, and so trusts no server.
    return route | {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)} if url.startswith("http:") else route


class _Events:
    """One stream across its connections: it knows where to resume."""

    def __init__(self) -> None:
        self.headers: dict[str, str] = {}

    def data(self, event: httpx2.ServerSentEvent) -> bytes:
        if event.id:
            self.headers["Last-Event-ID"] = event.id
        return event.data.encode()


class _Base:
    _http: Any

    def __init__(self, url: str, token: str, actor: str | None, patience: float) -> None:
        self._local_token = token if isinstance(token, LocalToken) else None
        token = token.strip()
        # Otherwise the HTTP library would refuse it, in a message that quotes it.
        if not (token and token.isascii() and token.isprintable()):
            raise Refusal("unauthenticated", "The token is empty, or has characters that no token has. Copy it again.")
        self.url, self.actor, self.patience = url.rstrip("/"), actor, patience
        self._options: dict[str, Any] = {
            "base_url": self.url,
            "headers": {"Authorization": f"Bearer {token}"},
            **_route_to(url),
        }

    def speak(self, language: str) -> None:
        """Asks for explanations, and each refusal's `facts["message"]`, in a language."""
        self._http.headers["Accept-Language"] = language

    def acting_as(self, actor: str | None) -> Self:
        """The same connection, for the service token to act as another account."""
        client = copy(self)
        client.actor = actor
        return client

    def _request(self, call: Call[Any], events: _Events | None) -> dict[str, Any]:
        # Another program may have taken the port since the last try.
        if self._local_token and not self._local_token.is_safe_for(self.url):
            raise Refusal(
                "unavailable", "The ledger at {url} has stopped. Start it with `attention serve`.", url=self.url
            )
        timeout = httpx2.Timeout(_STREAM_SILENCE if events else _ANSWER_WITHIN + call.params.get("wait", 0), connect=5)
        if call.body is not None:
            return {"method": "POST", "url": call.path, "json": call.body, "timeout": timeout}
        params = {"actor": self.actor, **call.params} if self.actor else call.params
        return {
            "method": "GET",
            "url": call.path,
            "params": params,
            "timeout": timeout,
            "headers": events and events.headers,
        }

    def _repeating(self) -> dict[str, Any]:
        """`patience` counts the pauses between tries, since a long poll may have waited well before it failed."""
        return {
            "retry": IF_UNAVAILABLE,
            "wait": tenacity.wait_random_exponential(0.1, max=2),
            "stop": lambda attempt: attempt.idle_for >= self.patience,
            "reraise": True,
        }

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TransportError as error:
            cause = str(error) or type(error).__name__
            where = httpx2.URL(self.url).copy_with(userinfo=b"")
            raise Refusal(
                "unavailable", "Cannot reach the ledger at {where}: {cause}. Is it running?", where=where, cause=cause
            ) from error


class Client(_Base):
    """A refusal raises `Refusal`. So does a ledger that stays away for `patience` seconds, with code `unavailable`."""

    def __init__(self, url: str, token: str, *, actor: str | None = None, patience: float = 30.0) -> None:
        super().__init__(url, token, actor, patience)
        self._http = httpx2.Client(**self._options)

    def send(self, command: Command[R_co]) -> R_co:
        return self.read(post(command, self.actor))

    def send_all(
        self, commands: Sequence[Command[Any]], *, source: str | None = None, first: int = 1
    ) -> list[Done | Refusal]:
        """One batch, in which each command runs once however often it is tried. A refusal is returned, not raised.

        An outbox names its `source`, and the number of the `first` command.
        """
        outcomes = self.read(post_batch(commands, self.actor, source, first))
        for n in () if source else lost_results(commands, outcomes):
            with suppress(Refusal):
                outcomes[n] = self.send(commands[n])
        return outcomes

    def read(self, query: Query[T] | Call[T]) -> T:
        call = get(query)
        return call.parse(tenacity.Retrying(**self._repeating())(self._answer, call).content)

    def stream(self, query: Query[T] | Call[T]) -> Iterator[T]:
        """Each event, reconnecting whenever the stream ends."""
        call, events = get(query), _Events()
        while True:
            response = tenacity.Retrying(**self._repeating())(self._answer, call, events)
            try:
                for event in httpx2.EventSource(response, max_event_size=None):
                    yield call.parse(events.data(event))
            except httpx2.TransportError:
                pass
            finally:
                response.close()
            time.sleep(_RECONNECT_AFTER)

    def _answer(self, call: Call[Any], events: _Events | None = None) -> httpx2.Response:
        with self._reaching():
            request = self._http.build_request(**self._request(call, events))
            response: httpx2.Response = self._http.send(request, stream=events is not None)
            if not _is_answer(response, events is not None):
                response.read()
                raise _refusal(response)
        return response

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base):
    """`Client`, for asyncio."""

    def __init__(self, url: str, token: str, *, actor: str | None = None, patience: float = 30.0) -> None:
        super().__init__(url, token, actor, patience)
        self._http = httpx2.AsyncClient(**self._options)

    async def send(self, command: Command[R_co]) -> R_co:
        return await self.read(post(command, self.actor))

    async def send_all(
        self, commands: Sequence[Command[Any]], *, source: str | None = None, first: int = 1
    ) -> list[Done | Refusal]:
        outcomes = await self.read(post_batch(commands, self.actor, source, first))
        for n in () if source else lost_results(commands, outcomes):
            with suppress(Refusal):
                outcomes[n] = await self.send(commands[n])
        return outcomes

    async def read(self, query: Query[T] | Call[T]) -> T:
        call = get(query)
        response: httpx2.Response = await tenacity.AsyncRetrying(**self._repeating())(self._answer, call)
        return call.parse(response.content)

    async def stream(self, query: Query[T] | Call[T]) -> AsyncIterator[T]:
        call, events = get(query), _Events()
        while True:
            response: httpx2.Response = await tenacity.AsyncRetrying(**self._repeating())(self._answer, call, events)
            try:
                async for event in httpx2.EventSource(response, max_event_size=None):
                    yield call.parse(events.data(event))
            except httpx2.TransportError:
                pass
            finally:
                await response.aclose()
            await asyncio.sleep(_RECONNECT_AFTER)

    async def _answer(self, call: Call[Any], events: _Events | None = None) -> httpx2.Response:
        with self._reaching():
            request = self._http.build_request(**self._request(call, events))
            response: httpx2.Response = await self._http.send(request, stream=events is not None)
            if not _is_answer(response, events is not None):
                await response.aread()
                raise _refusal(response)
        return response

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
