"""Making, cancelling and ageing wakes."""

from ledger.contract.errors import Refusal, not_found
from ledger.contract.wakes import CancelWake, CardOccasion, RequestWake, WakeReason
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules import budgets, quotas
from ledger.domain.rules.cascades import Action
from ledger.domain.rules.gates import gate_of, wake_facts
from ledger.domain.rules.rights import (
    allows_sender,
    editor_of,
    existing,
    membership,
    named_member,
    open_room,
    require,
    visible,
    who_cancels_wake,
)
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.rules.timers import card_wait_ended, ledger_was_away, turn_waits
from ledger.domain.state.availability import availability_of
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.messages import Message
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turns import SERVING_LANE
from ledger.domain.state.wakes import (
    QUEUED_BY_PEOPLE,
    QUEUED_IN_LANE,
    QUEUED_WITH_KEY,
    UNSETTLED_OF_CARD,
    WITHHELD_IN_LANE,
    CancelCause,
    Wake,
    WakeCancelled,
    WakeConsumed,
    WakeOverdue,
    WakeQueued,
    keyed_lane,
)

_SHORTEST_WAIT, _LONGEST_WAIT = 0.25, 300.0


def _queued_ahead(world: World, agent: str, room: str, sender: Account) -> int:
    """A person's wakes are counted apart, so that a runaway agent cannot fill the lane against them."""
    return world.size(QUEUED_IN_LANE if sender.is_agent else QUEUED_BY_PEOPLE, lane_id(agent, room))


def lane_is_full(world: World, agent: str, room: str, sender: Account) -> bool:
    return _queued_ahead(world, agent, room, sender) >= quotas.WAKES.limit


def queue_wake(
    world: World,
    id: str,
    agent: str,
    room: str,
    reason: WakeReason,
    sender: Account,
    *,
    text: str = "",
    message: Message | None = None,
    card: Card | None = None,
    occasion: CardOccasion | None = None,
    key: str | None = None,
) -> None:
    queued = WakeQueued(
        agent=agent,
        room=room,
        reason=reason,
        sender=sender.id,
        sender_kind=sender.kind,
        overdue_after=policy_of(world, agent).overdue_after,
        text=text,
        message=message.id if message else None,
        message_number=message.posted.number if message else None,
        card=card.id if card else None,
        card_term=card.term if card else 0,
        occasion=occasion,
        agent_unavailable=availability_of(world, agent).reason is not None,
        key=key,
    )
    budgets.review_wake(world, world.record(Wake, id, queued))


def settle(world: World, wake: Wake, event: WakeCancelled | WakeConsumed) -> None:
    world.record(Wake, wake.id, event)
    card = world.get(Card, wake.made.card) if wake.made.card else None
    if card and card.state == "queued":
        card_wait_ended(world, card)


def cancel_if_queued(world: World, wake: Wake, cause: CancelCause) -> None:
    if wake.state == "queued":
        settle(world, wake, WakeCancelled(cause))


CANCEL_QUEUED = Action("cancel_queued", QUEUED_IN_LANE, cancel_if_queued)
CANCEL_WITHHELD = Action("cancel_withheld", WITHHELD_IN_LANE, cancel_if_queued)
CANCEL_FOR_CARD = Action("cancel_for_card", UNSETTLED_OF_CARD, cancel_if_queued)


def ended_cause(facts: Facts, wake: Wake) -> CancelCause | None:
    """Why there is no longer any point in delivering a wake, if so."""
    made = wake.made
    member = membership(facts, made.room, made.agent)
    if member is None or member.joined > max(wake.position, wake.moved):
        return "agent_removed"
    if existing(facts, Room, made.room).last_archived > wake.position:
        return "room_archived"
    message = existing(facts, Message, made.message) if made.message else None
    if message and message.retracted:
        return "message_retracted"
    if message.erased if message else wake.erased:
        return "erased"
    if message and message.has_dropped(wake.id):
        return "mention_removed"
    card = existing(facts, Card, made.card) if made.card else None
    if card and (card.term != made.card_term or (card.finished and not card.mirrored)):
        return "card_finished" if card.finished else "card_reassigned"
    return None


