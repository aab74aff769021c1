"""Claiming a lane's queued wakes as a delivery."""

from ledger.contract.values import MAX_TEXT_BYTES
from ledger.contract.wakes import Claimed, ClaimWakes
from ledger.domain.model import Facts, World
from ledger.domain.rules import budgets, quotas
from ledger.domain.rules.cascades import WORK_AT_ONCE
from ledger.domain.rules.gates import gate_of, lane_facts
from ledger.domain.rules.leases import check_epoch, window_of
from ledger.domain.rules.rights import visible
from ledger.domain.rules.rule import Subject, by_agent, check_repeat
from ledger.domain.rules.serializers import delivery_views, wake_text
from ledger.domain.rules.wakes import cancel_if_queued, ended_cause
from ledger.domain.state.availability import Availability, TrialClaimed, availability_of
from ledger.domain.state.deliveries import HOLDING_LANE, Delivery, DeliveryClaimed
from ledger.domain.state.directory import Account
from ledger.domain.state.lanes import Lane, LaneRang, lane_id
from ledger.domain.state.messages import Message
from ledger.domain.state.wakes import QUEUED_IN_LANE, Wake, WakeClaimed
from ledger.domain.state.windows import Window

MAX_WAKES = 200


def claim_wakes(world: World, actor: Account, command: ClaimWakes) -> Claimed:
    window = check_epoch(window_of(world, actor.id, command.window), command.epoch)
    if delivery := world.get(Delivery, command.id):
        claim = delivery.claim
        first_asked = (claim.window, claim.epoch, claim.room if claim.room_named else None)
        check_repeat("delivery", command.id, first_asked == (window.id, window.epoch, command.room))
        visible(world, actor, Delivery, delivery.id)
    elif room := _due_room(world, window, command.room):
        quotas.BLOCKED_DELIVERIES.check(len(world.find(HOLDING_LANE, lane_id(window.agent, room))))
        if wakes := _one_turn_of(world, lane_id(window.agent, room)):
            delivery = _claim(world, command, window, room, wakes)
    return Claimed(position=world.position, delivery=delivery and delivery_views(world, [delivery])[0])


def _due_room(facts: Facts, window: Window, only: str | None) -> str | None:
    if only is None:
        rooms = facts.branches(QUEUED_IN_LANE, window.agent)
    else:
        rooms = [] if facts.lowest(QUEUED_IN_LANE, lane_id(window.agent, only)) is None else [only]
    if not rooms:
        return None
    gate = gate_of(facts, window.agent)
    return next((room for room in rooms if gate.is_due_for(window, lane_facts(facts, window.agent, room))), None)


def _one_turn_of(world: World, lane: str) -> list[Wake]:
    queued: list[Wake] = []
    enough = world.work + WORK_AT_ONCE
    for _, wake in world.walk(QUEUED_IN_LANE, lane, None, MAX_WAKES):
        queued.append(wake)
        if world.work >= enough:
            break
    world.prefetch([Message.stream(wake.made.message) for wake in queued if wake.made.message])
    taken: list[Wake] = []
    size = 0
    for wake in queued:
        size += len(wake_text(world, wake).encode())
        if taken and size > MAX_TEXT_BYTES:
            break
        # A long cascade may not have reached this wake yet.
        if cause := ended_cause(world, wake):
            cancel_if_queued(world, wake, cause)
        elif not budgets.review_wake(world, wake).withheld_by:
            taken.append(wake)
    return taken


def _claim(world: World, command: ClaimWakes, window: Window, room: str, wakes: list[Wake]) -> Delivery:
    lane = lane_id(window.agent, room)
    senders = {wake.made.sender: wake.made.sender_kind for wake in wakes}
    claimed = DeliveryClaimed(
        agent=window.agent,
        room=room,
        window=window.id,
        epoch=window.epoch,
        consume_within=window.consume_within,
        wakes=tuple(wake.id for wake in wakes),
        first_wake=wakes[0].position,
        senders=tuple(senders),
        people=tuple(sender for sender, kind in senders.items() if kind == "person"),
        room_named=command.room is not None,
        post_reply=command.post_reply,
    )
    delivery = world.record(Delivery, command.id, claimed)
    watched = all(wake.made.key and wake.made.sender == window.agent for wake in wakes)
    world.record(Lane, lane, LaneRang(delivery.id, bool(claimed.people), watched))
    for wake in wakes:
        world.record(Wake, wake.id, WakeClaimed(delivery.id))
    if availability_of(world, window.agent).trial:
        world.record(Availability, window.agent, TrialClaimed(delivery.id))
    return delivery


SUBJECT = Subject((Lane,), (by_agent(ClaimWakes, claim_wakes, lambda command: [Delivery.stream(command.id)]),))
