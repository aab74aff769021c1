"""The request that the present task serves, as far as waiting is concerned."""

import asyncio
from contextvars import ContextVar


class OpenRequest:
    """An account's request works only while it holds one of that account's few `slots`.

    `hung_up` is done once the client has gone.
    """

    def __init__(self, hung_up: "asyncio.Future[None]", slots: asyncio.Semaphore | None = None) -> None:
        self.hung_up, self._slots = hung_up, slots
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
