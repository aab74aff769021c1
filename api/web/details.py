"""What an inbox item shows when it is opened; after it has left the inbox, what ended it."""

from typing import Any, NamedTuple

from api import reading
from api.web.budgets import costs_shown, sets_budget
from api.web.request_parts import lay_out
from ledger.contract.errors import Refusal, not_found
from ledger.contract.inbox import ItemKind
from ledger.contract.wakes import Resolution
from ledger.domain.rules import present
from ledger.domain.rules.deliveries import check_may_resolve
from ledger.domain.rules.rights import (
    member_of,
    membership,
    owns,
    sees_room,
    sees_work,
    visible,
    visible_permission,
)
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Member, member_id
from ledger.domain.state.wakes import Wake
from ledger.store.facts import StoredFacts
from projections import personal
from projections.lanes import agent_lanes
from projections.previews import permission_preview, preview

_LISTED = 8


class Detail(NamedTuple):
    """`stands` is whether it still needs anyone. `more` is for its kind's template."""

    id: str
    kind: ItemKind
    room: str
    agent: str | None
    stands: bool
    gist: str
    more: dict[str, Any]


def _permission(facts: StoredFacts, me: Account, item: str, id: str) -> Detail:
    permission = visible_permission(facts, me, id)
    request = present.permission_view(permission)
    card = facts.get(Card, request.card) if request.card else None
    more = {
        "request": request,
        "settled_at": permission.settled_at,
        "lay_out": lambda: lay_out(request),
        "card": card if card and sees_work(facts, me, card) else None,
        "is_owner": owns(facts, me, request.agent),
    }
    stands, gist = request.state == "pending", permission_preview(permission.request)
    return Detail(item, "pending_permission", request.room, request.agent, stands, gist, more)


def _may_resolve(facts: StoredFacts, me: Account, delivery: Delivery, action: Resolution) -> bool:
    try:
        check_may_resolve(facts, me, delivery, action)
    except Refusal:
        return False
    return True


def _delivery(facts: StoredFacts, me: Account, item: str, id: str) -> Detail:
    delivery = visible(facts, me, Delivery, id)
    wakes = present.wake_views(facts, facts.get_all(Wake, delivery.claim.wakes[:_LISTED]))
    more = {
        "delivery": delivery,
        "wakes": wakes,
        "may_resend": _may_resolve(facts, me, delivery, "resend"),
        "may_dismiss": _may_resolve(facts, me, delivery, "dismiss"),
    }
    stands = delivery.state == "blocked"
    return Detail(item, "blocked_delivery", delivery.room, delivery.agent, stands, preview(wakes[0].text), more)


def answers_for(facts: StoredFacts, me: Account, card: Card) -> bool:
    """Whether a card's trouble is this person's to deal with."""
    if card.over_budget:
        return me.id in (card.creator, card.budget.set_by) or owns(facts, me, card.spender)
    return me.id == card.creator or owns(facts, me, card.assignee)


def _card(facts: StoredFacts, me: Account, item: str, id: str) -> Detail:
    card = facts.get(Card, id)
    if not (card and card.over_budget and owns(facts, me, card.spender)):
        card = visible(facts, me, Card, id)
    member = membership(facts, card.room, me.id)
    may_assign = member is not None and member.role != "view" and not card.finished
    more = {
        "card": card,
        "is_mine": answers_for(facts, me, card),
        "members": reading.room(facts, me, card.room).members if may_assign else [],
        "cost": costs_shown(facts, me, [card])[id] if card.over_budget and sets_budget(facts, me, card) else None,
    }
    return Detail(item, "stalled_card", card.room, card.spender, card.stalled is not None, preview(card.title), more)


def _lane(facts: StoredFacts, me: Account, item: str, agent: str, room: str) -> Detail:
    is_owner = owns(facts, me, agent)
    if not (facts.get(Member, member_id(room, agent)) and (is_owner or sees_room(facts, me, room))):
        raise not_found("inbox item", item)
    ids = personal.waiting_wakes(facts.session, agent, room, None if is_owner else me.id, _LISTED + 1)
    wakes = present.wake_views(facts, facts.get_all(Wake, ids[:_LISTED]))
    gates, lanes = agent_lanes(facts.session, agent, facts.now, queued_only=True)
    gate = gates.gate(agent)
    holds = [gate.hold(lane.facts) or "due" for lane in lanes if lane.facts.lane.room == room]
    more = {
        "wakes": wakes,
        "has_more": len(ids) > _LISTED,
        "hold": holds[0] if holds else "in_flight",
        "is_owner": is_owner,
        "is_paused": gate.policy.paused,
    }
    return Detail(item, "queued_input", room, agent, bool(wakes), preview(wakes[0].text) if wakes else "", more)


def _unread(facts: StoredFacts, me: Account, item: str, room: str) -> Detail:
    member = member_of(facts, me, room)
    found = personal.newest_unread(facts, member, _LISTED + 1)
    messages = [present.message_view(each) for each in reversed(found[:_LISTED])]
    more = {"messages": messages, "has_more": len(found) > _LISTED, "muted": member.muted}
    return Detail(item, "unread", room, None, bool(messages), preview(messages[-1].text) if messages else "", more)


def detail_of(facts: StoredFacts, me: Account, item: str) -> Detail:
    match item.split("/"):
        case ["pending_permission", id]:
            return _permission(facts, me, item, id)
        case ["blocked_delivery", id]:
            return _delivery(facts, me, item, id)
        case ["stalled_card", id]:
            return _card(facts, me, item, id)
        case ["queued_input", agent, room]:
            return _lane(facts, me, item, agent, room)
        case ["unread", room]:
            return _unread(facts, me, item, room)
        case _:
            raise not_found("inbox item", item)
