"""Mirroring a board that the platform runs itself."""

from ledger.contract.cards import RecordCard
from ledger.contract.errors import Refusal
from ledger.domain.model import Facts, World
from ledger.domain.rules.budgets import review_moved
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.state.cards import CHILDREN, Card, CardRecorded
from ledger.domain.state.directory import Room


def _mirrored(facts: Facts, id: str) -> Card | None:
    card = facts.get(Card, id)
    if card and not card.mirrored:
        raise Refusal(
            "card_mirrored", "Card '{id}' is run by the ledger, not mirrored. Use the card commands on it.", id=id
        )
    return card


def _refuse_cycle(facts: Facts, card: str, parent: str) -> None:
    ancestor: str | None = parent
    # Only a card with sub-cards can be its parent's ancestor, which spares most records the walk.
    has_children = facts.lowest(CHILDREN, card) is not None
    while ancestor:
        if ancestor == card:
            raise Refusal("invalid", "parent: card '{card}' would be its own ancestor. Name another parent.", card=card)
        above = facts.get(Card, ancestor) if has_children else None
        ancestor = above.parent if above else None


def record_card(world: World, command: RecordCard) -> None:
    existing(world, Room, command.room)
    card = _mirrored(world, command.card)
    at = command.at.timestamp() if command.at else None
    record = CardRecorded(
        command.room, command.title, command.state, command.assignee, command.parent, command.holder, at
    )
    if card and record in (card.present_record, card.last_record):
        return
    if command.parent and not (card and card.is_older(record)):
        _mirrored(world, command.parent)
        _refuse_cycle(world, command.card, command.parent)
    review_moved(world, card, world.record(Card, command.card, record))


SUBJECT = Subject(rules=(by_service(RecordCard, record_card, lambda command: [Card.stream(command.card)]),))
