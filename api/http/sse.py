"""Server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from pydantic import BaseModel
from starlette.background import BackgroundTask

from ledger.contract.errors import Refusal

M = TypeVar("M", bound=BaseModel)

_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class EventStream(StreamingResponse):
    """FastAPI's own class needs a generator for a route, which could not refuse with a status."""

    media_type = "text/event-stream"


def described(model: type[BaseModel]) -> dict[str, Any]:
    """A route's options, so that the OpenAPI document names the type of each event's data."""
    responses = {200: {"model": model, "description": f"Server-sent events, each with a `{model.__name__}` as data."}}
    return {"response_class": EventStream, "response_model": None, "responses": responses}


async def event_stream(
    name: str, values: AsyncGenerator[M | list[M] | None, None], id_of: Callable[[M], str] | None = None
) -> EventStream:
    """None keeps the connection alive, and a list is several events. A refusal is the answer if it comes first; later
    it ends the stream."""

    def frame(value: M | list[M] | None) -> bytes:
        if isinstance(value, list):
            return b"".join(map(frame, value))
        if value is None:
            return format_sse_event(comment="")
        return format_sse_event(event=name, data_str=value.model_dump_json(), id=id_of(value) if id_of else None)

    first = [frame(await anext(values, None))]

    async def frames() -> AsyncIterator[bytes]:
        """No variable may keep a value or its frame through the next wait: hundreds of streams would each hold one."""
        async with aclosing(values):
            with suppress(Refusal, StopAsyncIteration):
                while True:
                    yield first.pop() if first else frame(await anext(values))
                    yield b""  # takes the frame's place in Starlette's loop

    async def release() -> None:
        await values.aclose()

    return EventStream(frames(), headers=_HEADERS, background=BackgroundTask(release))
