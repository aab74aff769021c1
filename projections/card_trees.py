"""Cards as a person browses them: by tree, a level at a time, or by a search."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ledger.contract.cards import ListCards
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import Account
from ledger.store.facts import StoredFacts
from ledger.store.sql import BulkStatement
from projections.lists import work_page
from projections.visibility import MY_AGENTS, MY_ROOMS

_IS_TOP = f"""(cards.parent IS NULL OR NOT EXISTS (
    SELECT 1 FROM usage_cards above WHERE above.id = cards.parent
    AND (above.room || '' IN ({MY_ROOMS}) OR above.assignee IN ({MY_AGENTS}))))"""
_CHILDREN = BulkStatement(
    "parent TEXT, me TEXT, skip BIGINT, most BIGINT",
    f"""SELECT parent, id, total FROM (
        SELECT c.parent, c.id, skip, most, count(*) OVER (PARTITION BY c.parent) AS total,
               row_number() OVER (PARTITION BY c.parent ORDER BY c.position) AS n
        FROM given CROSS JOIN cards c WHERE c.parent = given.parent
        AND (c.room || '' IN ({MY_ROOMS}) OR c.agent || '' IN ({MY_AGENTS}))
    ) numbered WHERE n > skip AND n <= skip + most ORDER BY n""".replace(":me", "given.me"),
)


class Branch(NamedTuple):
    """Some of the sub-cards that the reader may see, and how many there are in all."""

    shown: list[Card]
    total: int


def top_cards(facts: StoredFacts, me: Account, query: ListCards) -> tuple[Sequence[Card], str | None]:
    """Those with no parent that the reader may see."""
    return work_page(facts, me, Card, query, _IS_TOP)


def cards_called(facts: StoredFacts, me: Account, query: ListCards, part: str) -> tuple[Sequence[Card], str | None]:
    holds = "(cards.id = :id OR replace(cards.title, :part, '') <> cards.title)" if part else "true"
    return work_page(facts, me, Card, query, holds, id=part, part=part.casefold())


def branches(facts: StoredFacts, me: Account, parents: Sequence[Card], most: int, skip: int = 0) -> dict[str, Branch]:
    """For those that have sub-cards. With `most` 0, it only counts them."""
    rows = facts.session.query_bulk(_CHILDREN, [(parent.id, me.id, skip, max(most, 1)) for parent in parents])
    shown = defaultdict(list)
    for card in facts.get_all(Card, [id for _, id, _ in rows] if most else []):
        shown[card.parent].append(card)
    return {parent: Branch(shown[parent], total) for parent, _, total in rows}
