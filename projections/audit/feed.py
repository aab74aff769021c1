"""The log's events in their public form, a page at a time."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from ledger.contract.audit import Events, EventView, ListEvents
from ledger.contract.errors import Refusal
from ledger.contract.values import as_time
from ledger.domain.model import Aggregate, Event
from ledger.domain.rules.registry import EVENTS
from ledger.domain.state.messages import Message
from ledger.store.facts import StoredFacts
from ledger.store.records import Record, UnreadableEvent, decode, kind_of
from ledger.store.scan import stretch
from projections.queries import Reading, answers
from projections.times import position_before

_MOST_AT_ONCE = 2000


def public_fields(event: type[Event]) -> list[str]:
    return [name for name in event.__struct_fields__ if name not in event.SECRET]


def id_names(kind: type[Aggregate]) -> tuple[str, ...]:
    return kind.ID_PARTS or (kind.KIND,)


_PUBLIC = {event: public_fields(event) for event in EVENTS.values()}


def _ids(stream: str) -> dict[str, Any]:
    kind, id = kind_of(stream)
    names = id_names(kind)
    return {name: part or None for name, part in zip(names, id.split("/", len(names) - 1), strict=False)}


def event_view(record: Record) -> EventView:
    data = _ids(record.stream)
    for name in _PUBLIC[type(record.event)]:
        value = getattr(record.event, name)
        data[name] = as_time(value) if name.endswith("_at") and value is not None else msgspec.to_builtins(value)
    return EventView(
        position=record.position,
        at=as_time(record.at),
        type=record.event.TYPE,
        actor=record.actor,
        stream=record.stream,
        data=data,
        cause=record.cause,
        trace=record.trace,
    )


def _named_types(patterns: Sequence[str]) -> set[str]:
    named: set[str] = set()
    for pattern in patterns:
        matching = {name for name in EVENTS if fnmatchcase(name, pattern) or name.startswith(f"{pattern}.")}
        if not matching:
            families = ", ".join(sorted({name.partition(".")[0] for name in EVENTS}))
            raise Refusal(
                "invalid", "type: no event type matches. Each begins with one of: {families}.", families=families
            )
        named |= matching
    return named or set(EVENTS)


def _names(record: Record, id: str) -> bool:
    values = (getattr(record.event, name) for name in _PUBLIC[type(record.event)])
    return id in record.stream.split("/")[1:] or any(v == id or (type(v) is tuple and id in v) for v in values)


def _concerns(aggregate: Any, query: ListEvents) -> bool:
    """Most events do not repeat their agent and room, so it is the thing itself that is asked."""
    ids = _ids(aggregate.stream(aggregate.id))
    room = getattr(aggregate, "room", ids.get("room"))
    agents = [getattr(aggregate, "agent", None), ids.get("agent"), ids.get("account")]
    if isinstance(aggregate, Message):
        room, agents = aggregate.posted.room, [aggregate.author, *aggregate.posted.wakes]
    return query.room in (None, room) and (query.agent is None or query.agent in agents)


def _matching(facts: StoredFacts, records: list[Record], query: ListEvents) -> list[Record]:
    if query.by:
        records = [record for record in records if record.actor == query.by]
    if query.id:
        records = [record for record in records if _names(record, query.id)]
    if query.agent or query.room:
        things = facts.log.load(facts.session, {record.stream for record in records}, facts.position).found
        wanted = {stream for stream, (_, thing) in things.items() if _concerns(thing, query)}
        records = [record for record in records if record.stream in wanted]
    return records


@answers
def list_events(facts: Reading, query: ListEvents) -> Events:
    """The first events above `after`, or with `before` the last below that. It searches a bounded stretch."""
    after, before, limit = query.after, query.before, query.limit
    types = _named_types(query.type or ())
    low = max(after, position_before(facts, query.since) if query.since else 0)
    high = position_before(facts, query.until) if query.until else facts.position
    high = high if before is None else min(high, before - 1)
    searching = query.type or query.by or query.id or query.agent or query.room
    rows = stretch(
        facts.session, low, high, _MOST_AT_ONCE if searching else min(limit, _MOST_AT_ONCE), backward=before is not None
    )
    try:
        # A type that this release does not know goes on to be named as unreadable.
        found = _matching(facts, [decode(*row) for row in rows if row[3] in types or row[3] not in EVENTS], query)
    except UnreadableEvent as error:
        raise Refusal("internal", "{error} Run `attention verify`.", error=error) from error
    if not rows:
        return Events(events=[], position=max(after, high) if before is None else before, more=False)
    reached = found[limit - 1].position if len(found) > limit else rows[-1][0]
    events = [event_view(record) for record in sorted(found[:limit], key=lambda record: record.position)]
    return Events(events=events, position=reached, more=reached < high if before is None else reached > low + 1)
