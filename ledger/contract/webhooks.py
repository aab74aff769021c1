"""What the ledger sends to a platform's webhook."""

from typing import Literal

from pydantic import AwareDatetime

from ledger.contract.base import Model
from ledger.contract.inbox import Badge, ItemKind


class PushText(Model):
    title: str
    body: str


class PushedItem(Model):
    """`url` opens it in the ledger's panel, and `platform_url` in its room."""

    id: str
    kind: ItemKind
    ref: str
    reason: str | None
    room: str
    room_name: str
    agent: str | None
    agent_name: str | None
    since: AwareDatetime
    url: str | None
    platform_url: str | None


class Needed(Badge):
    """`text` is keyed by language. `count` is the number of items, of which only the first are listed."""

    reminder: bool
    url: str | None
    text: dict[str, PushText]
    count: int
    items: list[PushedItem]


class AttentionNeeded(Model):
    """Something new needs a person."""

    type: Literal["attention.needed"] = "attention.needed"
    timestamp: AwareDatetime
    data: Needed


class BadgeFell(Model):
    """Something left a person's inbox. Of two badges, the one with the higher `position` stands."""

    type: Literal["attention.badge"] = "attention.badge"
    timestamp: AwareDatetime
    data: Badge


class RoomReport(Model):
    """`account` scheduled it."""

    room: str
    account: str
    week: str
    markdown: str


class ReportReady(Model):
    """A mirrored room's weekly report, for the platform to post there."""

    type: Literal["attention.report"] = "attention.report"
    timestamp: AwareDatetime
    data: RoomReport
