"""The request that the present task serves."""

import asyncio
from contextvars import ContextVar


class OpenRequest:
    """An account's request works only while it holds one of that account's few `slots`.

    `hung_up` is done once the client has gone. `trace` is the id that the client gave the request.
    """

    def __init__(
        self, hung_up: "asyncio.Future[None]", trace: str | None, slots: asyncio.Semaphore | None = None
    ) -> None:
        self.hung_up, self.trace, self._slots = hung_up, trace, slots
        self._holding = False

    async def take_slot(self) -> None:
        if (slots := self._slots) and not self._holding:
            await slots.acquire()
            if self._slots and not self._holding:
                self._holding = True
            else:  # it ended meanwhile, which a task that it started can outlive
                slots.release()

    def free_slot(self) -> None:
        if self._slots and self._holding:
            self._holding = False
            self._slots.release()

    def end(self) -> None:
        self.free_slot()
        self._slots = None


current_request: ContextVar[OpenRequest | None] = ContextVar("current_request", default=None)
