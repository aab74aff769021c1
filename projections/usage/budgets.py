"""Telling the rules what cards with a budget have cost, whenever one may have been passed or cleared."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from ledger.domain.model import World
from ledger.domain.rules.budgets import judge_budget, with_ancestors
from ledger.domain.state.cards import BUDGETED, OVER_BUDGET, Card, CardBudgetSet, CardRecorded
from ledger.domain.state.usage import Usage, UsageReassigned
from ledger.store.sql import Session
from ledger.store.views import Changes
from projections.usage import calls, cards
from projections.usage.meter import COST, Meter
from projections.usage.money import dollars, units
from projections.usage.prices import BadPriceFile, Prices, read_prices

logger = logging.getLogger(__name__)


@dataclass
class _Headroom:
    """At least how much is `left` of some budgets at a position, so that most calls need no sum of a card's history."""

    world: World | None = None
    position: int = 0
    prices: Prices | None = None
    left: dict[str, int] = field(default_factory=dict)


def _open_budgets(world: World, id: str) -> Iterator[str]:
    """One that is passed stays so until a person acts, though this server's prices be lower than another's."""
    for card in with_ancestors(world, id):
        if card.budget.limit_usd is not None and not (card.finished or card.budget.passed):
            yield card.id


def _charge(world: World, session: Session, changes: Changes, meter: Meter, headroom: _Headroom) -> Iterator[str]:
    """Gives the budgets that may be used up. A call that only grew is charged in full, which errs safely."""
    used = {usage.id: usage for _, usage in changes.net(Usage)}
    costs: Counter[str] = Counter()
    for id, card in calls.cards_of(session, used.values()).items():
        costs[card] += meter.cost_of(used[id].call)
    for card, cost in costs.items():
        for budget in _open_budgets(world, card):
            headroom.left[budget] = headroom.left.get(budget, -1) - cost
            if headroom.left[budget] < 0:
                yield budget


class BudgetJudge:
    """A `Reaction` for one writer."""

    def __init__(self, price_file: Path | None = None) -> None:
        self._price_file, self._last_good, self._headroom = price_file, Prices(), _Headroom()

    def _prices(self) -> Prices:
        """A mistake in the price file must neither refuse usage nor switch budgets off."""
        try:
            self._last_good = read_prices(self._price_file)
        except BadPriceFile as error:
            logger.error("%s Budgets use the last prices that could be read.", error)
        return self._last_good

    def __call__(self, world: World, session: Session, changes: Changes) -> None:
        doubted = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardBudgetSet)}
        if not doubted and world.lowest(BUDGETED, "") is None:
            return
        if self._headroom.world is not world:  # a commit failed, and what was worked out in it may not hold
            self._headroom = _Headroom(world)
        headroom = self._headroom
        mirrored = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardRecorded)}
        # Another server's commits, and a mirrored card's history, can move any cost anywhere.
        if mirrored or changes.all[0].record.position != headroom.position + 1:
            headroom.left.clear()
        headroom.position = world.position
        doubted.update(budget for id in mirrored for budget in _open_budgets(world, id))
        if any(isinstance(change.record.event, UsageReassigned) for change in changes.of(Usage)):
            doubted.update(card.id for card in world.find(OVER_BUDGET, ""))
        if not (doubted or changes.of(Usage)):
            return
        if (prices := self._prices()) is not headroom.prices:
            headroom.prices, headroom.left = prices, {}
        meter = Meter(session, prices)
        doubted.update(_charge(world, session, changes, meter, headroom))
        totals = _spent_by_tree(session, meter, doubted)
        for card in world.get_all(Card, sorted(doubted)):
            headroom.left[card.id] = units(Decimal(card.budget.limit_usd or 0)) - totals[card.id]
            world.cause = None  # each card is a decision of its own
            judge_budget(world, card, dollars(totals[card.id]), partial(_last_caller, session, card.id))


def _spent_by_tree(session: Session, meter: Meter, ids: set[str]) -> Counter[str]:
    """Each card's cost with that of its descendants. Budgets can be nested, so every card is read only once."""
    parents = cards.with_descendants(session, ids)
    totals = Counter({card: amount[COST] for card, amount in meter.all_time(parents).items()})
    top_down = TopologicalSorter({id: [parent] if parent else [] for id, parent in parents.items()}).static_order()
    for card in reversed(list(top_down)):
        if parent := parents[card]:
            totals[parent] += totals[card]
    return totals


def _last_caller(session: Session, card: str) -> str:
    return calls.last_caller(session, cards.with_descendants(session, [card]))
