"""What the panel says of a card's cost. A budget counts every sub-card, so whoever may set it is shown that sum."""

from collections.abc import Collection
from decimal import Decimal

from api.locale import Language, Words
from api.reports.figures import dollars
from ledger.domain.rules.budgets import may_budget
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import Account
from projections.queries import Reading
from projections.usage.report import CardCost, card_costs

_STILL_OVER = Words("Saved, but the card is still over budget: it has cost {spent} of {limit}. Its wakes stay held.")


def costs_shown(facts: Reading, me: Account, cards: Collection[Card]) -> dict[str, CardCost]:
    whole = {card.id for card in cards if may_budget(facts, me, card)}
    others = [card.id for card in cards if card.id not in whole]
    return card_costs(facts, me, others) | card_costs(facts, None, list(whole))


def still_over(facts: Reading, id: str, language: Language) -> str | None:
    """For someone who has just set the card's budget."""
    card = facts.get(Card, id)
    if not (card and card.over_budget):
        return None
    spent = card_costs(facts, None, [id])[id].with_children.cost
    return _STILL_OVER.say(language, spent=dollars(spent), limit=dollars(Decimal(card.budget.limit_usd or 0)))
