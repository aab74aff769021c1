"""Running the board: making, assigning, working and finishing cards."""

from ledger.contract.base import WakeRef, Woken
from ledger.contract.cards import AssignCard, CancelCard, CreateCard, DismissCard, FinishCard, HeartbeatCard, StartCard
from ledger.contract.errors import Refusal
from ledger.contract.wakes import CardOccasion
from ledger.contract.windows import Epoch
from ledger.domain.model import LEDGER_AWAY_AFTER, Facts, World
from ledger.domain.rules.permissions import withdraw_pending
from ledger.domain.rules.policies import allows_sender
from ledger.domain.rules.rights import (
    editor_of,
    existing,
    is_admin,
    named_member,
    owns,
    require,
    require_edit,
    visible,
)
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.rules.timers import card_wait_ended, card_waits
from ledger.domain.rules.wakes import cancel_queued, card_in_room, queue_wake, refuse_finished
from ledger.domain.state.cards import (
    OPEN_CHILDREN,
    Card,
    CardAssigned,
    CardCreated,
    CardDismissed,
    CardFinished,
    CardHeartbeat,
    CardLapsed,
    CardLost,
    CardNotStarted,
    CardStarted,
    CardTimersRestarted,
    CardTimersStopped,
)
from ledger.domain.state.directory import Account, Member
from ledger.domain.state.permissions import PENDING_ON_CARD
from ledger.domain.state.policies import policy_of
from ledger.domain.state.wakes import UNSETTLED_OF_CARD, Wake

LAPSES_TO_FAIL = 3


def _refuse_mirrored(card: Card) -> Card:
    if card.mirrored:
        raise Refusal("card_mirrored", f"Card '{card.id}' is on the platform's own board. Change it there.")
    return card


def _creator(facts: Facts, card: Card) -> Account:
    return existing(facts, Account, card.creator or "")


def _handed_to_agent(assignee: Member | None, by: Account | None) -> str | None:
    """The assignee, if it is an agent that someone else chose."""
    return assignee.account if assignee and by and assignee.kind == "agent" and assignee.account != by.id else None


def _wake_assignee(
    world: World, card: Card, sender: Account, occasion: CardOccasion, id: str | None = None
) -> list[WakeRef]:
    if card.assignee is None or card.assignee_kind != "agent" or not allows_sender(world, card.assignee, sender):
        return []
    id = id or world.new_id(Wake)
    queue_wake(world, id, card.assignee, card.room, "card", sender, text=card.title, card=card, occasion=occasion)
    return [WakeRef(id=id, agent=card.assignee)]


def _release_parent(world: World, before: Card, after: Card) -> None:
    """Ends the parent's wait if this sub-card has stopped being another account's open work."""
    parent = world.get(Card, before.parent) if before.parent else None
    if parent and before.assignee not in (None, parent.assignee) and before.assignee != _worker(after):
        card_wait_ended(world, parent)


def _worker(card: Card) -> str | None:
    return None if card.finished else card.assignee


def reassign(
    world: World, card: Card, assignee: Member | None, by: Account | None = None, wake: str | None = None
) -> list[WakeRef]:
    agent = _handed_to_agent(assignee, by)
    start_within = policy_of(world, agent).overdue_after if agent else None
    # Found first, so that the new assignee's wake is not among them.
    wakes, permissions = world.find(UNSETTLED_OF_CARD, card.id), world.find(PENDING_ON_CARD, card.id)
    event = CardAssigned(assignee.account if assignee else None, assignee.kind if assignee else None, start_within)
    assigned = world.record(Card, card.id, event)
    woken = _wake_assignee(world, assigned, by, "assigned", wake) if agent and by else []
    cancel_queued(world, wakes, "card_reassigned")
    withdraw_pending(world, permissions, "card_reassigned")
    _release_parent(world, card, assigned)
    return woken


def _finish(world: World, card: Card, event: CardFinished, by: Account) -> None:
    ending = [card]
    for each in ending:
        ending += world.find(OPEN_CHILDREN, each.id)
    for each in ending:
        world.record(Card, each.id, event if each is card else CardFinished("cancelled", "parent_finished"))
        cancel_queued(world, world.find(UNSETTLED_OF_CARD, each.id), "card_finished")
        withdraw_pending(world, world.find(PENDING_ON_CARD, each.id), "card_finished")
    _release_parent(world, card, existing(world, Card, card.id))
    parent = world.get(Card, card.parent) if card.parent else None
    if parent and parent.state == "working" and parent.assignee != by.id and not _has_open_children(world, parent):
        _wake_assignee(world, parent, by, "children_finished")


def _has_open_children(facts: Facts, card: Card) -> bool:
    return facts.lowest(OPEN_CHILDREN, card.id) is not None


def create_card(world: World, actor: Account, command: CreateCard) -> Woken:
    editor_of(world, actor, command.room)
    if card := world.get(Card, command.id):
        made = _refuse_mirrored(card).created
        asked = (actor.id, command.room, command.title, command.parent, command.assignee)
        check_repeat(
            "card", card.id, asked == (card.creator, card.room, card.title, card.parent, made and made.assignee)
        )
        wakes = [WakeRef(id=made.wake, agent=made.assignee)] if made and made.wake and made.assignee else []
        return Woken(position=world.position, wakes=wakes)
    assignee = named_member(world, command.room, command.assignee) if command.assignee else None
    if command.parent:
        refuse_finished(_refuse_mirrored(card_in_room(world, command.parent, command.room)))
    agent = _handed_to_agent(assignee, actor)
    wake = world.new_id(Wake) if agent and allows_sender(world, agent, actor) else None
    created = CardCreated(command.room, command.title, command.parent, actor.kind, command.assignee, wake)
    card = world.record(Card, command.id, created)
    wakes = reassign(world, card, assignee, actor, wake) if assignee else []
    return Woken(position=world.position, wakes=wakes)


