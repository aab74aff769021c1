"""Timers that stand still while their subject waits for someone else.

Nothing is recorded when a wait begins. A timer that comes due during one is stopped then, and the end of the wait
restarts it in full either way.
"""

from ledger.domain.model import LEDGER_AWAY_AFTER, Facts, Instant, World
from ledger.domain.state.card_events import CardTimersRestarted
from ledger.domain.state.cards import OPEN_CHILDREN_BY_ASSIGNEE, Card
from ledger.domain.state.deliveries import IN_FLIGHT_AT_WINDOW, Delivery, DeliveryTimerRestarted
from ledger.domain.state.permissions import OVERDUE_IN_TURN, PENDING_AT_WINDOW, PENDING_IN_TURN, PENDING_ON_CARD
from ledger.domain.state.turn_events import TurnAwaitsApproval, TurnResumed
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import UNSETTLED_OF_CARD


def ledger_was_away(facts: Facts, due: Instant) -> bool:
    """Its own absence is nobody's fault, so whatever had to be reported by then gets its time again."""
    return facts.now - due > LEDGER_AWAY_AFTER


def window_waits(facts: Facts, window: str) -> bool:
    return facts.lowest(PENDING_AT_WINDOW, window) is not None


def window_wait_ended(world: World, window: str) -> None:
    if not window_waits(world, window):
        for delivery in world.find(IN_FLIGHT_AT_WINDOW, window):
            world.record(Delivery, delivery.id, DeliveryTimerRestarted())


def card_waits(facts: Facts, card: Card) -> bool:
    return (
        facts.lowest(PENDING_ON_CARD, card.id) is not None
        or (card.state == "queued" and facts.lowest(UNSETTLED_OF_CARD, card.id) is not None)
        or any(account != card.assignee for account in facts.branches(OPEN_CHILDREN_BY_ASSIGNEE, card.id))
    )


def card_wait_ended(world: World, card: Card | None) -> None:
    if card and card.timer is not None and not card_waits(world, card):
        world.record(Card, card.id, CardTimersRestarted())


def turn_waits(facts: Facts, turn: Turn) -> bool:
    return facts.lowest(PENDING_IN_TURN, turn.id) is not None


def turn_is_alive(world: World, turn: Turn) -> None:
    if turn.state == "running" and (turn.silent or turn.timer_from is None):
        world.record(Turn, turn.id, TurnResumed())
    elif turn.state == "running" and turn.timer is not None:
        world.postpone(turn, world.now + turn.timer)


def turn_wait_ended(world: World, turn: Turn) -> None:
    if turn.deciders and turn.active and world.lowest(OVERDUE_IN_TURN, turn.id) is None:
        turn = world.record(Turn, turn.id, TurnAwaitsApproval(()))
    if not turn_waits(world, turn):
        turn_is_alive(world, turn)
