"""What an inbox item shows when it is opened; after it has left the inbox, what ended it."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from api.web.budgets import costs_shown
from api.web.request_parts import lay_out
from api.web.room import reply_box
from ledger.contract.agents import GetAgent
from ledger.contract.directory import GetRoom
from ledger.contract.reports import GetWeeklyReport
from ledger.domain.kinds import FILED
from ledger.domain.previews import permission_preview, preview
from ledger.domain.rules import serializers
from ledger.domain.rules.budgets import may_budget
from ledger.domain.rules.rights import (
    Who,
    existing,
    member_of,
    owns,
    sees_room,
    sees_work,
    who_resolves,
)
from ledger.domain.rules.snoozes import known_item
from ledger.domain.state.agent_budgets import AgentBudget
from ledger.domain.state.availability import Availability
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.permissions import Permission
from ledger.domain.state.schedules import Schedule
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from projections import personal
from projections.agents import get_agent
from projections.lanes import agent_lanes
from projections.queries import Reading
from projections.rooms import get_room
from projections.usage.report import get_weekly_report

_LISTED = 8


class Detail(NamedTuple):
    """`stands` is whether it still needs anyone. `actions` are the reader's. `more` is for its kind's template."""

    id: str
    kind: str
    room: str
    agent: str | None
    stands: bool
    gist: str
    more: dict[str, Any]
    actions: Collection[str] = ()
    others: Who | None = None
    """Those who can deal with it, if the reader cannot."""


def _permission(facts: Reading, me: Account, permission: Permission) -> dict[str, Any]:
    request = serializers.permission_view(facts, me, permission)
    card = facts.get(Card, request.card) if request.card else None
    return {
        "gist": permission_preview(permission.request),
        "request": request,
        "settled_at": permission.settled_at,
        "lay_out": lambda: lay_out(request),
        "card": card if card and sees_work(facts, me, card) else None,
        "is_owner": owns(facts, me, request.agent),
    }


def _delivery(facts: Reading, me: Account, delivery: Delivery) -> dict[str, Any]:
    wakes = serializers.wake_views(facts, facts.get_all(Wake, delivery.claim.wakes[:_LISTED]))
    may_dismiss = who_resolves(delivery, "dismiss").allows(facts, me)
    return {"gist": preview(wakes[0].text), "wakes": wakes, "may_dismiss": may_dismiss}


def _turn(facts: Reading, me: Account, turn: Turn) -> dict[str, Any]:
    view = serializers.turn_view(facts, me, turn)
    served = [id for delivery in facts.get_all(Delivery, turn.deliveries[:_LISTED]) for id in delivery.claim.wakes]
    wakes = serializers.wake_views(facts, facts.get_all(Wake, served[:_LISTED]))
    box = reply_box(get_room(facts, GetRoom(turn.room)), me) if turn.typed and sees_room(facts, me, turn.room) else None
    return {"gist": preview(wakes[0].text if wakes else view.title or ""), "turn": view, "wakes": wakes, "box": box}


def _agent(facts: Reading, me: Account, subject: Availability | AgentBudget) -> dict[str, Any]:
    is_owner = owns(facts, me, subject.agent)
    budget = get_agent(facts, GetAgent(subject.agent)).budget if is_owner else None
    return {"gist": existing(facts, Account, subject.agent).display_name[:200], "is_owner": is_owner, "budget": budget}


def _schedule(facts: Reading, me: Account, schedule: Schedule) -> dict[str, Any]:
    terms, week = schedule.terms, schedule.last.week if schedule.last else "last"
    room = terms.room if terms.room and sees_room(facts, me, terms.room) else None
    return {"gist": week, "report": get_weekly_report(facts, GetWeeklyReport(week, terms.tz, room))}


def _card(facts: Reading, me: Account, card: Card) -> dict[str, Any]:
    return {
        "gist": preview(card.title),
        "members": get_room(facts, GetRoom(card.room)).members if sees_room(facts, me, card.room) else [],
        "cost": costs_shown(facts, me, [card])[card.id] if card.over_budget and may_budget(facts, me, card) else None,
    }


_EXTRAS: dict[str, Callable[[Reading, Account, Any], dict[str, Any]]] = {
    "pending_permission": _permission,
    "blocked_delivery": _delivery,
    "agent_unavailable": _agent,
    "near_budget": _agent,
    "weekly_report": _schedule,
    "stalled_turn": _turn,
    "finished_turn": _turn,
    "stalled_card": _card,
    "assigned_card": _card,
}
"""For the filed kinds whose templates need more than their aggregate, which is `more.subject`."""


def _filed(facts: Reading, me: Account, item: str, name: str, id: str) -> Detail:
    subject = existing(facts, FILED[name].aggregate, id)
    trouble = FILED[name].trouble(subject)
    more = {"subject": subject, **(_EXTRAS[name](facts, me, subject) if name in _EXTRAS else {})}
    actions = [action for action, who in trouble.actions.items() if who.allows(facts, me)] if trouble else []
    if "post_reply" in actions and existing(facts, Room, subject.room).terms.mirrored:
        actions.remove("post_reply")
    agent = trouble.audience.agent if trouble else subject.agent
    # Someone whose wake waits for an agent may not be in the room where it became unavailable.
    room = subject.room if subject.room and (sees_room(facts, me, subject.room) or owns(facts, me, agent)) else ""
    others = next(iter(trouble.actions.values()), None) if trouble and not actions else None
    return Detail(item, name, room, agent, trouble is not None, more.get("gist", ""), more, actions, others)


def _lane(facts: Reading, me: Account, item: str, agent: str, room: str) -> Detail:
    is_owner = owns(facts, me, agent)
    ids, count = personal.waiting_wakes(facts.session, agent, room, None if is_owner else me.id, _LISTED)
    wakes = serializers.wake_views(facts, facts.get_all(Wake, ids))
    gates, lanes = agent_lanes(facts.session, agent, facts.now, queued_only=True)
    gate = gates.gate(agent)
    holds = [gate.hold(lane.facts) or "due" for lane in lanes if lane.facts.lane.room == room]
    more = {
        "wakes": wakes,
        "not_listed": count - len(ids),
        "hold": holds[0] if holds else "in_flight",
        "is_owner": is_owner,
        "is_paused": gate.policy.paused,
    }
    return Detail(item, "queued_input", room, agent, bool(wakes), preview(wakes[0].text) if wakes else "", more)


def _unread(facts: Reading, me: Account, item: str, room: str) -> Detail:
    member = member_of(facts, me, room)
    found = personal.newest_unread(facts, member, _LISTED + 1)
    messages = [serializers.message_view(each) for each in reversed(found[:_LISTED])]
    more = {"messages": messages, "has_more": len(found) > _LISTED, "muted": member.muted}
    more["box"] = reply_box(get_room(facts, GetRoom(room)), me)
    stands = bool(messages or member.marked_unread)
    return Detail(item, "unread", room, None, stands, preview(messages[-1].text) if messages else "", more)


def detail_of(facts: Reading, me: Account, item: str) -> Detail:
    name, subject = known_item(facts, me, item)
    if name in FILED:
        return _filed(facts, me, item, name, subject)
    return _unread(facts, me, item, subject) if name == "unread" else _lane(facts, me, item, *subject.split("/"))
