"""The verdict on a wake or a message, from any facts: today's or an earlier position's."""

from typing import NamedTuple

from ledger.contract.audit import Unwoken, Verdict
from ledger.domain.model import Facts, Instant
from ledger.domain.rules.gates import gate_of, wake_facts
from ledger.domain.rules.rights import existing
from ledger.domain.rules.timers import turn_waits, window_waits
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import AGENTS_IN_ROOM, Account
from ledger.domain.state.messages import Message
from ledger.domain.state.turns import SERVING_LANE, Turn
from ledger.domain.state.wakes import Wake
from ledger.domain.state.windows import Window
from ledger.store.facts import StoredFacts
from projections.audit.past import back_to


class Finding(NamedTuple):
    """`delivery` holds the wake, or is what a queued wake waits behind; `window` would ring for a queued wake."""

    wake: Wake
    verdict: Verdict
    delivery: Delivery | None = None
    window: Window | None = None
    hold_ends_at: Instant | None = None
    turn: Turn | None = None


def judge(facts: StoredFacts, wake: Wake) -> Finding:
    if wake.state == "queued":
        return _judge_queued(facts, wake)
    delivery = facts.get(Delivery, wake.delivery) if wake.delivery else None
    turn = facts.get(Turn, delivery.turn_id) if delivery and delivery.turn_id else None
    if wake.state == "cancelled":
        return Finding(wake, wake.state, delivery, turn=turn)
    if wake.state == "consumed":
        return Finding(wake, _in_turn(facts, wake, turn) if turn else "consumed", delivery, turn=turn)
    assert delivery is not None
    if wake.state == "delivering":
        verdict = _in_turn(facts, wake, turn) if turn and turn.active else "working"
        return Finding(wake, _in_flight(facts, delivery) if verdict == "working" else verdict, delivery, turn=turn)
    # Amid one command's events the delivery may be settled, and its wakes not yet told.
    while delivery.reason is None:
        facts = back_to(facts, facts.position - 1, facts.now)
        delivery = existing(facts, Delivery, delivery.id)
    return Finding(wake, delivery.reason, delivery, turn=turn)


def _in_turn(facts: Facts, wake: Wake, turn: Turn) -> Verdict:
    match turn.trouble:
        case "silent" | "at_host_prompt" | "stop_unconfirmed" as trouble:
            return trouble
    if turn.active:
        return "waiting_on_permission" if turn_waits(facts, turn) else "working"
    if turn.state == "done" and any(each.wake == wake.position for each in turn.awaited):
        return "unanswered" if turn.unanswered else "working"
    return "consumed"


def _in_flight(facts: Facts, delivery: Delivery) -> Verdict:
    return "waiting_on_permission" if window_waits(facts, delivery.claim.window) else "in_flight"


def _judge_queued(facts: Facts, wake: Wake) -> Finding:
    gate, lane = gate_of(facts, wake.agent), wake_facts(facts, wake)
    hold, window = gate.hold(lane), gate.routing.window_for(wake.room)
    if hold == "in_flight":
        ahead = next(each for each in lane.holding if each.in_flight)
        return Finding(wake, _in_flight(facts, ahead), ahead, window)
    if hold == "behind_blocked" and window:
        barring = (each for each in lane.holding if (each.claim.window, each.claim.epoch) == (window.id, window.epoch))
        return Finding(wake, hold, next(barring), window)
    if hold == "agent_unavailable":
        return Finding(wake, hold, None, window, gate.availability.ends_at)
    running = next(iter(facts.find(SERVING_LANE, lane.lane.id, 1)), None) if hold is None else None
    return Finding(wake, hold or "due", None, window, gate.hold_ends_at(lane), running)


def judge_message(facts: StoredFacts, message: Message) -> dict[str, Finding | Unwoken]:
    """For each agent that was a member when it was posted, or was mentioned."""
    posted = next((edit.before for edit in message.edits if edit.position > facts.position), message.posted)
    members = [each.account for each in back_to(facts, message.position, facts.now).find(AGENTS_IN_ROOM, posted.room)]
    mentioned = [account.id for account in facts.get_all(Account, posted.mentions) if account.is_agent]
    # Its wakes follow it in the same commit, so nobody ever saw the message without them.
    last_made = message.position + len(message.original.wakes)
    facts = facts if facts.position >= last_made else back_to(facts, last_made, facts.now)
    wakes = {wake.agent: wake for wake in facts.get_all(Wake, posted.wakes.values())}
    return {
        agent: judge(facts, wakes[agent]) if agent in wakes else _why_unwoken(message, agent, agent in members)
        for agent in dict.fromkeys([*members, *mentioned, *wakes])
    }


def _why_unwoken(message: Message, agent: str, was_member: bool) -> Unwoken:
    if agent == message.author:
        return "own_message"
    if not was_member:
        return "not_a_member"
    if message.posted.silent:
        return "silent"
    if agent in message.posted.wakes:
        return "stood_in"
    return message.posted.passed_over.get(agent) or "not_mentioned"
