"""The reads that answer at once, for any way in. Each takes the facts and the actor, as `Ledger.read` gives them."""

from ledger.contract.cards import CardGate, CardPage, CardView
from ledger.contract.directory import AccountPage, RoomDetail, RoomPage, RoomView
from ledger.contract.messages import MessagePage
from ledger.contract.permissions import PermissionPage
from ledger.contract.wakes import DeliveryPage, DeliveryView, WakePage, WakeView
from ledger.domain.rules import present
from ledger.domain.rules.rights import visible, visible_room
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.permissions import Permission
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections import directory, lists
from projections.lists import Filters, Paging


def rooms(facts: StoredFacts, actor: Actor, paging: Paging) -> RoomPage:
    found, next = lists.room_page(facts, actor, paging)
    views = [RoomView(id=each.id, name=each.display_name, mentions_only=each.mentions_only) for each in found]
    return RoomPage(items=views, next=next)


def room(facts: StoredFacts, actor: Actor, id: str) -> RoomDetail:
    return directory.room_detail(facts.session, visible_room(facts, actor, id))


def messages(facts: StoredFacts, actor: Actor, room: str, paging: Paging) -> MessagePage:
    found, next = lists.message_page(facts, visible_room(facts, actor, room).id, paging)
    return MessagePage(items=[present.message_view(each) for each in found], next=next)


def agents(facts: StoredFacts, actor: Actor, paging: Paging) -> AccountPage:
    found, next = lists.agent_page(facts, actor, paging)
    return AccountPage(items=[directory.account_view(each) for each in found], next=next)


def wakes(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> WakePage:
    found, next = lists.work_page(facts, actor, Wake, filters, paging)
    return WakePage(items=present.wake_views(facts, found), next=next)


def wake(facts: StoredFacts, actor: Actor, id: str) -> WakeView:
    return present.wake_views(facts, [visible(facts, actor, Wake, id)])[0]


def deliveries(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> DeliveryPage:
    found, next = lists.work_page(facts, actor, Delivery, filters, paging)
    return DeliveryPage(items=present.delivery_views(facts, found), next=next)


def delivery(facts: StoredFacts, actor: Actor, id: str) -> DeliveryView:
    return present.delivery_views(facts, [visible(facts, actor, Delivery, id)])[0]


def permissions(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> PermissionPage:
    found, next = lists.work_page(facts, actor, Permission, filters, paging)
    return PermissionPage(items=[present.permission_view(each) for each in found], next=next)


def cards(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> CardPage:
    found, next = lists.work_page(facts, actor, Card, filters, paging)
    return CardPage(items=[present.card_view(facts, actor, each) for each in found], next=next)


def card(facts: StoredFacts, actor: Actor, id: str) -> CardView:
    return present.card_view(facts, actor, visible(facts, actor, Card, id))


def card_gate(facts: StoredFacts, actor: Actor, id: str) -> CardGate:
    found = visible(facts, actor, Card, id)
    return CardGate(open=actor is not None and found.state == "working" and found.assignee == actor.id)
