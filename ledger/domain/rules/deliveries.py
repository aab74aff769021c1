"""What becomes of a delivery. Accepted is not consumed, and only a person sends again what may have arrived."""

from ledger.contract.errors import Refusal
from ledger.contract.wakes import BlockReason, CheckConsumption, ReportDelivery, Resolution, ResolveDelivery
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules.budgets import review_wake
from ledger.domain.rules.rights import existing, require, visible, who_resolves
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either
from ledger.domain.rules.stand_ins import move_to_stand_in
from ledger.domain.rules.timers import ledger_was_away, turn_is_alive, window_waits
from ledger.domain.rules.wakes import ended_cause, settle
from ledger.domain.state.deliveries import (
    Delivery,
    DeliveryBlocked,
    DeliveryChecked,
    DeliveryConsumed,
    DeliveryDeadlineRestarted,
    DeliveryRefused,
    DeliveryReported,
    DeliveryResolved,
    DeliveryTimerRestarted,
    DeliveryTimerStopped,
    TurnFinished,
)
from ledger.domain.state.directory import Account
from ledger.domain.state.lanes import Lane, LaneBackedOff, LaneCleared, lane_id
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake, WakeBlocked, WakeCancelled, WakeConsumed, WakeHeard, WakeRequeued

LONGEST_BACKOFF = 900.0
_GIVEN_UP = ("refused", "resent", "dismissed")


def own_delivery(facts: Facts, actor: Account, id: str) -> Delivery:
    """An agent keeps its deliveries even after it is removed from their room."""
    if (delivery := facts.get(Delivery, id)) and delivery.agent == actor.id:
        return delivery
    agent = visible(facts, actor, Delivery, id).agent
    raise Refusal("forbidden", "Only '{agent}' reports on its own deliveries.", agent=agent)


def _held_wakes(facts: Facts, delivery: Delivery) -> list[Wake]:
    return [wake for wake in facts.get_all(Wake, delivery.claim.wakes) if wake.delivery == delivery.id]


def _lane(facts: Facts, delivery: Delivery) -> Lane:
    return existing(facts, Lane, lane_id(delivery.agent, delivery.room))


def _block(world: World, delivery: Delivery, reason: BlockReason) -> None:
    world.record(Delivery, delivery.id, DeliveryBlocked(reason))
    for wake in _held_wakes(world, delivery):
        if wake.state != "blocked":
            world.record(Wake, wake.id, WakeBlocked(delivery.id))


def _requeue(world: World, wake: Wake, delivery: Delivery) -> None:
    if cause := ended_cause(world, wake):
        settle(world, wake, WakeCancelled(cause))
    else:
        move_to_stand_in(world, review_wake(world, world.record(Wake, wake.id, WakeRequeued(delivery.id))))


def _refuse(world: World, delivery: Delivery) -> None:
    world.record(Delivery, delivery.id, DeliveryRefused())
    lane = _lane(world, delivery)
    seconds = min(policy_of(world, delivery.agent).backoff * 2 ** min(lane.refusals, 64), LONGEST_BACKOFF)
    world.record(Lane, lane.id, LaneBackedOff(delivery.id, seconds))
    for wake in _held_wakes(world, delivery):
        # An earlier delivery may have proved consumed meanwhile; its wakes must not go out again.
        earlier = existing(world, Delivery, wake.heard_in) if wake.heard_in else None
        if earlier is None or earlier.state == "resent":
            _requeue(world, wake, delivery)
            continue
        settle(world, wake, WakeConsumed(earlier.id))
        if earlier.state == "blocked":
            world.record(Wake, wake.id, WakeBlocked(earlier.id))
        elif earlier.state == "dismissed":
            world.record(Wake, wake.id, WakeCancelled("dismissed"))


def _consume(world: World, delivery: Delivery) -> None:
    if delivery.state == "consumed" or delivery.turn == "failed" or delivery.interrupted:
        return
    world.record(Delivery, delivery.id, DeliveryConsumed())
    if delivery.turn_id:
        turn_is_alive(world, existing(world, Turn, delivery.turn_id))
    for wake in world.get_all(Wake, delivery.claim.wakes):
        if wake.delivery in (None, delivery.id):
            settle(world, wake, WakeConsumed(delivery.id))
        elif wake.state in ("delivering", "blocked"):
            world.record(Wake, wake.id, WakeHeard(delivery.id))
    if (lane := _lane(world, delivery)).refusals:
        world.record(Lane, lane.id, LaneCleared())


def is_repeat(delivery: Delivery, earlier: str | None, outcome: str) -> bool:
    if earlier not in (None, outcome):
        raise Refusal(
            "already_reported",
            "Delivery '{delivery}' was reported as {earlier}, and that stands.",
            delivery=delivery.id,
            earlier=earlier,
        )
    return earlier is not None


