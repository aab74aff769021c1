"""Telling the rules what cards and agents with a budget have cost, whenever one may have been passed or cleared."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from ledger.domain.model import World
from ledger.domain.rules.agent_budgets import judge_agent
from ledger.domain.rules.budgets import judge_budget, with_ancestors
from ledger.domain.rules.rights import existing
from ledger.domain.state.agent_budgets import BUDGETED_AGENTS, AgentBudget, AgentBudgetSet
from ledger.domain.state.card_events import CardBudgetSet, CardRecorded
from ledger.domain.state.cards import BUDGETED, OVER_BUDGET, WITH_UNPRICED, Card
from ledger.domain.state.usage import Usage, UsageReassigned, UsageReplaced
from ledger.store.sql import Session
from ledger.store.views import Changes
from projections.usage import calls, cards
from projections.usage.meter import COST, NOTHING, UNPRICED, Amount, Meter, total
from projections.usage.money import dollars, units
from projections.usage.prices import Prices, usable_prices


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
    unpriced: set[str] = set()
    for id, card in calls.cards_of(session, used.values()).items():
        amount = meter.amount_of(used[id].call)
        costs[card] += amount[COST]
        unpriced.update([card] * amount[UNPRICED])
    for card, cost in costs.items():
        for budget in _open_budgets(world, card):
            headroom.left[budget] = headroom.left.get(budget, -1) - cost
            if headroom.left[budget] < 0 or (card in unpriced and not existing(world, Card, budget).budget.unpriced_by):
                yield budget


class BudgetJudge:
    """A `Reaction` for one writer."""

    def __init__(self, price_file: Path | None = None) -> None:
        self._price_file, self._headroom = price_file, _Headroom()

    def __call__(self, world: World, session: Session, changes: Changes) -> None:
        self._judge_cards(world, session, changes)
        agents = {each.id for record, _, each in changes.of(AgentBudget) if isinstance(record.event, AgentBudgetSet)}
        if changes.of(Usage) and world.lowest(BUDGETED_AGENTS, "") is not None:
            callers = world.get_all(AgentBudget, {usage.call.agent for _, usage in changes.net(Usage)})
            agents.update(each.id for each in callers if each.terms.limit_usd is not None)
        for budget in world.get_all(AgentBudget, sorted(agents)) if agents else ():
            spent = Meter(session, usable_prices(self._price_file)).of_agent(
                budget.agent, *budget.terms.period(world.now).bounds
            )
            world.cause = None
            judge_agent(world, budget, dollars(spent[COST]))

    def _judge_cards(self, world: World, session: Session, changes: Changes) -> None:
        doubted = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardBudgetSet)}
        if not doubted and world.lowest(BUDGETED, "") is None:
            return
        if self._headroom.world is not world:  # a commit failed, and what was worked out in it may not hold
            self._headroom = _Headroom(world)
        headroom = self._headroom
        mirrored = {card.id for record, _, card in changes.of(Card) if isinstance(record.event, CardRecorded)}
        # Another server's commits, and a mirrored card's history, can move any cost anywhere.
        if mirrored or world.position - len(changes.all) != headroom.position:
            headroom.left.clear()
        headroom.position = world.position
        doubted.update(budget for id in mirrored for budget in _open_budgets(world, id))
        has_unpriced = world.lowest(WITH_UNPRICED, "") is not None
        if any(isinstance(change.record.event, UsageReassigned | UsageReplaced) for change in changes.of(Usage)):
            doubted.update(card.id for lookup in (OVER_BUDGET, WITH_UNPRICED) for card in world.find(lookup, ""))
        if not (doubted or changes.of(Usage) or has_unpriced):
            return
        if (prices := usable_prices(self._price_file)) is not headroom.prices:
            headroom.prices, headroom.left = prices, {}
            doubted.update(card.id for card in world.find(WITH_UNPRICED, ""))
        meter = Meter(session, prices)
        doubted.update(_charge(world, session, changes, meter, headroom))
        totals = _spent_by_tree(session, meter, doubted)
        for card in world.get_all(Card, sorted(doubted)):
            headroom.left[card.id] = units(Decimal(card.budget.limit_usd or 0)) - totals[card.id][COST]
            world.cause = None  # each card is a decision of its own
            judge_budget(
                world,
                card,
                dollars(totals[card.id][COST]),
                totals[card.id][UNPRICED] > 0,
                partial(_last_caller, session, card.id),
            )


def _spent_by_tree(session: Session, meter: Meter, ids: set[str]) -> dict[str, Amount]:
    """Each card's usage with that of its descendants. Budgets can be nested, so every card is read only once."""
    parents = cards.with_descendants(session, ids)
    totals = dict.fromkeys(parents, NOTHING) | meter.all_time(parents)
    top_down = TopologicalSorter({id: [parent] if parent else [] for id, parent in parents.items()}).static_order()
    for card in reversed(list(top_down)):
        if parent := parents[card]:
            totals[parent] = total([totals[parent], totals[card]])
    return totals


def _last_caller(session: Session, card: str) -> str:
    return calls.last_caller(session, cards.with_descendants(session, [card]))
