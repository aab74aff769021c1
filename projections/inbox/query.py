"""Reading one account's inbox."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from ledger.contract.errors import not_found
from ledger.contract.inbox import ITEM_KINDS, MAX_PREVIEW, Inbox, Item, ItemKind
from ledger.contract.values import as_time
from ledger.domain.model import Instant
from ledger.store.sql import Session
from projections.cursors import Ordinal, from_cursor, to_cursor
from projections.inbox.statement import INBOX
from projections.lanes import Gates, gate_params
from projections.pages import how_many_fit

_SORT_KEY = msgspec.json.Decoder(tuple[Ordinal, float, Ordinal])


@dataclass(frozen=True)
class InboxQuery:
    limit: int = 50
    cursor: str | None = None
    room: str | None = None
    kind: ItemKind | None = None


class InboxReading(NamedTuple):
    """`look_again_at` is when it may next change with no event: a snooze or a hold ends."""

    inbox: Inbox
    look_again_at: Instant | None


class _Row(NamedTuple):
    tag: str
    agent: str
    room: str
    item: str
    size: int
    sort: float
    band: int
    ordinal: int
    mentions: int
    overdue: int
    queued: int
    ref: str
    reason: str | None
    preview: str
    room_name: str
    agent_name: str | None
    sender: str | None
    sender_name: str | None
    wake_state: str | None
    role: str | None
    owns_agent: int
    ringers: int | None


def _actions(kind: ItemKind, row: _Row, me: str) -> list[str]:
    match kind:
        case "pending_permission":
            return [] if row.reason == "terminal_only" else ["decide_permission"]
        case "blocked_delivery":
            return ["resolve_delivery"]
        case "stalled_card" if row.reason == "failed":
            return ["dismiss_card"]
        case "stalled_card" if row.reason == "over_budget":
            return ["set_card_budget"]
        case "stalled_card":
            return ["dismiss_card", "cancel_card", *(["assign_card"] if row.role in ("edit", "admin") else [])]
        case "queued_input":
            entitled = row.owns_agent or row.sender == me or row.role == "admin"
            return ["cancel_wake"] if entitled and row.wake_state == "queued" else []
        case "unread":
            return ["mark_read", "mute_room"]


def read_inbox(session: Session, me: str, now: Instant, query: InboxQuery, *, read_only: bool = False) -> InboxReading:
    band, sort, ordinal = from_cursor(query.cursor, _SORT_KEY) if query.cursor else (-1, 0.0, 0)
    params = {"me": me, "now": now, "band": band, "sort": sort, "ordinal": ordinal}
    params |= {"room": query.room or "", "kind": ITEM_KINDS.index(query.kind) if query.kind else -1}
    rows = session.query(INBOX, params | gate_params(now) | {"limit": query.limit + 1})

    head = next((row for row in rows if row[0] == "head"), None)
    if head is None:
        raise not_found("account", me)
    changes_at = [] if head[5] is None else [head[5]]
    counts = [row for row in rows if row[0] == "count"]
    found = sorted([_Row._make(row) for row in rows if row[0] == "item"], key=_sort_key)
    gates = Gates([row[:6] for row in rows if row[0] not in ("head", "count", "item")], now)

    items: list[dict[str, Any]] = []
    for row in found[: query.limit]:
        kind, reason = ITEM_KINDS[row.band // 2], row.reason
        if kind == "queued_input" and not row.queued:
            reason = "in_flight"
        elif kind == "queued_input":
            gate, lane = gates.gate(row.agent), gates.lane(row.agent, row.room, row.ringers or 0)
            reason = gate.hold(lane) or "due"
            if (end := gate.hold_ends_at(lane)) is not None:
                changes_at.append(end)
        items.append(
            {
                "id": row.item,
                "kind": kind,
                "ref": row.ref,
                "room": row.room,
                "room_name": row.room_name,
                "agent": row.agent,
                "agent_name": row.agent_name,
                "sender": row.sender,
                "sender_name": row.sender_name,
                "since": as_time(-row.sort if kind == "unread" else row.sort),
                "count": row.size,
                "mentions": row.mentions,
                "overdue": row.overdue > 0,
                "reason": reason,
                "preview": row.preview,
                "actions": [] if read_only else _actions(kind, row, me),
            }
        )
    shown = items[: how_many_fit(map(Item.model_validate, items))] if _has_long_names(found) else items
    inbox = {
        "position": head[4],
        "badge": sum(row[7] for row in counts),
        "next": to_cursor(_sort_key(found[len(shown) - 1])) if len(found) > len(shown) > 0 else None,
        "counts": {ITEM_KINDS[row[6]]: row[4] for row in counts},
        "items": shown,
    }
    return InboxReading(Inbox.model_validate(inbox), min(changes_at, default=None))


def _has_long_names(rows: list[_Row]) -> bool:
    """All else in an item is short."""
    return any(
        len(name or "") > MAX_PREVIEW for row in rows for name in (row.room_name, row.agent_name, row.sender_name)
    )


def _sort_key(row: _Row) -> tuple[int, float, int]:
    return row.band, row.sort, row.ordinal
