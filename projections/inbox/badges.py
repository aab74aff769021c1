"""Every person's badge, kept current from the topics of commits.

A badge is work items plus unread rooms. A new message can only add its room, so it is asked of just those members
whose room did not show. In a busy room that is hardly anyone.
"""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from ledger.contract.inbox import Badge
from ledger.domain.model import Instant
from ledger.store.sql import HEAD, Row, Session
from projections import topics
from projections.inbox.statement import EACH_ROOM_SHOWS, ROOM_SHOWS, WORK_COUNTS
from projections.pushes.query import open_topics

_SNOOZING = "SELECT DISTINCT account FROM snoozes WHERE until > :now"


class Badges:
    def __init__(self) -> None:
        self._told: dict[str, int] = {}
        self._work: dict[str, int] = {}
        self._inactive: set[str] = set()
        self._unread_rooms: dict[str, set[str]] = defaultdict(set)
        self._not_shown_to: dict[str, set[str]] = defaultdict(set)
        """For each room, the members in whose inbox it is not."""
        self._snooze_ends: dict[str, Instant] = {}

    @property
    def again_at(self) -> Instant:
        return min(self._snooze_ends.values(), default=inf)

    def everyones(self, session: Session, now: Instant) -> list[Badge]:
        people = self._read_afresh(session, now)
        self._told = dict.fromkeys(people, -1)
        return self._changed(session, people)

    def changed(self, session: Session, now: Instant, heard: set[str] | None) -> list[Badge]:
        """Ask in a snapshot. None means that anything may have changed."""
        if heard is None:
            return self._changed(session, self._read_afresh(session, now))
        ids: dict[str, list[str]] = defaultdict(list)
        for kind, _, id in (topic.partition("/") for topic in heard):
            ids[kind].append(id)
        whole = {person for person, at in self._snooze_ends.items() if at <= now}
        whole |= topics.people_concerned(session, [topics.account(id) for id in ids["snoozes"]])
        working = [topic for topic in heard if not topic.startswith("room/")] + [
            topics.room(id) for id in ids["owners"]
        ]
        people = whole | topics.people_concerned(session, working)
        pairs = {(person, room) for room in ids["room"] for person in self._not_shown_to.get(room, ())}
        pairs |= {(person, room) for person, _, room in (id.partition("/") for id in ids["mark"]) if person in people}
        for room, members in topics.people_by_topic(session, [topics.room(id) for id in ids["revised"]]).items():
            pairs |= {(person, room.partition("/")[2]) for person in members}
        self._count_work(session, now, people)
        self._look_at_rooms(session, now, pairs)
        self._note(session.query_bulk(EACH_ROOM_SHOWS, [(person, now) for person in whole]))
        return self._changed(session, people.union(person for person, _ in pairs))

    def _read_afresh(self, session: Session, now: Instant) -> set[str]:
        for each in (self._work, self._inactive, self._unread_rooms, self._not_shown_to, self._snooze_ends):
            each.clear()
        people = topics.people_concerned(session, None)
        snoozing = people.intersection(id for (id,) in session.query(_SNOOZING, {"now": now}))
        self._count_work(session, now, snoozing | topics.people_concerned(session, open_topics(session)))
        self._note(session.query_bulk(EACH_ROOM_SHOWS, [(person, now) for person in people]))
        return people

    def _count_work(self, session: Session, now: Instant, people: Iterable[str]) -> None:
        for person, active, count, snooze_ends in session.query_bulk(WORK_COUNTS, [(each, now) for each in people]):
            self._work[person] = count
            (self._inactive.discard if active else self._inactive.add)(person)
            self._snooze_ends.pop(person, None)
            if snooze_ends is not None:
                self._snooze_ends[person] = snooze_ends

    def _look_at_rooms(self, session: Session, now: Instant, pairs: set[tuple[str, str]]) -> None:
        """Whoever has left the room gives no row."""
        for person, room in pairs:
            self._unread_rooms[person].discard(room)
            self._not_shown_to[room].discard(person)
        self._note(session.query_bulk(ROOM_SHOWS, [(*pair, now) for pair in pairs]))

    def _note(self, rows: Iterable[Row]) -> None:
        for person, room, shows in rows:
            if shows:
                self._unread_rooms[person].add(room)
                self._not_shown_to[room].discard(person)
            else:
                self._unread_rooms[person].discard(room)
                self._not_shown_to[room].add(person)

    def _changed(self, session: Session, people: set[str]) -> list[Badge]:
        position, changed = session.query(HEAD)[0][0] or 0, []
        for person in sorted(people):
            badge = 0 if person in self._inactive else self._work.get(person, 0) + len(self._unread_rooms[person])
            if badge != self._told.get(person, 0):
                self._told[person] = badge
                changed.append(Badge(account=person, badge=badge, position=position))
        return changed
