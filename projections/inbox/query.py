"""Reading one account's inbox."""

from typing import Any, NamedTuple

import msgspec

from ledger.contract.errors import not_found
from ledger.contract.inbox import ITEM_KINDS, MAX_PREVIEW, Counts, GetInbox, Inbox, Item, ItemKind
from ledger.contract.values import as_time
from ledger.domain.model import Instant
from ledger.domain.previews import link_to, was_cut
from ledger.domain.rules.rights import Relation, Who, who_cancels_wake
from ledger.store.sql import Session
from projections.cursors import Ordinal, from_cursor, to_cursor
from projections.inbox.items import RANK
from projections.inbox.statement import INBOX, ResultRow
from projections.lanes import Gates, gate_params
from projections.pages import how_many_fit

_SORT_KEY = msgspec.json.Decoder(tuple[Ordinal, float, Ordinal])


class InboxReading(NamedTuple):
    """`look_again_at` is when it may next change with no event: a snooze or a hold ends."""

    inbox: Inbox
    look_again_at: Instant | None
    began: dict[str, int]
    """For each item that calls for a push, the position at which its trouble began."""


_ACTIONS = msgspec.json.Decoder(dict[str, Who])


def _actions(kind: ItemKind, row: ResultRow, me: str) -> list[str]:
    if kind == "unread":
        return ["mark_read", "mute_room", "snooze_item"]
    if row.actions is not None:
        offered = _ACTIONS.decode(row.actions)
    else:
        offered = (
            {"cancel_wake": who_cancels_wake(row.agent, row.room, row.sender)} if row.wake_state == "queued" else {}
        )
    relation = Relation(me, bool(row.owns_agent), row.role, bool(row.can_approve))
    if row.mirrored:
        offered.pop("post_reply", None)
    return [*(name for name, who in offered.items() if who.includes(relation)), "snooze_item"]


def read_inbox(
    session: Session, me: str, now: Instant, query: GetInbox, *, read_only: bool = False, even_if_gone: bool = False
) -> InboxReading:
    """With `even_if_gone`, a deactivated account has an empty one."""
    band, sort, ordinal = from_cursor(query.cursor, _SORT_KEY) if query.cursor else (-1, 0.0, 0)
    params = {"me": me, "now": now, "band": band, "sort": sort, "ordinal": ordinal}
    params |= {"room": query.room or "", "rank": RANK[query.kind] if query.kind else -1}
    rows = session.query(INBOX, params | gate_params(now) | {"limit": query.limit + 1})

    tagged: dict[str, list[ResultRow]] = {"head": [], "count": [], "item": []}
    for each in rows:
        if each[0] in tagged:
            tagged[each[0]].append(ResultRow._make(each))
    if not (tagged["head"] and tagged["head"][0].size):
        if tagged["head"] and even_if_gone:
            return InboxReading(
                Inbox(position=tagged["head"][0].ordinal, badge=0, next=None, counts=Counts(), items=[]), None, {}
            )
        raise not_found("account", me)
    (head,), counts, found = tagged["head"], tagged["count"], sorted(tagged["item"], key=_sort_key)
    changes_at = [] if head.sort is None else [head.sort]
    gates = Gates([row[:6] for row in rows if row[0] not in tagged], now)

    items: list[dict[str, Any]] = []
    for row in found[: query.limit]:
        kind, reason = ITEM_KINDS[row.band // 2], row.reason
        if kind == "queued_input" and not row.queued:
            reason = "in_flight"
        elif kind == "queued_input":
            gate, lane = gates.gate(row.agent), gates.lane(row.agent, row.room, row.priority or 0)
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
                "preview_cut": was_cut(row.preview),
                "url": row.url and link_to(row.url, row.message),
                "actions": [] if read_only else _actions(kind, row, me),
            }
        )
    shown = items[: how_many_fit(map(Item.model_validate, items))] if _has_long_names(found) else items
    inbox = {
        "position": head.ordinal,
        "badge": sum(row.ordinal for row in counts),
        "next": to_cursor(_sort_key(found[len(shown) - 1])) if len(found) > len(shown) > 0 else None,
        "counts": {ITEM_KINDS[row.band]: row.size for row in counts},
        "items": shown,
    }
    began = {row.item: row.began for row in found if row.pushed or row.overdue}
    return InboxReading(Inbox.model_validate(inbox), min(changes_at, default=None), began)


def _has_long_names(rows: list[ResultRow]) -> bool:
    """All else in an item is short."""
    return any(
        len(name or "") > MAX_PREVIEW for row in rows for name in (row.room_name, row.agent_name, row.sender_name)
    )


def _sort_key(row: ResultRow) -> tuple[int, float, int]:
    return row.band, row.sort, row.ordinal
