"""The lists. Their tables only find things; what is shown of each comes from its aggregate."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from ledger.contract.values import as_time
from ledger.domain.model import A, Aggregate, Instant
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.messages import Message
from ledger.domain.state.permissions import Permission
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View
from projections.cursors import Ordinal, from_cursor, to_cursor
from projections.previews import preview
from projections.times import position_before

_COLUMNS = "position BIGINT, id TEXT, agent TEXT, room TEXT, state TEXT, at DOUBLE PRECISION"
WAITING = "state IN ('queued', 'delivering')"
# Nearly everything ends in one state. Any other is quicker found by its own index than through a room's history.
_USUAL_ENDS = {"wakes": "consumed", "deliveries": "consumed", "permissions": "decided", "cards": "done"}


def _table(name: str, columns: str = _COLUMNS, *indexes: str) -> Table:
    unusual = f"(state, position) WHERE state <> '{_USUAL_ENDS[name]}'"
    return Table(name, columns, indexes=["(agent, position)", "(room, position)", unusual, *indexes])


WAKES = _table(
    "wakes",
    f"{_COLUMNS}, sender TEXT, message_number BIGINT, preview TEXT",
    f"(agent, room, sender, position) WHERE {WAITING}",
)
DELIVERIES = _table("deliveries")
PERMISSIONS = _table("permissions")
CARDS = _table("cards")
_TABLES: dict[type[Aggregate], Table] = {Wake: WAKES, Delivery: DELIVERIES, Permission: PERMISSIONS, Card: CARDS}

_POSITION = msgspec.json.Decoder(Ordinal)
_NEWEST = 2**62


def _rows(work: Delivery | Permission | Card) -> list[Row]:
    return [(work.position, work.id, work.agent, work.room, work.state, work.at)]


def _wake_rows(wake: Wake) -> list[Row]:
    made = wake.made
    listed = (wake.position, wake.id, made.agent, made.room, wake.state, wake.at)
    return [(*listed, made.sender, made.message_number, preview(made.text))]


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Wake, WAKES, _wake_rows)
    changes.mirror(session, Delivery, DELIVERIES, _rows)
    changes.mirror(session, Permission, PERMISSIONS, _rows)
    changes.mirror(session, Card, CARDS, _rows)


VIEW = View("lists", 1, tuple(_TABLES.values()), fold)


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    cursor: str | None = None


@dataclass(frozen=True)
class Filters:
    """`since` is inclusive and `until` is not. For a card, `agent` is its assignee."""

    agent: str | None = None
    room: str | None = None
    state: str | None = None
    since: Instant | None = None
    until: Instant | None = None


def _sources(kind: type[Aggregate]) -> list[tuple[str, str]]:
    """Through which rooms and agents an account sees things: the SQL form of `sees_work` and `sees_permission`."""
    rooms, agents = "SELECT room AS id FROM members WHERE account = :me", "SELECT id FROM accounts WHERE owner = :me"
    if kind is Permission:
        return [("room", f"{rooms} AND can_approve"), ("agent", f"{agents} UNION ALL SELECT :me")]
    return [("room", rooms), ("agent", agents)]


def _newest_through(table: str, where: str, column: str, source: str) -> str:
    """At most a page from each room or agent, so that the cost does not grow with their history."""
    matching = f"{table} WHERE {table}.{column} = source.id AND {where}"
    floor = f"coalesce((SELECT position FROM {matching} ORDER BY position DESC LIMIT 1 OFFSET :limit), :first)"
    return f"""
        SELECT position, {table}.id FROM (SELECT id, {floor} AS floor FROM ({source}) source LIMIT {_NEWEST}) source
        CROSS JOIN {matching.replace(":first", "source.floor")}
    """


def _page(facts: StoredFacts, kind: type[A], sql: str, paging: Paging, **params: Any) -> tuple[Sequence[A], str | None]:
    """`sql` selects a number that falls with age, and an id, from what lies below `:before`."""
    before = min(from_cursor(paging.cursor, _POSITION) if paging.cursor else _NEWEST, params.get("before", _NEWEST))
    params |= {"before": before, "limit": paging.limit + 1}
    rows = facts.session.query(f"{sql} ORDER BY 1 DESC LIMIT :limit", params)
    shown = rows[: paging.limit]
    return facts.get_all(kind, [id for _, id in shown]), to_cursor(shown[-1][0]) if len(rows) > len(shown) else None


def work_page(
    facts: StoredFacts, reader: Actor, kind: type[A], filters: Filters, paging: Paging
) -> tuple[Sequence[A], str | None]:
    """Wakes, deliveries, permissions or cards, and the cursor of the next page."""
    table = _TABLES[kind].name
    equal = {name: value for name in ("agent", "room", "state") if (value := asdict(filters)[name]) is not None}
    params = equal | {
        "first": 0 if filters.since is None else position_before(facts, as_time(filters.since)) + 1,
        "before": _NEWEST if filters.until is None else position_before(facts, as_time(filters.until)) + 1,
        "me": reader and reader.id,
    }

    def where(indexed: str | None) -> str:
        """Joining a column to nothing keeps the planner off its index."""
        tests = [f"{name} = :{name}" if name == indexed else f"{name} || '' = :{name}" for name in equal]
        return " AND ".join(["position >= :first AND position < :before", *tests])

    if filters.state not in (None, _USUAL_ENDS[table]):
        sql = f"SELECT position, id FROM {table} WHERE state <> '{_USUAL_ENDS[table]}' AND {where('state')}"
    elif reader is None or filters.room or filters.agent:
        sql = f"SELECT position, id FROM {table} WHERE {where('room' if filters.room else 'agent')}"
    else:
        sources = [_newest_through(table, where(None), column, source) for column, source in _sources(kind)]
        return _page(facts, kind, " UNION ".join(sources), paging, **params)
    if reader:
        seen = " OR ".join(f"{column} || '' IN ({source})" for column, source in _sources(kind))
        sql += f" AND ({seen})"
    return _page(facts, kind, sql, paging, **params)


def room_page(facts: StoredFacts, reader: Actor, paging: Paging) -> tuple[Sequence[Room], str | None]:
    if reader is None:
        return _page(facts, Room, "SELECT position, id FROM rooms WHERE position < :before", paging)
    sql = "SELECT position, id FROM members CROSS JOIN rooms WHERE account = :me AND id = room AND position < :before"
    return _page(facts, Room, sql, paging, me=reader.id)


def agent_page(facts: StoredFacts, reader: Actor, paging: Paging) -> tuple[Sequence[Account], str | None]:
    sql = "SELECT position, id FROM accounts WHERE owner IS NOT NULL AND position < :before"
    if reader is None:
        return _page(facts, Account, sql, paging)
    return _page(facts, Account, f"{sql} AND {'id' if reader.is_agent else 'owner'} = :me", paging, me=reader.id)


def message_page(facts: StoredFacts, room: str, paging: Paging) -> tuple[Sequence[Message], str | None]:
    sql = "SELECT number, id FROM messages WHERE room = :room AND number < :before"
    return _page(facts, Message, sql, paging, room=room)
