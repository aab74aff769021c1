"""The tree of cards, with what a report shows of each."""

from collections.abc import Iterable
from typing import NamedTuple

from ledger.contract.cards import CardState
from ledger.domain.state.cards import Card
from ledger.store.sql import BulkStatement, Row, Session, Table
from ledger.store.views import Changes

CARDS = Table(
    "usage_cards",
    "id TEXT, parent TEXT, room TEXT, title TEXT, state TEXT, assignee TEXT",
    indexes=["(parent) WHERE parent IS NOT NULL", "(room)"],
)
_BY_ID = BulkStatement(
    "id TEXT",
    """SELECT c.id, c.parent, c.room, substr(c.title, 1, 1000), c.state, c.assignee
    FROM given CROSS JOIN usage_cards c WHERE c.id = given.id""",
)
_CHILDREN = BulkStatement(
    "id TEXT", "SELECT c.id, c.parent FROM given CROSS JOIN usage_cards c WHERE c.parent = given.id"
)


class CardRow(NamedTuple):
    id: str
    parent: str | None
    room: str
    title: str
    state: CardState
    assignee: str | None


def _rows(card: Card) -> list[Row]:
    return [(card.id, card.parent, card.room, card.title, card.state, card.assignee)]


def fold(session: Session, changes: Changes) -> list[str]:
    """Gives the cards whose depth may have changed, and with it that of their descendants."""
    changes.mirror(session, Card, CARDS, _rows)
    return [card.id for was, card in changes.net(Card) if card.mirrored and card.parent != (was and was.parent)]


def by_id(session: Session, ids: Iterable[str]) -> list[CardRow]:
    return [CardRow._make(row) for row in session.query_bulk(_BY_ID, [(id,) for id in ids])]


def with_ancestors(session: Session, ids: Iterable[str]) -> dict[str, CardRow]:
    """A mirrored card's parent may not have arrived, and is then left out."""
    found: dict[str, CardRow] = {}
    wanted = set(ids)
    while wanted:
        level = by_id(session, wanted)
        found.update((card.id, card) for card in level)
        wanted = {card.parent for card in level if card.parent and card.parent not in found}
    return found


def with_descendants(session: Session, ids: Iterable[str]) -> dict[str, str | None]:
    """Each card, with its parent if that is among them."""
    parents: dict[str, str | None] = dict.fromkeys(ids)
    wanted = list(parents)
    while wanted:
        level = session.query_bulk(_CHILDREN, [(id,) for id in wanted])
        wanted = [id for id, _ in level if id not in parents]
        parents.update(level)
    return parents
