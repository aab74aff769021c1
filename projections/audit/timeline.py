"""The events that bore on a wake: its own, and those of its deliveries, turns, windows, policies and permissions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from ledger.domain.rules.gates import Routing
from ledger.domain.rules.rights import existing
from ledger.domain.state.availability import AgentAvailable, AgentWithinBudget, Availability
from ledger.domain.state.deliveries import Delivery, DeliveryBlocked, DeliveryConsumed, DeliveryRefused
from ledger.domain.state.permissions import PENDING_AT_WINDOW, Permission
from ledger.domain.state.policies import EVERYTHING, Policy, Switch
from ledger.domain.state.turn_events import TurnFollowed, TurnJoined, TurnSessionEnded, TurnUnwatched
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import (
    Wake,
    WakeCancelled,
    WakeClaimed,
    WakeConsumed,
    WakeDeferred,
    WakeOutlived,
    WakeOverdue,
    WakeQueued,
    WakeRequeued,
)
from ledger.domain.state.windows import ASSIGNMENTS, ONLINE_WINDOWS, Assignment, Window, assignment_id
from ledger.store.facts import StoredFacts
from ledger.store.records import Record, decode, kind_of, weight
from projections.audit.findings import Finding
from projections.audit.past import back_to
from projections.audit.views import effects_subject, requests_subject, routing_subject

T = TypeVar("T")

# A host that refuses for a month makes thousands of deliveries. These bounds keep the newest of each kind.
_EVENTS_PER_SOURCE = 200
_ATTEMPTS = 20
_REQUESTS = 20
_MOST_BYTES = 8 * 1024 * 1024
_CHANGES_OF_STATE = (WakeQueued, WakeRequeued, WakeClaimed, WakeConsumed, WakeCancelled)
_NO_BEARING = (TurnFollowed, TurnSessionEnded, TurnUnwatched, TurnJoined, WakeOutlived)
_POLICY_HOLDS = ("paused", "agent_loop", "over_budget", "backoff", "debounce")

_OF_STREAM = """
    SELECT * FROM log WHERE stream = :subject AND position + 0 > :after AND position + 0 <= :upto
    ORDER BY version DESC LIMIT :limit
"""
_OPENING = "SELECT * FROM log WHERE stream = :stream AND version <= 2 AND position + 0 <= :upto"
_RELATED = """
    SELECT e.* FROM related_events b CROSS JOIN log e
    WHERE b.subject = :subject AND b.position > :after AND b.position <= :upto AND e.position = b.position
    ORDER BY b.position {} LIMIT :limit
