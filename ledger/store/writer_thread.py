"""The writer's thread. Deadlines and commands take turns on it, and it never waits for more to arrive."""

import queue
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

from ledger.store.jobs import FairQueue, Job, Outcome, Request
from ledger.store.writer import Writer, unavailable

_STUCK_AFTER = 30.0
_LAST_TURNS = 1.0
_LOOK_EVERY = 0.5
"""Hints can be lost and clocks can jump, so the writer also looks this often."""


class WriterThread:
    def __init__(self, writer: Writer, on_commit: Callable[[float], None]) -> None:
        """`on_commit` is told how many seconds each group took."""
        self._writer, self._on_commit = writer, on_commit
        self._busy_since: float | None = None
        self._arrivals: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._queue = FairQueue()
        self._stop_by: float | None = None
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
        if requests and self._is_turning():
            self._arrivals.put(Job(requests, answer))
        else:
            answer([unavailable() for _ in requests])

    def hint(self) -> None:
        self._arrivals.put(None)

    def stop(self) -> None:
        """Finishes what was submitted, if that takes no more than a moment."""
        self._stop_by = time.perf_counter() + _LAST_TURNS
        self.hint()
        self._thread.join()

    def _run(self) -> None:
        while self._stop_by is None or (time.perf_counter() < self._stop_by and self._admit_arrivals(0)):
            waiting = self._admit_arrivals(0 if self._queue else self._patience())
            self._busy_since = time.perf_counter()
            if waiting:
                self._take_turn(self._busy_since)
            elif self._stop_by is None:
                self._writer.look()
            self._busy_since = None
        self._admit_arrivals(0)
        for job in self._queue.take_all():
            job.refuse(unavailable())
            job.answer(job.outcomes)

    def _admit_arrivals(self, seconds: float) -> bool:
        """Waits that long for the first. Gives whether any job is waiting now."""
        with suppress(queue.Empty):
            while True:
                if job := self._arrivals.get(timeout=seconds):
                    self._queue.add(job)
                seconds = 0
        return bool(self._queue)

    def _take_turn(self, began: float) -> None:
        group = self._queue.next_group()
        outcomes = self._writer.take_turn([request for _, _, request in group])
        self._on_commit(time.perf_counter() - began)
        served: dict[Hashable, None] = {}
        for (place, job, _), outcome in zip(group, outcomes, strict=False):
            served[place] = None
            if job.waiting:
                job.take(outcome)
        self._admit_arrivals(0)  # they go ahead of those who were just served
        for job in self._queue.end_turn(served):
            job.answer(job.outcomes)

    def _patience(self) -> float:
        if not self._writer.healthy:
            return _LOOK_EVERY
        return min(_LOOK_EVERY, max(0.0, self._writer.next_deadline - self._writer.now()))
