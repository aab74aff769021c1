"""What the audit keeps beside the log. A new message or its wake adds no row."""

from collections.abc import Iterator
from typing import Any

from ledger.domain.model import Aggregate, Lookup
from ledger.domain.state.availability import Availability
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.deliveries import HOLDING_LANE, Delivery
from ledger.domain.state.directory import AGENTS_IN_ROOM, Member
from ledger.domain.state.permissions import PENDING_AT_WINDOW, PENDING_IN_TURN, Permission
from ledger.domain.state.policies import Policy, Switch
from ledger.domain.state.pushes import Push, PushOutcome
from ledger.domain.state.turns import SERVING_LANE, Turn
from ledger.domain.state.wakes import QUEUED_BY_PEOPLE, Wake
from ledger.domain.state.windows import ONLINE_WINDOWS, Assignment, Window, WindowLeaseRestarted, WindowRenewed
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View

REMEMBERED: dict[Lookup[Any], type[Aggregate]] = {
    ONLINE_WINDOWS: Window,
    HOLDING_LANE: Delivery,
    QUEUED_BY_PEOPLE: Wake,
    PENDING_AT_WINDOW: Permission,
    PENDING_IN_TURN: Permission,
    SERVING_LANE: Turn,
    AGENTS_IN_ROOM: Member,
}
"""The lookups that can be asked as of any position. Each ranks an entry by a position no later than its arrival."""

SCALE_BITS = 4

# Entries that have left the index. One of scale s stayed fewer than 16**s positions, so those that were there at some
# position ended within that distance of it, and finding them never scans the rest of history.
PAST_ENTRIES = Table("past_entries", "name TEXT, scale BIGINT, ended BIGINT, rank BIGINT, stream TEXT", key=3)
# What became of each delivery: its last step, and its last that was a failure. `claim` and `first_wake` are positions,
# as are `given_back` and `counted_again`, between which it did not count toward the daily budget.
DELIVERY_FATES = Table(
    "delivery_fates",
    "agent TEXT, claim BIGINT, claimed_at DOUBLE PRECISION, room TEXT, first_wake BIGINT, step TEXT, failure TEXT,"
    " consumed_at DOUBLE PRECISION, given_back BIGINT, counted_again BIGINT",
    key=2,
)
_KEPT_UNLESS_GIVEN = ("step", "failure", "consumed_at", "given_back", "counted_again")
_ADD_TO_FATES = DELIVERY_FATES.merging(
    ", ".join(f"{name} = coalesce(excluded.{name}, delivery_fates.{name})" for name in _KEPT_UNLESS_GIVEN)
)
# Events that may bear on a wake though they are on other streams, under the subjects by which a timeline finds them.
RELATED_EVENTS = Table("related_events", "subject TEXT, position BIGINT", key=2)


def routing_subject(agent: str) -> str:
    return f"routing/{agent}"


def requests_subject(window: str) -> str:
    return f"requests/{window}"


def effects_subject(cause: int) -> str:
    """The requests that name a claim or a turn as their cause."""
    return f"effects/{cause}"


def work_subject(card: str) -> str:
    """The changes of state of a card's wakes and requests."""
    return f"work/{card}"


def _departures(changes: Changes, kind: type[Aggregate], prefix: str) -> Iterator[Row]:
    for record, before, after in changes.of(kind):
        for entry in before.entries() if before else ():
            if entry[0].startswith(prefix) and entry not in after.entries():
                stay = record.position - int(entry[1])
                yield entry[0], -(-stay.bit_length() // SCALE_BITS), record.position, entry[1], record.stream


def _delivery_fates(changes: Changes) -> list[Row]:
    fates: dict[Row, dict[str, Any]] = {}
    for record, before, after in changes.of(Delivery):
        step, news = after.reason or after.state, dict[str, Any]()
        if step not in ("accepted", "resent", "dismissed") and not (before and step == (before.reason or before.state)):
            news["step"] = step
            if step != "claimed":
                news |= {"consumed_at": record.at} if step == "consumed" else {"failure": step}
        if before and before.is_spent != after.is_spent:
            news["counted_again" if after.is_spent else "given_back"] = record.position
        if news:
            made = {"at": after.at, "room": after.room, "first_wake": after.claim.first_wake}
            fates.setdefault((after.agent, after.position), made | dict.fromkeys(_KEPT_UNLESS_GIVEN)).update(news)
    return [(*key, *fate.values()) for key, fate in fates.items()]


def _related_events(changes: Changes) -> Iterator[Row]:
    for record, _, window in changes.of(Window):
        if not isinstance(record.event, WindowRenewed | WindowLeaseRestarted | TimersSetBack):
            yield record.stream, record.position
            yield routing_subject(window.agent), record.position
    for record, _, assignment in changes.of(Assignment):
        yield record.stream, record.position
        yield routing_subject(assignment.agent), record.position
    for kind in (Policy, Switch, Availability):
        for change in changes.of(kind):
            yield change.record.stream, change.record.position
    for record, was, wake in changes.of(Wake):
        if wake.made.card and (was is None or (was.state, was.withheld_by) != (wake.state, wake.withheld_by)):
            yield work_subject(wake.made.card), record.position
    for record, before, permission in changes.of(Permission):
        if permission.request.card and (before is None or before.state != permission.state):
            yield work_subject(permission.request.card), record.position
        if before is None:
            if record.cause:
                yield effects_subject(record.cause), record.position
            if permission.request.window:
                yield requests_subject(permission.request.window), record.position
    for record, _, _ in changes.of(Push):
        if isinstance(record.event, PushOutcome):
            yield from ((stream, record.position) for stream in set(record.event.about))


def fold(session: Session, changes: Changes) -> None:
    gone = [row for lookup, kind in REMEMBERED.items() for row in _departures(changes, kind, f"{lookup.name}/")]
    session.write(PAST_ENTRIES.insert, gone)
    session.write(_ADD_TO_FATES, _delivery_fates(changes))
    session.write(RELATED_EVENTS.insert, list(_related_events(changes)))


VIEWS = (View("audit", 6, (PAST_ENTRIES, DELIVERY_FATES, RELATED_EVENTS), fold),)
