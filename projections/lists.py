"""The lists. Their tables only find things; what is shown of each comes from its aggregate."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ledger.contract.base import Paged
from ledger.contract.cards import ListCards
from ledger.contract.permissions import ListPermissions
from ledger.contract.turns import ListTurns
from ledger.contract.wakes import ListDeliveries, ListWakes
from ledger.domain.model import A, Aggregate
from ledger.domain.previews import preview
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Room
from ledger.domain.state.messages import Message
from ledger.domain.state.permissions import Permission
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from ledger.store.sql import NO_END, Row, Session, Table
from ledger.store.views import Changes, View
from projections.cursors import Ordinal, from_cursor, to_cursor
from projections.times import position_before
from projections.visibility import MY_AGENTS, MY_AGENTS_AND_ME, MY_ROOMS, ROOMS_I_APPROVE_IN

_COLUMNS = "position BIGINT, id TEXT, agent TEXT, room TEXT, state TEXT, at DOUBLE PRECISION"
WAITING = "state IN ('queued', 'delivering')"
# Nearly everything ends in one state. Any other is quicker found by its own index than through a room's history.
_USUAL_ENDS = {
    "wakes": "consumed",
    "deliveries": "consumed",
    "permissions": "decided",
    "cards": "done",
    "turns": "done",
}


def _table(name: str, columns: str = _COLUMNS, *indexes: str) -> Table:
    unusual = f"(state, position) WHERE state <> '{_USUAL_ENDS[name]}'"
    return Table(name, columns, indexes=["(agent, position)", "(room, position)", unusual, *indexes])


WAKES = _table(
    "wakes",
    f"{_COLUMNS}, sender TEXT, message_number BIGINT, preview TEXT, overdue BOOLEAN",
    f"(agent, room, sender, position) WHERE {WAITING}",
    f"(agent, room, sender, position) WHERE overdue AND {WAITING}",
)
DELIVERIES = _table("deliveries")
PERMISSIONS = _table("permissions")
# `title` is its start in folded case, for searches.
CARDS = _table("cards", f"{_COLUMNS}, parent TEXT, title TEXT", "(parent, position) WHERE parent IS NOT NULL")
TURNS = _table("turns", f"{_COLUMNS}, typed BOOLEAN")
_TABLES: dict[type[Aggregate], Table] = {
    Wake: WAKES,
    Delivery: DELIVERIES,
    Permission: PERMISSIONS,
    Card: CARDS,
    Turn: TURNS,
}

_POSITION = msgspec.json.Decoder(Ordinal)


def _rows(work: Delivery | Permission | Card | Turn) -> list[Row]:
    return [(work.position, work.id, work.agent, work.room, work.state, work.at)]


def _wake_rows(wake: Wake) -> list[Row]:
    made = wake.made
    listed = (wake.position, wake.id, made.agent, made.room, wake.state, wake.at)
    return [(*listed, made.sender, made.message_number, preview(made.text), wake.overdue)]


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Wake, WAKES, _wake_rows)
    changes.mirror(session, Delivery, DELIVERIES, _rows)
    changes.mirror(session, Permission, PERMISSIONS, _rows)
    changes.mirror(session, Card, CARDS, lambda card: [(*_rows(card)[0], card.parent, card.title[:500].casefold())])
    changes.mirror(session, Turn, TURNS, lambda turn: [(*_rows(turn)[0], turn.typed)])


VIEW = View("lists", 2, tuple(_TABLES.values()), fold)


def _sources(kind: type[Aggregate]) -> list[tuple[str, str]]:
    """Through which rooms and agents an account sees things: the SQL form of the `sees_` rules."""
    if kind is Permission:
        return [("room", ROOMS_I_APPROVE_IN), ("agent", MY_AGENTS_AND_ME)]
    return [("room", MY_ROOMS), ("agent", MY_AGENTS_AND_ME if kind is Turn else MY_AGENTS)]


def _newest_through(table: str, where: str, column: str, source: str) -> str:
    """At most a page from each room or agent, so that the cost does not grow with their history."""
    matching = f"{table} WHERE {table}.{column} = source.id AND {where}"
    floor = f"coalesce((SELECT position FROM {matching} ORDER BY position DESC LIMIT 1 OFFSET :limit), :first)"
    return f"""
        SELECT position, {table}.id FROM (SELECT id, {floor} AS floor FROM ({source}) source LIMIT {NO_END}) source
        CROSS JOIN {matching.replace(":first", "source.floor")}
    """


def page(
    facts: StoredFacts, kind: type[A], sql: str, query: Paged[Any], **params: Any
) -> tuple[Sequence[A], str | None]:
    """`sql` selects a number that falls with age, and an id, from what lies below `:before`."""
    before = min(from_cursor(query.cursor, _POSITION) if query.cursor else NO_END, params.get("before", NO_END))
    params |= {"before": before, "limit": query.limit + 1}
    rows = facts.session.query(f"{sql} ORDER BY 1 DESC LIMIT :limit", params)
    shown = rows[: query.limit]
    return facts.get_all(kind, [id for _, id in shown]), to_cursor(shown[-1][0]) if len(rows) > len(shown) else None


def work_page(
    facts: StoredFacts,
    reader: Actor,
    kind: type[A],
    query: ListWakes | ListDeliveries | ListPermissions | ListCards | ListTurns,
    condition: str = "true",
    **values: object,
) -> tuple[Sequence[A], str | None]:
    """Wakes, deliveries, permissions, cards or turns, and the cursor of the next page. `values` fill `condition`."""
    table = _TABLES[kind].name
    equal = {name: value for name in ("agent", "room", "state") if (value := getattr(query, name)) is not None}
    params = (
        equal
        | values
        | {
            "first": 0 if query.since is None else position_before(facts, query.since) + 1,
            "before": NO_END if query.until is None else position_before(facts, query.until) + 1,
            "me": reader and reader.id,
        }
    )

    def where(indexed: str | None) -> str:
        """Appending '' stops the planner from choosing the index on a column."""
        tests = [f"{name} = :{name}" if name == indexed else f"{name} || '' = :{name}" for name in equal]
        if kind is Turn and reader:
            tests.append(f"(NOT typed OR agent || '' IN ({MY_AGENTS_AND_ME}))")
        return " AND ".join(["position >= :first AND position < :before", condition, *tests])

    if query.state not in (None, _USUAL_ENDS[table]):
        sql = f"SELECT position, id FROM {table} WHERE state <> '{_USUAL_ENDS[table]}' AND {where('state')}"
    elif reader is None or query.room or query.agent:
        sql = f"SELECT position, id FROM {table} WHERE {where('room' if query.room else 'agent')}"
    else:
        sources = [_newest_through(table, where(None), column, source) for column, source in _sources(kind)]
        return page(facts, kind, " UNION ".join(sources), query, **params)
    if reader:
        seen = " OR ".join(f"{column} || '' IN ({source})" for column, source in _sources(kind))
        sql += f" AND ({seen})"
    return page(facts, kind, sql, query, **params)


def room_page(facts: StoredFacts, reader: Actor, query: Paged[Any]) -> tuple[Sequence[Room], str | None]:
    if reader is None:
        return page(facts, Room, "SELECT position, id FROM rooms WHERE position < :before", query)
    sql = f"SELECT position, r.id FROM ({MY_ROOMS}) mine CROSS JOIN rooms r WHERE r.id = mine.id AND position < :before"
    return page(facts, Room, sql, query, me=reader.id)


def message_page(facts: StoredFacts, room: str, query: Paged[Any]) -> tuple[Sequence[Message], str | None]:
    sql = "SELECT number, id FROM messages WHERE room = :room AND number < :before"
    return page(facts, Message, sql, query, room=room)