def assign_card(world: World, actor: Account, command: AssignCard) -> Woken:
    card = visible(world, actor, Card, command.card)
    require_edit(world, actor, card.room)
    refuse_finished(_refuse_mirrored(card))
    if command.assignee == card.assignee:
        return Woken(position=world.position, wakes=[])
    assignee = named_member(world, card.room, command.assignee) if command.assignee else None
    wakes = reassign(world, card, assignee, actor)
    return Woken(position=world.position, wakes=wakes)


def start_card(world: World, actor: Account, command: StartCard) -> Epoch:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    if card.assignee is None:
        require_edit(world, actor, card.room)
    else:
        require(card.assignee == actor.id, f"Card '{card.id}' is assigned to '{card.assignee}'. Reassign it first.")
    refuse_finished(card)
    if card.state == "queued":
        started = CardStarted(actor.id, actor.kind, command.holder, card.epoch + 1, command.lease, command.lost_after)
        card = world.record(Card, card.id, started)
    elif card.holder != command.holder:
        raise Refusal("card_held", f"Another session is working on card '{card.id}'. Wait until its lease ends.")
    return Epoch(position=world.position, epoch=card.epoch)


def _check_lease(card: Card, actor: Account, epoch: int) -> None:
    # A worker whose lease is gone is told so even if the card is now another's, since it must learn to stop.
    if card.finish and card.finish.cause != "lapsed":
        refuse_finished(card)
    if card.state != "working" or card.epoch != epoch:
        raise Refusal("stale_epoch", f"The lease on card '{card.id}' under epoch {epoch} is lost. Stop working on it.")
    require(card.assignee == actor.id, f"Only '{card.assignee}' is working on card '{card.id}'.")


def heartbeat_card(world: World, actor: Account, command: HeartbeatCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    _check_lease(card, actor, command.epoch)
    world.record(Card, card.id, CardHeartbeat())


def finish_card(world: World, actor: Account, command: FinishCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    finished = CardFinished(command.outcome, "asked", command.note)
    if (card.finish, card.finished_by, card.epoch) == (finished, actor.id, command.epoch):
        return
    _check_lease(card, actor, command.epoch)
    if command.outcome == "done" and _has_open_children(world, card):
        raise Refusal("open_children", f"Card '{card.id}' has unfinished sub-cards. Finish or cancel them first.")
    _finish(world, card, finished, actor)


def cancel_card(world: World, actor: Actor, command: CancelCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    require(
        actor is None
        or actor.id in (card.creator, card.assignee)
        or owns(world, actor, card.assignee)
        or is_admin(world, actor, card.room),
        "Only its creator, its assignee, the assignee's owner or a room admin may cancel a card.",
    )
    cancelled = CardFinished("cancelled", "asked")
    if (card.finish, card.finished_by) != (cancelled, actor and actor.id):
        refuse_finished(card)
        _finish(world, card, cancelled, actor or _in_whose_name(world, card))


def _in_whose_name(facts: Facts, card: Card) -> Account:
    """The sender of the parent's wake when no account ended a sub-card: its assignee, else its creator."""
    return existing(facts, Account, card.assignee) if card.assignee else _creator(facts, card)


def dismiss_card(world: World, actor: Account, command: DismissCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    shown = (actor.id == card.creator and not actor.is_agent) or owns(world, actor, card.assignee)
    require(shown, "Only the person who made a card, or its assignee's owner, may dismiss its stalled item.")
    if card.stall:
        world.record(Card, card.id, CardDismissed())


def card_timer_ended(world: World, card: Card) -> None:
    lease_overrun = world.now - ((card.timers_from or 0.0) + card.lease)
    if card_waits(world, card):
        world.record(Card, card.id, CardTimersStopped())
    elif card.state == "queued":
        world.record(Card, card.id, CardNotStarted())
    elif lease_overrun > LEDGER_AWAY_AFTER:
        world.record(Card, card.id, CardTimersRestarted())
    elif lease_overrun < 0:
        world.record(Card, card.id, CardLost())
    elif card.lapses + 1 >= LAPSES_TO_FAIL:
        _finish(world, card, CardFinished("failed", "lapsed"), _in_whose_name(world, card))
    else:
        _wake_assignee(world, world.record(Card, card.id, CardLapsed()), _creator(world, card), "lapsed")


SUBJECT = Subject(
    (Card,),
    (
        by_account(CreateCard, create_card, lambda command: [Card.stream(command.id)]),
        by_account(AssignCard, assign_card),
        by_account(StartCard, start_card),
        by_account(HeartbeatCard, heartbeat_card),
        by_account(FinishCard, finish_card),
        by_either(CancelCard, cancel_card),
        by_account(DismissCard, dismiss_card),
    ),
    ((Card, card_timer_ended),),
)
