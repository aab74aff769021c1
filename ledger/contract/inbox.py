"""The inbox: what needs one account, across all its rooms."""

from typing import Literal, get_args

from pydantic import AwareDatetime

from ledger.contract.base import Command, Done, Model
from ledger.contract.values import Position, Seconds, Text

ItemKind = Literal["pending_permission", "blocked_delivery", "stalled_card", "queued_input", "unread"]
ITEM_KINDS: tuple[ItemKind, ...] = get_args(ItemKind)
MAX_PREVIEW = 200


def item_id(kind: ItemKind, subject: str) -> str:
    """An item's stable id. Its subject is a permission, delivery, card, lane (`agent/room`) or room."""
    return f"{kind}/{subject}"


class SnoozeItem(Command[Done]):
    """Hide one item from your own inbox for `seconds`; 0 shows it again."""

    item: Text
    seconds: Seconds


class Item(Model):
    id: str
    kind: ItemKind
    ref: str
    room: str
    room_name: str
    agent: str | None
    agent_name: str | None
    sender: str | None
    sender_name: str | None
    since: AwareDatetime
    count: int
    mentions: int
    overdue: bool
    reason: str | None
    preview: str
    actions: list[str]


class Counts(Model):
    pending_permission: int = 0
    blocked_delivery: int = 0
    stalled_card: int = 0
    queued_input: int = 0
    unread: int = 0


class Inbox(Model):
    """`counts` and `badge` cover the whole inbox, whatever the filter or page."""

    position: Position
    badge: int
    next: str | None
    counts: Counts
    items: list[Item]


class Badge(Model):
    account: str
    badge: int
    position: Position