def card_in_room(facts: Facts, id: str, room: str) -> Card:
    if (card := facts.get(Card, id)) and card.room == room:
        return card
    raise not_found("card", id)


def refuse_finished(card: Card) -> None:
    if card.finished and not card.mirrored:
        raise Refusal(
            "card_finished",
            "Card '{card}' is {state}, which is final. Make a new card.",
            card=card.id,
            state=card.state,
        )


def _was_requested(wake: Wake, actor: Account, command: RequestWake) -> bool:
    made, text = wake.made, "" if wake.erased else command.text
    asked = ("request", actor.id, command.room, command.agent, text, command.card, command.key)
    return asked == (made.reason, made.sender, made.room, made.agent, made.text, made.card, made.key)


def request_wake(world: World, actor: Account, command: RequestWake) -> None:
    editor_of(world, actor, command.room)
    wake = world.get(Wake, command.id)
    # Before the agent is looked at: a caller who lost the first answer must not be told that the wake was refused.
    if wake and _was_requested(wake, actor, command):
        return
    if named_member(world, command.room, command.agent).kind != "agent":
        raise not_found("agent", command.agent)
    is_its_own_watch = command.key and actor.id == command.agent
    if not (is_its_own_watch or allows_sender(world, command.agent, actor)):
        raise Refusal(
            "forbidden", "You may not wake '{agent}'. Ask its owner to add you to allowed_senders.", agent=command.agent
        )
    card = card_in_room(world, command.card, command.room) if command.card else None
    check_repeat("wake", command.id, wake is None)
    open_room(world, command.room)
    if command.key and world.lowest(QUEUED_WITH_KEY, keyed_lane(command.agent, command.room, command.key)) is not None:
        return
    if card:
        refuse_finished(card)
        quotas.WAKES.check(world.size(WITHHELD_IN_LANE, lane_id(command.agent, command.room)))
    quotas.WAKES.check(_queued_ahead(world, command.agent, command.room, actor))
    queue_wake(
        world, command.id, command.agent, command.room, "request", actor, text=command.text, card=card, key=command.key
    )


def cancel_wake(world: World, actor: Actor, command: CancelWake) -> None:
    wake = visible(world, actor, Wake, command.wake)
    require(
        who_cancels_wake(wake.agent, wake.room, wake.made.sender).allows(world, actor),
        "Only its sender, the agent's owner or a room admin may cancel a wake.",
    )
    if wake.cancel_cause == "cancelled" and wake.cancelled_by == (actor and actor.id):
        return
    if wake.state != "queued":
        raise Refusal(
            "not_queued",
            "Wake '{wake}' is {state}. Only a queued wake can be cancelled.",
            wake=wake.id,
            state=wake.state,
        )
    settle(world, wake, WakeCancelled("cancelled"))


def _is_behind_a_turn(facts: Facts, wake: Wake) -> bool:
    """A window rings no room whose turn still runs. If that turn stalls, its item stands for the wakes behind it."""
    turns = facts.find(SERVING_LANE, lane_id(wake.agent, wake.room), 1)
    return any(not turn.dismissed and (turn.timer_from is not None or turn_waits(facts, turn)) for turn in turns)


def wake_aged(world: World, wake: Wake, due: Instant) -> None:
    hold = gate_of(world, wake.agent).hold(wake_facts(world, wake))
    if hold in ("in_flight", "debounce") or (
        hold is None and (_is_behind_a_turn(world, wake) or ledger_was_away(world, due))
    ):
        # The looks grow further apart, so that a long lane with a tiny `overdue_after` costs little.
        least = min(max((due - wake.at) / 4, _SHORTEST_WAIT), _LONGEST_WAIT)
        world.postpone(wake, world.now + max(policy_of(world, wake.agent).overdue_after, least))
    else:
        world.record(Wake, wake.id, WakeOverdue(hold or "due"))


SUBJECT = Subject(
    (Wake,),
    (
        by_account(RequestWake, request_wake, lambda command: [Wake.stream(command.id)]),
        by_either(CancelWake, cancel_wake, lambda command: [Wake.stream(command.wake)]),
    ),
    ((Wake, wake_aged),),
)
