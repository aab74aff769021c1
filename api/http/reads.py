"""The routes that read."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request

from api import reading, waiting
from api.http import problems
from api.http.access import Reading, ledger_of
from api.http.parameters import Filtered, InboxAsked, Paged, Wait
from ledger.contract.agents import AgentView
from ledger.contract.cards import CardGate, CardPage, CardState, CardView
from ledger.contract.directory import AccountPage, Me, RoomDetail, RoomPage
from ledger.contract.inbox import Inbox
from ledger.contract.messages import MessagePage
from ledger.contract.permissions import PermissionPage, PermissionState, PermissionView
from ledger.contract.values import MAX_COUNT, Id
from ledger.contract.wakes import DeliveryPage, DeliveryState, DeliveryView, WakePage, WakeState, WakeView
from ledger.contract.windows import Due
from projections.agents import agent_view

router = APIRouter(responses=problems.RESPONSES, tags=["reads"])


@router.get("/v1/inbox")
async def get_inbox(request: Request, reader: Reading, query: InboxAsked) -> Inbox:
    """What needs one account, across all its rooms."""
    return await waiting.inbox_of(ledger_of(request), reader, query)


@router.get("/v1/me")
async def get_me(request: Request, reader: Reading) -> Me:
    """Who the caller acts as."""
    account = await ledger_of(request).read(reader, lambda _, actor: actor)
    if account is None:
        return Me(id=None, kind="service", name=None, owner=None, read_only=False)
    read_only = reader.caller.read_only
    return Me(id=account.id, kind=account.kind, name=account.display_name, owner=account.owner, read_only=read_only)


@router.get("/v1/rooms")
async def list_rooms(request: Request, reader: Reading, paging: Paged) -> RoomPage:
    """The actor's rooms; for the service, all."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.rooms(facts, actor, paging))


@router.get("/v1/rooms/{id}")
async def get_room(request: Request, reader: Reading, id: Id) -> RoomDetail:
    """A room, with its members."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.room(facts, actor, id))


@router.get("/v1/rooms/{id}/messages")
async def list_messages(request: Request, reader: Reading, id: Id, paging: Paged) -> MessagePage:
    """A room's messages. A retracted one has no text."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.messages(facts, actor, id, paging))


@router.get("/v1/agents")
async def list_agents(request: Request, reader: Reading, paging: Paged) -> AccountPage:
    """A person's own agents; for an agent, itself; for the service, all."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.agents(facts, actor, paging))


@router.get("/v1/agents/{id}")
async def get_agent(request: Request, reader: Reading, id: Id) -> AgentView:
    """An agent's policy, windows, assignments and lanes, for the agent, its owner and the service."""
    return await ledger_of(request).read(reader, lambda facts, actor: agent_view(facts, actor, id))


@router.get("/v1/windows/{id}/due")
async def wait_for_due(
    request: Request, reader: Reading, id: Id, epoch: Annotated[int, Query(ge=0, le=MAX_COUNT)], wait: Wait = 0
) -> Due:
    """The lanes due for a window, as soon as there is one. Looking appends nothing and costs no AI turn."""
    return await waiting.wait_for_due(ledger_of(request), reader, id, epoch, wait)


@router.get("/v1/wakes")
async def list_wakes(
    request: Request, reader: Reading, filters: Filtered, paging: Paged, state: WakeState | None = None
) -> WakePage:
    """The wakes of the actor's rooms, and of the agents that it owns."""
    filters = replace(filters, state=state)
    return await ledger_of(request).read(reader, lambda facts, actor: reading.wakes(facts, actor, filters, paging))


@router.get("/v1/wakes/{id}")
async def get_wake(request: Request, reader: Reading, id: Id) -> WakeView:
    """A wake, for the room's members and the agent's owner."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.wake(facts, actor, id))


@router.get("/v1/deliveries")
async def list_deliveries(
    request: Request, reader: Reading, filters: Filtered, paging: Paged, state: DeliveryState | None = None
) -> DeliveryPage:
    """The deliveries of the actor's rooms, and of the agents that it owns."""
    filters = replace(filters, state=state)
    return await ledger_of(request).read(reader, lambda facts, actor: reading.deliveries(facts, actor, filters, paging))


@router.get("/v1/deliveries/{id}")
async def get_delivery(request: Request, reader: Reading, id: Id) -> DeliveryView:
    """A delivery with its wakes, for the room's members and the agent's owner."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.delivery(facts, actor, id))


@router.get("/v1/permissions")
async def list_permissions(
    request: Request, reader: Reading, filters: Filtered, paging: Paged, state: PermissionState | None = None
) -> PermissionPage:
    """The requests that the actor made or may decide."""
    filters = replace(filters, state=state)
    return await ledger_of(request).read(
        reader, lambda facts, actor: reading.permissions(facts, actor, filters, paging)
    )


@router.get("/v1/permissions/{id}")
async def get_permission(request: Request, reader: Reading, id: Id, wait: Wait = 0) -> PermissionView:
    """A request, as soon as it is no longer pending or `wait` is over."""
    return await waiting.wait_for_decision(ledger_of(request), reader, id, wait)


@router.get("/v1/cards")
async def list_cards(
    request: Request, reader: Reading, filters: Filtered, paging: Paged, state: CardState | None = None
) -> CardPage:
    """The cards of the actor's rooms, and of the agents that it owns. `agent` filters by assignee."""
    filters = replace(filters, state=state)
    return await ledger_of(request).read(reader, lambda facts, actor: reading.cards(facts, actor, filters, paging))


@router.get("/v1/cards/{id}")
async def get_card(request: Request, reader: Reading, id: Id) -> CardView:
    """A card, for the room's members and its assignee's owner."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.card(facts, actor, id))


@router.get("/v1/cards/{id}/gate")
async def get_card_gate(request: Request, reader: Reading, id: Id) -> CardGate:
    """Ask this before letting an agent ship anything."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.card_gate(facts, actor, id))
