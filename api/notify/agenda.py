"""Whose inbox to look at, and when."""

from collections.abc import Collection
from itertools import islice
from math import inf

from ledger.domain.model import Instant

PEOPLE_AT_ONCE = 50
"""One change that concerns more people makes them a crowd, which lets everyone else go first."""


class Agenda:
    """Whoever was in a crowd stays in it until a smaller change concerns them."""

    def __init__(self) -> None:
        self.crowd: set[str] = set()
        self._first: dict[str, Instant] = {}
        self._later: dict[str, Instant] = {}

    def _times_of(self, person: str) -> dict[str, Instant]:
        return self._later if person in self.crowd else self._first

    def look_by(self, person: str, at: Instant) -> None:
        times = self._times_of(person)
        times[person] = min(at, times.get(person, at))

    def concern(self, people: Collection[str], at: Instant) -> None:
        """One change concerns these people. Those who are due by then anyway keep their place."""
        for person in people:
            was = self._times_of(person).pop(person, inf)
            if len(people) <= PEOPLE_AT_ONCE:
                self.crowd.discard(person)
            elif was > at:
                self.crowd.add(person)
            self.look_by(person, min(was, at))

    def next_look(self, *, with_crowd: bool) -> Instant:
        return min(
            min(self._first.values(), default=inf), min(self._later.values(), default=inf) if with_crowd else inf
        )

    def take_due(self, now: Instant, *, with_crowd: bool) -> list[str]:
        lists = (self._first, self._later) if with_crowd else (self._first,)
        due = list(islice((person for times in lists for person, at in times.items() if at <= now), PEOPLE_AT_ONCE))
        for person in due:
            del self._times_of(person)[person]
        return due
