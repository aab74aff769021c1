"""What the panel says of a card's cost. A budget counts every sub-card, so whoever may set it is shown that sum."""

from collections.abc import Collection

from ledger.domain.rules.budgets import may_budget
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import Account
from projections.queries import Reading
from projections.usage.report import CardCost, card_costs


def costs_shown(facts: Reading, me: Account, cards: Collection[Card]) -> dict[str, CardCost]:
    whole = {card.id for card in cards if may_budget(facts, me, card)}
    others = [card.id for card in cards if card.id not in whole]
    return card_costs(facts, me, others) | card_costs(facts, None, list(whole))
