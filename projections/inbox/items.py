"""Open permissions, blocked deliveries and stalled cards, filed under each audience that is shown them.

An audience is `owner/AGENT`, `approvers/ROOM` or `member/ACCOUNT`. It is matched to people when the inbox is read, so
that a change of owner, role or membership rewrites nothing here.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ledger.contract.inbox import ITEM_KINDS, ItemKind, item_id
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.permissions import Permission
from ledger.domain.state.snoozes import Snooze
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View
from projections.previews import permission_preview, preview

# `wake` is the position of the wake whose text is the preview: a copy here would outlive a retraction.
ITEMS = Table(
    "inbox_items",
    "audience TEXT, item TEXT, kind BIGINT, ref TEXT, room TEXT, agent TEXT, since DOUBLE PRECISION, position BIGINT,"
    " reason TEXT, size BIGINT, preview TEXT, wake BIGINT, sender TEXT",
    key=2,
)
SNOOZES = Table("snoozes", "account TEXT, item TEXT, until DOUBLE PRECISION", key=2, indexes=["(account, until)"])


class _Shown(NamedTuple):
    since: float
    reason: str | None
    size: int = 1
    preview: str | None = None
    wake: int | None = None
    sender: str | None = None


def _rows(
    kind: ItemKind, work: Permission | Delivery | Card, others: Iterable[str], shown: _Shown, agent: str | None = None
) -> list[Row]:
    agent = agent or work.agent
    row = (item_id(kind, work.id), ITEM_KINDS.index(kind), work.id, work.room, agent, shown.since, work.position)
    return [(audience, *row, *shown[1:]) for audience in (f"owner/{agent}", *others)]


def _permission_rows(permission: Permission) -> list[Row]:
    if permission.state != "pending":
        return []
    reason = "terminal_only" if permission.request.terminal_only else permission.request.kind
    shown = _Shown(permission.at, reason, preview=permission_preview(permission.request))
    return _rows("pending_permission", permission, [f"approvers/{permission.room}"], shown)


def _delivery_rows(delivery: Delivery) -> list[Row]:
    if delivery.state != "blocked":
        return []
    claim = delivery.claim
    shown = _Shown(delivery.blocked_at, delivery.reason, len(claim.wakes), wake=claim.first_wake)
    return _rows("blocked_delivery", delivery, [f"member/{person}" for person in claim.people], shown)


def _card_rows(card: Card) -> list[Row]:
    if card.stalled is None:
        return []
    people = [card.creator] if card.created and card.created.creator_kind == "person" else []
    since, agent = card.stall_at, None
    if card.over_budget:
        people, since, agent = [*people, card.budget.set_by], card.budget.passed_at, card.spender
    shown = _Shown(since, card.stalled, preview=preview(card.title), sender=card.creator)
    return _rows("stalled_card", card, {f"member/{person}" for person in people if person}, shown, agent)


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Permission, ITEMS, _permission_rows)
    changes.mirror(session, Delivery, ITEMS, _delivery_rows)
    changes.mirror(session, Card, ITEMS, _card_rows)
    changes.mirror(session, Snooze, SNOOZES, lambda each: [(each.account, each.item, each.until)] if each.until else [])


VIEW = View("inbox", 1, (ITEMS, SNOOZES), fold)
