"""The inbox: what needs one account, across all its rooms."""

from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Page, Paged, Query
from ledger.contract.values import Id, Position, Seconds, Text

ItemKind = Literal[
    "pending_permission", "agent_unavailable", "blocked_delivery", "stalled_turn", "stalled_card", "assigned_card",
    "finished_turn", "near_budget", "weekly_report", "queued_input", "unread",
]  # fmt: skip
"""In the inbox's order."""
ITEM_KINDS: tuple[ItemKind, ...] = get_args(ItemKind)
MAX_PREVIEW = 200


class SnoozeItem(Command[Done]):
    """Hide one item from your own inbox for `seconds`; 0 shows it again. A new trouble under its id ends that."""

    item: Text
    seconds: Seconds


class DismissItem(Command[Done]):
    """Clear an item that is only news: a budget's warning, or a report."""

    item: Text


class Item(Model):
    """`room` is empty for an item of no room. `url` leads to the platform.

    With `preview_cut`, fetch the whole thing before anyone acts on it.
    """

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
    preview_cut: bool = False
    url: str | None = None
    actions: list[str]


class Counts(Model, extra="allow"):
    pending_permission: int = 0
    agent_unavailable: int = 0
    blocked_delivery: int = 0
    stalled_turn: int = 0
    stalled_card: int = 0
    assigned_card: int = 0
    finished_turn: int = 0
    near_budget: int = 0
    weekly_report: int = 0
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


class SnoozeView(Model):
    item: str
    until: AwareDatetime


class SnoozePage(Page[SnoozeView]):
    pass


class ListSnoozes(Paged[SnoozePage], path="/v1/snoozes"):
    """One account's snoozes that have time left."""


class GetInbox(Paged[Inbox], path="/v1/inbox"):
    """What needs one account, across all its rooms."""

    room: Id | None = None
    kind: ItemKind | None = None


class StreamInbox(GetInbox, path="/v1/inbox/stream", event="inbox"):
    """An `inbox` event at once, and after each change to it."""


class StreamBadges(Query[Badge], path="/v1/badges/stream", event="badge"):
    """For the service: a `badge` event when a person's badge changes."""

    FOR_SERVICE = True
    initial: Annotated[bool, Field(description="Begin with every person's badge.")] = False
