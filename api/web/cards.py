"""The page of cards: their trees, a search, or one card."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import BeforeValidator, Field

from api.web.budgets import costs_shown
from api.web.visit import Values, Visiting
from ledger.contract.base import Cursor
from ledger.contract.cards import CardState, ListCards
from ledger.contract.values import MAX_COUNT, OptionalId, Text, at_most
from ledger.domain.kinds import stalled_card
from ledger.domain.rules.budgets import may_budget, with_ancestors
from ledger.domain.rules.rights import sees_work, visible, who_cancels_card, who_edits
from ledger.domain.state.cards import Card
from ledger.domain.state.directory import Account
from projections.audit.card_time import card_time
from projections.card_trees import Branch, branches, cards_called, top_cards
from projections.pages import as_many_as_fit
from projections.personal import agents_near, rooms_called
from projections.queries import Reading
from projections.rooms import members_of

router = APIRouter()

_TREES = 25
_SUB_CARDS = 12
_PAGE = 100
_CARDS_IN_ALL = 400
_ANCESTORS = 20


@dataclass(frozen=True)
class Filters:
    find: Annotated[Text, at_most(200)] = ""
    state: Annotated[CardState | None, BeforeValidator(lambda value: value or None)] = None
    agent: OptionalId = None
    room: OptionalId = None


def _below(facts: Reading, me: Account, level: Sequence[Card], most: int) -> dict[str, Branch]:
    """Whole levels, for as long as about `most` cards allow. The sub-cards of the last are only counted."""
    found: dict[str, Branch] = {}
    while level := [card for card in level if card.id not in found]:
        found |= (next_level := branches(facts, me, level, min(_SUB_CARDS, max(0, most) // len(level))))
        level = [card for branch in next_level.values() for card in branch.shown]
        most -= len(level)
    return found


def _with_costs(facts: Reading, me: Account, cards: Sequence[Card], below: dict[str, Branch]) -> Values:
    shown = [*cards, *(card for branch in below.values() for card in branch.shown)]
    return {"cards": cards, "below": below, "costs": costs_shown(facts, me, shown), "count": len(shown)}


def _one(facts: Reading, me: Account, card: Card, skip: int, most: int) -> Values:
    branch = branches(facts, me, [card], min(_PAGE, most), skip).get(card.id, Branch([], 0))
    above = islice(with_ancestors(facts, card.id), 1, _ANCESTORS)
    trouble, is_open = stalled_card.trouble(card), not (card.finished or card.mirrored)
    return _with_costs(facts, me, [card], {card.id: branch} | _below(facts, me, branch.shown, most - _PAGE)) | {
        "above": list(takewhile(lambda each: sees_work(facts, me, each), above)),
        "skip": skip,
        "time": card_time(facts, card),
        "is_mine": trouble is not None and trouble.audience.allows(facts, me),
        "may_budget": not card.finished and may_budget(facts, me, card),
        "may_cancel": is_open and who_cancels_card(card).allows(facts, me),
        "members": members_of(facts, card.room) if is_open and who_edits(card.room).allows(facts, me) else [],
    }


def _many(facts: Reading, me: Account, filters: Filters, cursor: Cursor, most: int) -> Values:
    """A search lists each card that fits, at whatever depth."""
    is_search = bool(filters.find or filters.state or filters.agent)
    limit = min(_PAGE if is_search else _TREES, most)
    query = ListCards(filters.state, agent=filters.agent, room=filters.room, limit=limit, cursor=cursor)
    cards, next = cards_called(facts, me, query, filters.find) if is_search else top_cards(facts, me, query)
    parents = facts.get_all(Card, {card.parent for card in cards if card.parent and is_search})
    return _with_costs(facts, me, cards, {} if is_search else _below(facts, me, cards, most)) | {
        "parents": {card.id: card for card in parents if sees_work(facts, me, card)},
        "next": next,
        "filters": vars(filters),
        "agents": [(me.id, me.display_name), *agents_near(facts.session, me.id)],
        "rooms": rooms_called(facts.session, me.id, ""),
    }


@router.get("/cards")
async def cards_page(
    visit: Visiting,
    filters: Annotated[Filters, Depends()],
    card: OptionalId = None,
    skip: Annotated[int, Field(ge=0, le=MAX_COUNT)] = 0,
    cursor: Cursor = None,
) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        if card:
            chosen = visible(facts, me, Card, card)
            return as_many_as_fit(facts, _CARDS_IN_ALL, lambda most: _one(facts, me, chosen, skip, most))
        return as_many_as_fit(facts, _CARDS_IN_ALL, lambda most: _many(facts, me, filters, cursor, most))

    return await visit.page("card.html" if card else "cards.html", ask)
