"""Where a card's time went. Its own events and those of its wakes and requests are replayed, and while a wake is
queued, the gate is asked as of each moment at which its answer could have changed."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ledger.contract.reports import CardWait
from ledger.domain.model import Instant
from ledger.domain.rules.gates import gate_of, wake_facts
from ledger.domain.rules.rights import existing
from ledger.domain.state.availability import Availability
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import HOLDING_LANE, Delivery
from ledger.domain.state.lanes import Lane, lane_id
from ledger.domain.state.policies import EVERYTHING, Policy, Switch
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from ledger.store.records import decode, kind_of
from projections.audit.past import back_to
from projections.audit.views import routing_subject, work_subject
from projections.times import time_of

_LOOKS_AT_THE_GATE = 500
_OWN = "SELECT * FROM log WHERE stream = :stream ORDER BY version"
# Without their states, since a request can be megabytes.
_OF_ITS_WORK = """
    SELECT e.position, e.stream, e.version FROM related_events r CROSS JOIN log e
    WHERE r.subject = :subject AND e.position = r.position
"""
_IN_STRETCH = "position > :after AND position < :upto"
_BEARING_ON_THE_GATE = f"""
    SELECT position FROM related_events WHERE subject IN (:switch, :policy, :availability, :routing) AND {_IN_STRETCH}
    UNION SELECT position FROM log WHERE stream = :lane AND {_IN_STRETCH.replace("position", "position + 0")}
    UNION SELECT position FROM wakes WHERE agent = :agent AND room || '' = :room AND {_IN_STRETCH}
    ORDER BY 1 LIMIT :limit
"""
_CLAIMED = f"SELECT id FROM deliveries WHERE agent = :agent AND {_IN_STRETCH} ORDER BY position LIMIT :limit"
_OF_STREAM = f"SELECT position FROM log WHERE stream = :stream AND {_IN_STRETCH.replace('position', 'position + 0')}"


class _Stretch(NamedTuple):
    """The time between two events, in which the card waited for one thing or for its queued wake."""

    after: int
    upto: int
    since: Instant
    until: Instant
    what: CardWait | Wake


def _waits_for(card: Card, is_asking: bool, wakes: dict[str, Wake]) -> CardWait | Wake:
    if is_asking:
        return "waiting_on_person"
    if card.over_budget:
        return "card_budget"
    if card.state == "working":
        return "lost" if card.lost else "working"
    if card.assignee_kind != "agent":
        return "waiting_on_person" if card.assignee else "unassigned"
    if (wake := next(iter(wakes.values()), None)) is None:
        return "not_started"
    return wake if wake.state == "queued" else "blocked" if wake.state == "blocked" else "in_flight"


def _stretches(facts: StoredFacts, id: str) -> Iterator[_Stretch]:
    own = {row[0]: decode(*row) for row in facts.session.query(_OWN, {"stream": Card.stream(id)})}
    of_work = {row[0]: row[1:] for row in facts.session.query(_OF_ITS_WORK, {"subject": work_subject(id)})}
    positions = sorted([*own, *of_work])
    card, pending, wakes = Card(id), set[str](), dict[str, Wake]()
    since = own[positions[0]].at
    for position, following in zip(positions, [*positions[1:], None], strict=True):
        if record := own.get(position):
            card = card.evolve(record.event, record)
        else:
            stream, version = of_work[position]
            kind, thing = kind_of(stream)
            if kind is not Wake:
                (pending.add if version == 1 else pending.discard)(thing)
            elif (wake := existing(back_to(facts, position, since), Wake, thing)).settled:
                wakes.pop(thing, None)
            else:
                wakes[thing] = wake
        # A clock that was set back makes no time negative.
        until = max(since, min(time_of(facts.session, following) if following else inf, facts.now))
        if not card.finished:
            yield _Stretch(
                position, following or facts.position + 1, since, until, _waits_for(card, bool(pending), wakes)
            )
        since = until


class _Replay:
    def __init__(self, facts: StoredFacts) -> None:
        self._facts, self.looks_left = facts, _LOOKS_AT_THE_GATE

    def _changes(self, wake: Wake, stretch: _Stretch) -> list[int]:
        session, lane = self._facts.session, lane_id(wake.agent, wake.room)
        params = {
            "after": stretch.after,
            "upto": stretch.upto,
            "limit": max(self.looks_left, 0) + 1,
            "agent": wake.agent,
        }
        subjects = {
            "switch": Switch.stream(EVERYTHING),
            "policy": Policy.stream(wake.agent),
            "availability": Availability.stream(wake.agent),
            "routing": routing_subject(wake.agent),
            "lane": Lane.stream(lane),
        }
        rows = session.query(_BEARING_ON_THE_GATE, params | subjects | {"room": wake.room})
        holding = back_to(self._facts, stretch.after, stretch.since).find(HOLDING_LANE, lane)
        for id in [*(each.id for each in holding), *(id for (id,) in session.query(_CLAIMED, params))]:
            rows += session.query(_OF_STREAM, params | {"stream": Delivery.stream(id)})
        return sorted({position for (position,) in rows})

    def holds(self, wake: Wake, stretch: _Stretch) -> Iterator[tuple[CardWait, Instant, Instant]]:
        """Of the events at one moment, only the last is asked about."""
        position, now = stretch.after, stretch.since
        for following in [*self._changes(wake, stretch), None]:
            end = stretch.until if following is None else min(time_of(self._facts.session, following), stretch.until)
            while now < end:
                self.looks_left -= 1
                then = back_to(self._facts, position, now)
                gate, lane = gate_of(then, wake.agent), wake_facts(then, wake)
                ends = gate.hold_ends_at(lane)
                until = stretch.until if self.looks_left < 0 else min(end, ends if ends and ends > now else inf)
                yield gate.hold(lane) or "due", now, until
                now = until
            position = following or position


class Divided(NamedTuple):
    seconds: dict[CardWait, float]
    until: Instant
    approximate: bool


def card_time(facts: StoredFacts, card: Card, since: Instant = 0.0, until: Instant = inf) -> Divided:
    """Within a period, if one is given. A mirrored card that was reopened has no time while it was finished."""
    seconds = defaultdict[CardWait, float](float, {"working": 0.0, "waiting_on_person": 0.0, "no_window": 0.0})
    replay, last = _Replay(facts), card.at
    for stretch in _stretches(facts, card.id):
        last = stretch.until
        if max(stretch.since, since) < min(stretch.until, until):
            what = stretch.what
            for wait, start, end in replay.holds(what, stretch) if isinstance(what, Wake) else [(what, *stretch[2:4])]:
                seconds[wait] += max(0.0, min(end, until) - max(start, since))
    return Divided({wait: round(each, 6) for wait, each in seconds.items()}, last, replay.looks_left < 0)
