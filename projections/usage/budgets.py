"""Telling the rules what cards with a budget have cost, whenever that may have changed."""

import logging
from functools import partial

from ledger.domain.model import World
from ledger.domain.rules.budgets import judge_budget, with_ancestors
from ledger.domain.state.cards import BUDGETED, OVER_BUDGET, Card, CardBudgetSet, CardRecorded
from ledger.domain.state.usage import Usage, UsageReassigned
from ledger.store.sql import Session
from ledger.store.views import Changes
from projections.usage import calls, cards
from projections.usage.meter import COST, Meter
from projections.usage.money import dollars
from projections.usage.prices import BadPriceFile, Prices, current_prices

logger = logging.getLogger(__name__)

_last_good = [Prices()]


def _prices() -> Prices:
    """A slip in the price file must neither refuse usage nor switch budgets off."""
    try:
        _last_good[0] = current_prices()
    except BadPriceFile as error:
        logger.error("%s Budgets use the last prices that could be read.", error)
    return _last_good[0]


def _in_doubt(world: World, session: Session, changes: Changes) -> set[str]:
    doubted = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardBudgetSet)}
    mirrored = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardRecorded)}
    used = changes.of(Usage)
    if (used or mirrored) and world.lowest(BUDGETED, "") is not None:
        for id in mirrored | calls.cards_of(session, (usage for _, usage in changes.net(Usage))):
            # One that is passed stays so until a person acts, though this server's prices be lower than another's.
            above = (card for card in with_ancestors(world, id) if not (card.finished or card.budget.passed))
            doubted.update(card.id for card in above if card.budget.limit_usd is not None)
        if any(isinstance(change.record.event, UsageReassigned) for change in used):
            doubted.update(card.id for card in world.find(OVER_BUDGET, ""))
    return doubted


def react(world: World, session: Session, changes: Changes) -> None:
    if doubted := _in_doubt(world, session, changes):
        meter = Meter(session, _prices())
        for card in world.get_all(Card, sorted(doubted)):
            own = meter.all_time(cards.with_descendants(session, [card.id]))
            spent = dollars(sum(amount[COST] for amount in own.values()))
            judge_budget(world, card, spent, partial(calls.last_caller, session, own))