"""
_NEWEST_RELATED, _OLDEST_RELATED = _RELATED.format("DESC"), _RELATED.format("ASC")
_NEWEST_STREAMS = _NEWEST_RELATED.replace("e.*", "e.stream")


class Timeline:
    """`records` are in the log's order. `truncated` says that a bound left some out."""

    def __init__(self, facts: StoredFacts, finding: Finding) -> None:
        self._facts, self._wake = facts, finding.wake
        self._found: dict[int, Record] = {}
        self.truncated = False
        self._bytes = 0
        own = self._add_stream(Wake.stream(self._wake.id))
        changes = [each for each in own if isinstance(each.event, _CHANGES_OF_STATE)]
        holds = {
            finding.verdict,
            *(each.event.hold for each in own if isinstance(each.event, WakeDeferred | WakeOverdue)),
        }
        self._add_background(policy_held=not holds.isdisjoint(_POLICY_HOLDS))
        for after, upto in self._newest(list(self._waits(changes)), _ATTEMPTS):
            self._add_wait(after, upto)
        claims = [each.event.delivery for each in own if isinstance(each.event, WakeClaimed)]
        for delivery in facts.get_all(Delivery, self._newest(claims, _ATTEMPTS)):
            self._add_delivery(delivery)
        if self._wake.state == "queued" and finding.delivery and finding.delivery.in_flight:
            self._add_requests(finding.delivery.claim.window, self._wake.position, facts.position)
        self.records = [
            each
            for _, each in sorted(self._found.items())
            if not (isinstance(each.event, _NO_BEARING) or each.event.ERASES)
        ]

    def _newest(self, items: Sequence[T], limit: int) -> Sequence[T]:
        self.truncated |= len(items) > limit
        return items[-limit:]

    def _add(self, records: Sequence[Record]) -> None:
        self._found.update((record.position, record) for record in records)

    def _ask(self, sql: str, subject: str, after: int, upto: int, limit: int) -> list[Record]:
        rows = self._facts.session.query(sql, {"subject": subject, "after": after, "upto": upto, "limit": limit})
        self._bytes += sum(weight(row[4]) for row in rows)
        return [decode(*row) for row in sorted(rows)]

    def _between(self, subject: str, after: int, upto: int, limit: int = _EVENTS_PER_SOURCE) -> Sequence[Record]:
        return self._newest(self._ask(_NEWEST_RELATED, subject, after, upto, limit + 1), limit)

    def _last(self, subject: str, upto: int) -> list[Record]:
        return self._ask(_NEWEST_RELATED, subject, 0, upto, 1)

    def _add_stream(self, stream: str) -> list[Record]:
        """Its events, and what was pushed about it."""
        upto = self._facts.position
        newest = self._ask(_OF_STREAM, stream, 0, upto, _EVENTS_PER_SOURCE)
        opening = []
        if newest[0].version > 1:
            self.truncated = True
            opening = [decode(*row) for row in self._facts.session.query(_OPENING, {"stream": stream, "upto": upto})]
        self._add([*opening, *newest, *self._between(stream, 0, upto)])
        return newest

    def _waits(self, changes: Sequence[Record]) -> Iterator[tuple[int, int]]:
        """Each stretch of the log during which the wake was queued."""
        for change, following in pairwise([*changes, None]):
            if change and isinstance(change.event, WakeQueued | WakeRequeued):
                yield change.position, following.position if following else self._facts.position
        if not changes and self._wake.state == "queued":
            yield self._wake.position, self._facts.position

    def _add_background(self, policy_held: bool) -> None:
        """What the wake found when it was made: a pause or a limit, and its window or the loss of the last one."""
        wake = self._wake
        self._add([each for each in self._last(Switch.stream(EVERYTHING), wake.position) if each.event.paused])
        policy = self._last(Policy.stream(wake.agent), wake.position)
        self._add([each for each in policy if policy_held or each.event.paused])
        lost = self._last(Availability.stream(wake.agent), wake.position)
        self._add([each for each in lost if not isinstance(each.event, AgentAvailable | AgentWithinBudget)])
        window = _Windows(self._facts, wake, wake.position).ringing()
        if window is None:
            self._add(self._last(routing_subject(wake.agent), wake.position))
            return
        self._add(self._last(Window.stream(window.id), wake.position))
        assigned = self._last(Assignment.stream(assignment_id(wake.agent, wake.room)), wake.position)
        self._add([each for each in assigned if each.event.window == window.id])

    def _add_wait(self, after: int, upto: int) -> None:
        wake = self._wake
        self._add(self._between(Switch.stream(EVERYTHING), after, upto))
        self._add(self._between(Policy.stream(wake.agent), after, upto))
        self._add(self._between(Availability.stream(wake.agent), after, upto))
        if records := self._between(routing_subject(wake.agent), after, upto):
            windows = _Windows(self._facts, wake, records[0].position - 1)
            self._add([record for record in records if windows.is_rerouted_by(record)])

    def _add_delivery(self, delivery: Delivery) -> None:
        records = self._add_stream(Delivery.stream(delivery.id))
        landings = DeliveryConsumed | DeliveryRefused | DeliveryBlocked
        landed = max(
            (each.position for each in records if isinstance(each.event, landings)), default=self._facts.position
        )
        window = Window.stream(delivery.claim.window)
        settled = self._facts.position if delivery.in_flight or delivery.state == "blocked" else records[-1].position
        self._add(self._last(window, delivery.position))
        self._add(self._ask(_OLDEST_RELATED, window, delivery.position, settled, 1))
        self._add_requests(delivery.claim.window, delivery.position, landed)
        if delivery.turn_id:
            self._add_turn(existing(self._facts, Turn, delivery.turn_id))
        elif any(isinstance(each.event, DeliveryConsumed) for each in records):
            self._add_notable_requests(delivery)

    def _add_turn(self, turn: Turn) -> None:
        self._add_stream(Turn.stream(turn.id))
        self._add_asked(effects_subject(turn.position), turn.position, self._facts.position)

    def _add_notable_requests(self, delivery: Delivery) -> None:
        """Where no turn was reported: the requests since the claim that were changed, or not answered here."""
        asked = self._between(effects_subject(delivery.position), delivery.position, self._facts.position)
        ids = [kind_of(each.stream)[1] for each in asked]
        notable = [
            each
            for each in self._facts.get_all(Permission, ids)
            if each.terminal_answer or (each.answer and (each.answer.rules or each.answer.updated_input is not None))
        ]
        for each in self._newest(notable, _REQUESTS):
            self._add_stream(Permission.stream(each.id))

    def _add_requests(self, window: str, after: int, upto: int) -> None:
        """Those that were pending at a window at any point of a stretch."""
        then = back_to(self._facts, after, self._facts.now)
        pending = [Permission.stream(each.id) for each in then.find(PENDING_AT_WINDOW, window, _REQUESTS)]
        self._add_asked(requests_subject(window), after, upto, pending)

    def _add_asked(self, subject: str, after: int, upto: int, pending: Sequence[str] = ()) -> None:
        stretch = {"subject": subject, "after": after, "upto": upto, "limit": _REQUESTS + 1}
        asked = [stream for (stream,) in reversed(self._facts.session.query(_NEWEST_STREAMS, stretch))]
        for stream in reversed([*pending, *self._newest(asked, _REQUESTS)]):
            if self._bytes > _MOST_BYTES:
                self.truncated = True
                return
            self._add_stream(stream)


class _Windows:
    """An agent's routing, moved on event by event, to tell which of them changed the window that a lane rings."""

    def __init__(self, facts: StoredFacts, wake: Wake, position: int) -> None:
        then, self._room = back_to(facts, position, facts.now), wake.room
        self._windows = {each.id: each for each in then.find(ONLINE_WINDOWS, wake.agent)}
        self._assignments = {each.id: each for each in then.find(ASSIGNMENTS, wake.agent)}

    def ringing(self) -> Window | None:
        return Routing(self._windows.values(), self._assignments.values()).window_for(self._room)

    def is_rerouted_by(self, record: Record) -> bool:
        before = self.ringing()
        # Each of these events says all that routing reads of its aggregate.
        match record.mutate(None):
            case Window(state="online") as window:
                self._windows[window.id] = window
            case Window(id=id):
                self._windows.pop(id, None)
            case Assignment() as assignment:
                self._assignments[assignment.id] = assignment
                if assignment.room == self._room:
                    return True
        return self.ringing() != before
