"""Mirroring a board that the platform runs itself."""

from ledger.contract.base import WakeRef, Woken
from ledger.contract.cards import RecordCard, Stall
from ledger.contract.errors import Refusal
from ledger.domain.model import Facts, World
from ledger.domain.rules.budgets import review_moved
from ledger.domain.rules.cards import drop_work, wake_assignee
from ledger.domain.rules.cascades import cascade
from ledger.domain.rules.rights import existing, open_room
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.wakes import ended_cause
from ledger.domain.state.card_events import CardRecorded, CardWorkEnded
from ledger.domain.state.cards import CHILDREN, Card
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.wakes import UNSETTLED_OF_CARD

_WAKES_LOOKED_AT = 50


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


def _record_of(facts: Facts, command: RecordCard) -> CardRecorded:
    assignee = facts.get(Account, command.assignee) if command.assignee else None
    is_open = command.state in ("queued", "working")
    stall: Stall | None = "failed" if command.state == "failed" else "reported" if command.stalled and is_open else None
    at = command.at.timestamp() if command.at else None
    return CardRecorded(
        command.room, command.title, command.state, command.assignee, command.parent, command.holder, at,
        assignee.kind if assignee else None, command.by, stall, command.stalled,
    )  # fmt: skip


def _ended_work(world: World, before: Card, card: Card) -> Card:
    if not before.finished and (card.finished or before.assignee not in (None, card.assignee)):
        card = world.record(Card, card.id, CardWorkEnded())
        cascade(world, drop_work(world, card.id, "card_finished" if card.finished else "card_reassigned"))
    return card


def _wake(world: World, card: Card, by: Account | None) -> None:
    agent = world.get(Account, card.assignee) if card.assignee_kind == "agent" and card.assignee else None
    if agent and agent != by:
        open_room(world, card.room)
        wake_assignee(world, card, by or existing(world, Account, agent.owner or ""), "assigned")


def record_card(world: World, command: RecordCard) -> Woken:
    existing(world, Room, command.room)
    by = existing(world, Account, command.by) if command.by else None
    before, record = _mirrored(world, command.card), _record_of(world, command)
    if not (before and record in (before.present_record, before.last_record)):
        if command.parent and not (before and before.is_older(record)):
            _mirrored(world, command.parent)
            _refuse_cycle(world, command.card, command.parent)
        card = world.record(Card, command.card, record)
        review_moved(world, before, card)
        card = _ended_work(world, before, card) if before else card
        is_new_work = before is None or before.finished or before.assignee != card.assignee
        if command.wake and is_new_work and not card.finished:
            _wake(world, card, by)
    waiting = world.find(UNSETTLED_OF_CARD, command.card, _WAKES_LOOKED_AT) if command.wake else ()
    ours = (wake for wake in waiting if wake.made.reason == "card" and not ended_cause(world, wake))
    return Woken(position=world.position, wakes=[WakeRef(id=wake.id, agent=wake.agent) for wake in ours])


SUBJECT = Subject(rules=(by_service(RecordCard, record_card, lambda command: [Card.stream(command.card)]),))