def report_delivery(world: World, actor: Account, command: ReportDelivery) -> None:
    delivery = own_delivery(world, actor, command.delivery)
    if is_repeat(delivery, delivery.report.outcome if delivery.report else None, command.outcome):
        return
    report = DeliveryReported(command.outcome, command.detail, command.route, command.host_session)
    world.record(Delivery, delivery.id, report)
    in_time, overdue = delivery.state == "claimed", delivery.reason == "unreported"
    if command.outcome == "refused" and (in_time or overdue):
        _refuse(world, delivery)
    elif command.outcome == "uncertain" and in_time:
        _block(world, delivery, "uncertain")
    elif command.outcome == "accepted" and overdue:
        _block(world, delivery, "not_consumed")


def check_consumption(world: World, actor: Account, command: CheckConsumption) -> None:
    delivery = own_delivery(world, actor, command.delivery)
    check, last = DeliveryChecked(command.consumed, command.busy, command.evidence), delivery.last_check
    if delivery.turn == "done" or (last and last.consumed):
        return
    if check == last and world.now - delivery.checked_at < delivery.claim.consume_within / 10:
        return
    world.record(Delivery, delivery.id, check)
    if check.consumed:
        _consume(world, delivery)


def finish_delivery(world: World, delivery: Delivery, finish: TurnFinished, *, nothing_done: bool = False) -> None:
    delivery = world.record(Delivery, delivery.id, finish)
    if finish.outcome != "failed":
        _consume(world, delivery)
    elif delivery.state not in _GIVEN_UP:
        if nothing_done:
            _refuse(world, delivery)
        else:
            _block(world, delivery, "turn_failed")


def interrupt_delivery(world: World, delivery: Delivery) -> None:
    if delivery.state not in _GIVEN_UP:
        _block(world, delivery, "interrupted")


def watch_again(world: World, delivery: Delivery) -> None:
    """Its turn no longer stands for it, so it needs its own deadline."""
    if delivery.in_flight and delivery.due_at is None:
        world.record(Delivery, delivery.id, DeliveryTimerRestarted())


def _check_may_resolve(facts: Facts, actor: Account, delivery: Delivery, action: Resolution) -> None:
    require(not actor.is_agent, "An agent never resolves a delivery. Ask a person.")
    require(
        who_resolves(delivery, "resend").allows(facts, actor),
        "Only the agent's owner, a room admin or a sender may resolve a delivery.",
    )
    require(
        who_resolves(delivery, action).allows(facts, actor),
        "It holds others' wakes too, so only the agent's owner or a room admin may dismiss it.",
    )


def resolve_delivery(world: World, actor: Actor, command: ResolveDelivery) -> None:
    delivery = visible(world, actor, Delivery, command.delivery)
    if actor:
        _check_may_resolve(world, actor, delivery, command.action)
    wanted = "resent" if command.action == "resend" else "dismissed"
    if delivery.state == wanted and delivery.resolved_by == (actor and actor.id):
        return
    if delivery.state != "blocked":
        raise Refusal(
            "not_blocked",
            "Delivery '{delivery}' is {state}, so there is nothing to resolve.",
            delivery=delivery.id,
            state=delivery.state,
        )
    world.record(Delivery, delivery.id, DeliveryResolved(command.action))
    for wake in _held_wakes(world, delivery):
        if command.action == "resend":
            _requeue(world, wake, delivery)
        else:
            settle(world, wake, WakeCancelled("dismissed"))


def delivery_timed_out(world: World, delivery: Delivery, due: Instant) -> None:
    turn = world.get(Turn, delivery.turn_id) if delivery.turn_id else None
    if window_waits(world, delivery.claim.window) or (turn and turn.active and turn.stall):
        world.record(Delivery, delivery.id, DeliveryTimerStopped())
    elif ledger_was_away(world, due):
        world.record(Delivery, delivery.id, DeliveryDeadlineRestarted())
    else:
        _block(world, delivery, "unreported" if delivery.state == "claimed" else "not_consumed")


def _its_delivery(command: ReportDelivery | CheckConsumption | ResolveDelivery) -> list[str]:
    return [Delivery.stream(command.delivery)]


SUBJECT = Subject(
    (Delivery,),
    (
        by_account(ReportDelivery, report_delivery, _its_delivery),
        by_account(CheckConsumption, check_consumption, _its_delivery),
        by_either(ResolveDelivery, resolve_delivery, _its_delivery),
    ),
    ((Delivery, delivery_timed_out),),
)
