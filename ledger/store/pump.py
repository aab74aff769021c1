"""The writer's thread. It takes all the commands that are waiting as one group, and never waits for more."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ledger.store.writer import Outcome, Request, Writer, unavailable

_LARGEST_GROUP = 1000
_STUCK_AFTER = 30.0
_LOOK_EVERY = 0.5
"""Hints can be lost and clocks can jump, so the writer also looks this often."""


class _Job(NamedTuple):
    requests: Sequence[Request]
    answer: Callable[[list[Outcome]], object]


class Pump:
    def __init__(self, writer: Writer, on_commit: Callable[[float], None]) -> None:
        """`on_commit` is told how many seconds each group took."""
        self._writer, self._on_commit = writer, on_commit
        self._busy_since: float | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)

    @property
    def healthy(self) -> bool:
        """The same thread meets deadlines, so this speaks for them too."""
        return self._is_turning() and self._writer.healthy

    def _is_turning(self) -> bool:
        since = self._busy_since
        return self._thread.is_alive() and (since is None or time.perf_counter() - since < _STUCK_AFTER)

    def start(self) -> None:
        self._writer.look()
        self._thread.start()

    def submit(self, requests: Sequence[Request], answer: Callable[[list[Outcome]], object]) -> None:
        """`answer` is called on the writer's thread, once the outcomes are durable."""
        if self._is_turning():
            self._jobs.put(_Job(requests, answer))
        else:
            answer([unavailable() for _ in requests])

    def hint(self) -> None:
        self._jobs.put(None)

    def stop(self) -> None:
        """Finishes what was submitted."""
        self._stopping = True
        self.hint()
        self._thread.join()

    def _run(self) -> None:
        while not (self._stopping and self._jobs.empty()):
            jobs = self._next_group()
            began = self._busy_since = time.perf_counter()
            if jobs:
                outcomes = iter(self._writer.commit([request for job in jobs for request in job.requests]))
                self._on_commit(time.perf_counter() - began)
                for job in jobs:
                    job.answer([next(outcomes) for _ in job.requests])
            elif not self._stopping:
                self._writer.look()
            self._busy_since = None

    def _next_group(self) -> list[_Job]:
        jobs: list[_Job] = []
        size = 0
        try:
            job = self._jobs.get(timeout=self._patience())
            while True:
                if job:
                    jobs.append(job)
                    size += len(job.requests)
                if size >= _LARGEST_GROUP:
                    return jobs
                job = self._jobs.get_nowait()
        except queue.Empty:
            return jobs

    def _patience(self) -> float:
        deadline = self._writer.next_deadline
        if deadline is None or not self._writer.healthy:
            return _LOOK_EVERY
        return min(_LOOK_EVERY, max(0.0, deadline - self._writer.now()))
