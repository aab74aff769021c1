"""The reads that answer at once, for any way in. Each takes the facts and the actor, as `Ledger.read` gives them."""

from collections.abc import Sequence
from functools import partial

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
from ledger.domain.state.directory import Room
from ledger.domain.state.permissions import Permission
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections import directory, lists
from projections.lists import Filters, Paging
from projections.pages import fitted_page


def rooms(facts: StoredFacts, actor: Actor, paging: Paging) -> RoomPage:
    def show(found: Sequence[Room]) -> list[RoomView]:
        return [RoomView(id=each.id, name=each.display_name, mentions_only=each.mentions_only) for each in found]

    return fitted_page(facts, RoomPage, paging, partial(lists.room_page, facts, actor), show)


def room(facts: StoredFacts, actor: Actor, id: str) -> RoomDetail:
    return directory.room_detail(facts.session, visible_room(facts, actor, id))


def messages(facts: StoredFacts, actor: Actor, room: str, paging: Paging) -> MessagePage:
    find = partial(lists.message_page, facts, visible_room(facts, actor, room).id)
    return fitted_page(facts, MessagePage, paging, find, lambda found: [*map(present.message_view, found)])


def agents(facts: StoredFacts, actor: Actor, paging: Paging) -> AccountPage:
    find = partial(lists.agent_page, facts, actor)
    return fitted_page(facts, AccountPage, paging, find, lambda found: [*map(directory.account_view, found)])


def wakes(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> WakePage:
    find = partial(lists.work_page, facts, actor, Wake, filters)
    return fitted_page(facts, WakePage, paging, find, partial(present.wake_views, facts))


def wake(facts: StoredFacts, actor: Actor, id: str) -> WakeView:
    return present.wake_views(facts, [visible(facts, actor, Wake, id)])[0]


def deliveries(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> DeliveryPage:
    find = partial(lists.work_page, facts, actor, Delivery, filters)
    return fitted_page(facts, DeliveryPage, paging, find, partial(present.delivery_views, facts))


def delivery(facts: StoredFacts, actor: Actor, id: str) -> DeliveryView:
    return present.delivery_views(facts, [visible(facts, actor, Delivery, id)])[0]


def permissions(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> PermissionPage:
    find = partial(lists.work_page, facts, actor, Permission, filters)
    return fitted_page(facts, PermissionPage, paging, find, lambda found: [*map(present.permission_view, found)])


def cards(facts: StoredFacts, actor: Actor, filters: Filters, paging: Paging) -> CardPage:
    find = partial(lists.work_page, facts, actor, Card, filters)
    return fitted_page(facts, CardPage, paging, find, lambda found: [present.card_view(facts, actor, c) for c in found])


def card(facts: StoredFacts, actor: Actor, id: str) -> CardView:
    return present.card_view(facts, actor, visible(facts, actor, Card, id))


def card_gate(facts: StoredFacts, actor: Actor, id: str) -> CardGate:
    found = visible(facts, actor, Card, id)
    return CardGate(open=actor is not None and found.state == "working" and found.assignee == actor.id)
