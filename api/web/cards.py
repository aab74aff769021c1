"""The page of cards, as a tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fastapi import APIRouter, Response

from api.web.budgets import costs_shown
from api.web.visit import Values, Visiting
from ledger.contract.base import Cursor
from ledger.contract.cards import CardState, ListCards
from ledger.contract.values import OptionalId
from ledger.domain.kinds import stalled_card
from ledger.domain.rules.budgets import may_budget
from ledger.domain.rules.rights import sees_work, visible
from ledger.domain.state.cards import CHILDREN, Card
from ledger.domain.state.directory import Account
from projections.lists import work_page
from projections.pages import as_many_as_fit
from projections.queries import Reading

router = APIRouter()

_PAGE = 100
_MOST = 400


def _with_ancestors(facts: Reading, me: Account, cards: Iterable[Card], most: int) -> dict[str, Card]:
    found = {card.id: card for card in cards}
    while len(found) < 2 * most:
        missing = {card.parent for card in found.values() if card.parent and card.parent not in found}
        parents = {card.id: card for card in facts.get_all(Card, missing) if sees_work(facts, me, card)}
        if not parents:
            break
        found |= parents
    return found


def _with_descendants(facts: Reading, me: Account, root: Card, most: int) -> list[Card]:
    found = [root]
    for card in found:
        if len(found) < most:
            found += [each for each in facts.find(CHILDREN, card.id, most - len(found)) if sees_work(facts, me, each)]
    return found


def _in_tree_order(cards: dict[str, Card]) -> Iterator[tuple[Card, int]]:
    """Each card and its depth. The newest tree comes first, and sub-cards in the order that they were made."""
    children = defaultdict(list)
    for card in sorted(cards.values(), key=lambda card: card.position):
        children[card.parent if card.parent in cards else None].append(card)
    waiting = [(root, 0) for root in children[None]]
    while waiting:
        card, depth = waiting.pop()
        yield card, depth
        waiting += [(child, depth + 1) for child in reversed(children[card.id])]


@router.get("/cards")
async def cards_page(
    visit: Visiting, card: OptionalId = None, state: CardState | None = None, cursor: Cursor = None
) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        chosen = visible(facts, me, Card, card) if card else None

        def load(most: int) -> tuple[dict[str, Card], str | None, bool]:
            if chosen:
                below = _with_descendants(facts, me, chosen, most)
                return _with_ancestors(facts, me, below, most), None, len(below) >= most
            page, next = work_page(facts, me, Card, ListCards(state, limit=min(_PAGE, most), cursor=cursor))
            return _with_ancestors(facts, me, page, most), next, False

        cards, next, cut = as_many_as_fit(facts, _MOST, load)
        tree: Values = {"tree": list(_in_tree_order(cards)), "costs": costs_shown(facts, me, cards.values())}
        if chosen:
            trouble = stalled_card.trouble(chosen)
            tree["is_mine"] = trouble is not None and trouble.audience.allows(facts, me)
            tree["may_budget"] = not chosen.finished and may_budget(facts, me, chosen)
        return tree | {"chosen": chosen, "state": state, "next": next, "cut": cut}

    return await visit.page("cards.html", ask)
