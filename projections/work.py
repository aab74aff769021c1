"""Reading wakes, deliveries, permissions and cards."""

from functools import partial

from ledger.contract.cards import CardGate, CardPage, CardView, GateReason, GetCard, GetCardGate, ListCards
from ledger.contract.permissions import ListPermissions, PermissionPage
from ledger.contract.wakes import (
    DeliveryPage,
    DeliveryView,
    GetDelivery,
    GetWake,
    ListDeliveries,
    ListWakes,
    WakePage,
    WakeView,
)
from ledger.domain.rules.budgets import with_ancestors
from ledger.domain.rules.rights import existing, visible
from ledger.domain.rules.serializers import card_view, delivery_views, permission_view, wake_views
from ledger.domain.state.availability import availability_of
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Room
from ledger.domain.state.permissions import Permission
from ledger.domain.state.policies import all_paused, policy_of
from ledger.domain.state.wakes import Wake
from projections.lists import work_page
from projections.pages import fitted_page
from projections.queries import Reading, answers


@answers
def list_wakes(facts: Reading, query: ListWakes) -> WakePage:
    return fitted_page(facts, query, partial(work_page, facts, facts.actor, Wake), partial(wake_views, facts))


@answers
def get_wake(facts: Reading, query: GetWake) -> WakeView:
    return wake_views(facts, [visible(facts, facts.actor, Wake, query.id)])[0]


@answers
def list_deliveries(facts: Reading, query: ListDeliveries) -> DeliveryPage:
    return fitted_page(facts, query, partial(work_page, facts, facts.actor, Delivery), partial(delivery_views, facts))


@answers
def get_delivery(facts: Reading, query: GetDelivery) -> DeliveryView:
    return delivery_views(facts, [visible(facts, facts.actor, Delivery, query.id)])[0]


@answers
def list_permissions(facts: Reading, query: ListPermissions) -> PermissionPage:
    find = partial(work_page, facts, facts.actor, Permission)
    return fitted_page(facts, query, find, lambda found: [permission_view(facts, facts.actor, each) for each in found])


@answers
def list_cards(facts: Reading, query: ListCards) -> CardPage:
    find = partial(work_page, facts, facts.actor, Card)
    return fitted_page(facts, query, find, lambda found: [card_view(facts, facts.actor, each) for each in found])


@answers
def get_card(facts: Reading, query: GetCard) -> CardView:
    return card_view(facts, facts.actor, visible(facts, facts.actor, Card, query.id))


def _closed_because(facts: Reading, card: Card) -> GateReason | None:
    if facts.actor is None or card.assignee != facts.actor.id:
        return "not_assignee"
    if card.state != "working":
        return "not_working"
    if existing(facts, Room, card.room).terms.archived:
        return "room_archived"
    if all_paused(facts) or policy_of(facts, facts.actor.id).paused:
        return "paused"
    if availability_of(facts, facts.actor.id).over_budget:
        return "agent_budget"
    return "card_budget" if any(each.over_budget for each in with_ancestors(facts, card.id)) else None


@answers
def get_card_gate(facts: Reading, query: GetCardGate) -> CardGate:
    reason = _closed_because(facts, visible(facts, facts.actor, Card, query.id))
    return CardGate(open=reason is None, reason=reason)
