"""The threads that read, and that parse large bodies, shared fairly between accounts."""

import asyncio
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from ledger.contract.errors import Refusal

T = TypeVar("T")

_THREADS = 4
_WORK_BEFORE_REST = 0.02
_LONGEST_REST = 0.5
_LONG_WORK = 0.01
_SHORT_SWITCH_INTERVAL = 0.0003


@dataclass
class _Queue:
    """One account's jobs. `worked` is the seconds that they have taken since its last rest."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    size: int = 0
    worked: float = 0.0


def _run(job: Callable[[], T]) -> T:
    try:
        return job()
    except Refusal as refusal:
        # Its frames would keep all that the job had loaded, until the next full garbage collection.
        traceback.clear_frames(refusal.__traceback__)
        refusal.__context__ = None
        raise


class Workers:
    """For one event loop.

    An account runs one job at a time, so other threads stay free. While it has more waiting it rests for as long as it
    has worked, since all threads share the interpreter's lock. The service token is trusted, and does neither.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._threads = ThreadPoolExecutor(_THREADS, "reader")
        self._queues: dict[str, _Queue] = {}
        self._long_jobs = 0
        self._usual_switch_interval = sys.getswitchinterval()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def run(self, account: str | None, job: Callable[[], T]) -> T:
        if account is None:
            with self.sharing_the_interpreter():
                return await self._loop.run_in_executor(self._threads, _run, job)
        queue = self._queues.get(account) or self._queues.setdefault(account, _Queue())
        queue.size += 1
        try:
            await queue.turn.acquire()
        except asyncio.CancelledError:
            self._leave(account)
            raise
        began = time.perf_counter()

        def ended(_: Future[T]) -> None:
            self._loop.call_soon_threadsafe(self._end_turn, account, time.perf_counter() - began)

        running = self._threads.submit(_run, job)
        running.add_done_callback(ended)  # the turn lasts as long as the job, even if its caller has gone
        with self.sharing_the_interpreter():
            return await asyncio.wrap_future(running)

    def _end_turn(self, account: str, seconds: float) -> None:
        queue = self._queues[account]
        queue.worked += seconds
        if queue.size > 1 and queue.worked > _WORK_BEFORE_REST:
            self._loop.call_later(min(queue.worked, _LONGEST_REST), self._pass_turn, account)
            queue.worked = 0.0
        else:
            self._pass_turn(account)

    def _pass_turn(self, account: str) -> None:
        self._queues[account].turn.release()
        self._leave(account)

    def _leave(self, account: str) -> None:
        self._queues[account].size -= 1
        if not self._queues[account].size:
            del self._queues[account]

    @contextmanager
    def sharing_the_interpreter(self) -> Iterator[None]:
        """Around a wait for another thread. Once that has lasted, threads hand the interpreter's lock over sooner.

        A small request gives the lock up at each row and each socket call, and beside a busy thread would wait 5 ms
        every time. A short interval at all times would slow the usual load of small commands.
        """
        is_long = False

        def turn_long() -> None:
            nonlocal is_long
            is_long = True
            self._count_long_jobs(1)

        timer = self._loop.call_later(_LONG_WORK, turn_long)
        try:
            yield
        finally:
            timer.cancel()
            if is_long:
                self._count_long_jobs(-1)

    def _count_long_jobs(self, change: int) -> None:
        self._long_jobs += change
        sys.setswitchinterval(_SHORT_SWITCH_INTERVAL if self._long_jobs else self._usual_switch_interval)
