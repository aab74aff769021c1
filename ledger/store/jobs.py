"""Commands that wait for the writer, and the order in which their senders take turns."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.domain.rules.rule import Caller

Request = tuple[Caller, Command[Any]]
Outcome = Done | Refusal

_LARGEST_GROUP = 1000


class Unfinished(NamedTuple):
    """A command that took effect and began a long cascade. `rest` carries that on."""

    result: Done
    rest: Request


class Job:
    """One caller's commands, which run in order, over as many turns as they need."""

    __slots__ = ("_unanswered", "answer", "outcomes", "waiting")

    def __init__(self, requests: Sequence[Request], answer: Callable[[list[Outcome]], object] = len) -> None:
        self.waiting, self.answer = deque(requests), answer
        self.outcomes: list[Outcome] = []
        self._unanswered: Done | None = None

    def take(self, outcome: Outcome | Unfinished) -> None:
        """The outcome of the first command that is waiting."""
        if isinstance(outcome, Unfinished):
            self._unanswered, self.waiting[0] = self._unanswered or outcome.result, outcome.rest
            return
        if isinstance(outcome, Refusal) and outcome.code == "unavailable":
            self.refuse(outcome)  # a later one must not overtake the repeat of this
            return
        if first := self._unanswered:
            # It took effect, whatever became of the rest: a cascade that fails is parked like any deadline.
            outcome = first.model_copy(update={"position": outcome.position}) if isinstance(outcome, Done) else first
            self._unanswered = None
        self.waiting.popleft()
        self.outcomes.append(outcome)

    def refuse(self, refusal: Refusal) -> None:
        self.outcomes += [refusal] * len(self.waiting)
        self.waiting.clear()


class FairQueue:
    """Each account has one place in the queue, however many tokens and requests it has, and goes to the back when it
    has had a turn. Each request of the service has a place of its own, since it speaks for many."""

    def __init__(self) -> None:
        self._places: dict[Hashable, deque[Job]] = {}
        self._just_served: set[Hashable] = set()

    def __bool__(self) -> bool:
        return bool(self._places)

    def add(self, job: Job) -> None:
        account = job.waiting[0][0].account
        self._places.setdefault(account or job, deque()).append(job)

    def next_group(self) -> list[tuple[Hashable, Job, Request]]:
        """Those who had the last turn and did not finish sit this one out, if anyone else is waiting."""
        places = [place for place in self._places if place not in self._just_served] or self._places
        waiting = ((place, job, each) for place in places for job in self._places[place] for each in job.waiting)
        return list(islice(waiting, _LARGEST_GROUP))

    def end_turn(self, served: dict[Hashable, None]) -> list[Job]:
        """Gives the jobs that are finished."""
        finished = []
        self._just_served = set()
        for place in served:
            jobs = self._places.pop(place)
            while jobs and not jobs[0].waiting:
                finished.append(jobs.popleft())
            if jobs:
                self._places[place] = jobs
                self._just_served.add(place)
        return finished

    def take_all(self) -> list[Job]:
        places, self._places = self._places, {}
        return [job for jobs in places.values() for job in jobs]
