"""The reads, to pass to a client's `read`; those that end in `_stream`, to its `stream`."""

from datetime import datetime
from typing import TypedDict, Unpack

from ledger.client.calls import Call, get
from ledger.contract.agents import AgentView
from ledger.contract.cards import CardGate, CardPage, CardView
from ledger.contract.directory import AccountPage, Me, RoomDetail, RoomPage
from ledger.contract.inbox import Badge, Inbox, ItemKind
from ledger.contract.messages import MessagePage
from ledger.contract.permissions import PermissionPage, PermissionView
from ledger.contract.wakes import DeliveryPage, DeliveryView, WakePage, WakeView
from ledger.contract.windows import Due


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


class Filters(Paging, total=False):
    agent: str | None
    room: str | None
    state: str | None
    since: datetime | None
    until: datetime | None


class InboxFilters(Paging, total=False):
    room: str | None
    kind: ItemKind | None


def me() -> Call[Me]:
    return get(Me, "/v1/me")


def inbox(**filters: Unpack[InboxFilters]) -> Call[Inbox]:
    return get(Inbox, "/v1/inbox", **filters)


def inbox_stream(**filters: Unpack[InboxFilters]) -> Call[Inbox]:
    return get(Inbox, "/v1/inbox/stream", **filters)


def badge_stream(*, initial: bool = False) -> Call[Badge]:
    return get(Badge, "/v1/badges/stream", initial=initial)


def rooms(**paging: Unpack[Paging]) -> Call[RoomPage]:
    return get(RoomPage, "/v1/rooms", **paging)


def room(id: str) -> Call[RoomDetail]:
    return get(RoomDetail, "/v1/rooms/{}", id)


def messages(room: str, **paging: Unpack[Paging]) -> Call[MessagePage]:
    return get(MessagePage, "/v1/rooms/{}/messages", room, **paging)


def agents(**paging: Unpack[Paging]) -> Call[AccountPage]:
    return get(AccountPage, "/v1/agents", **paging)


def agent(id: str) -> Call[AgentView]:
    return get(AgentView, "/v1/agents/{}", id)


def due(window: str, epoch: int, *, wait: float = 0) -> Call[Due]:
    return get(Due, "/v1/windows/{}/due", window, epoch=epoch, wait=wait)


def wakes(**filters: Unpack[Filters]) -> Call[WakePage]:
    return get(WakePage, "/v1/wakes", **filters)


def wake(id: str) -> Call[WakeView]:
    return get(WakeView, "/v1/wakes/{}", id)


def deliveries(**filters: Unpack[Filters]) -> Call[DeliveryPage]:
    return get(DeliveryPage, "/v1/deliveries", **filters)


def delivery(id: str) -> Call[DeliveryView]:
    return get(DeliveryView, "/v1/deliveries/{}", id)


def permissions(**filters: Unpack[Filters]) -> Call[PermissionPage]:
    return get(PermissionPage, "/v1/permissions", **filters)


def permission(id: str, *, wait: float = 0) -> Call[PermissionView]:
    return get(PermissionView, "/v1/permissions/{}", id, wait=wait)


def cards(**filters: Unpack[Filters]) -> Call[CardPage]:
    return get(CardPage, "/v1/cards", **filters)


def card(id: str) -> Call[CardView]:
    return get(CardView, "/v1/cards/{}", id)


def card_gate(id: str) -> Call[CardGate]:
    return get(CardGate, "/v1/cards/{}/gate", id)
