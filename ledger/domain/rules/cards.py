"""Running the board: making, assigning, working and finishing cards."""

from itertools import islice

from ledger.contract.base import WakeRef, Woken
from ledger.contract.cards import AssignCard, CancelCard, CreateCard, DismissCard, FinishCard, HeartbeatCard, StartCard
from ledger.contract.errors import Refusal
from ledger.contract.wakes import CardOccasion
from ledger.contract.windows import Epoch
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules import quotas
from ledger.domain.rules.budgets import with_ancestors
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.permissions import WITHDRAW_ON_CARD
from ledger.domain.rules.rights import (
    allows_sender,
    check_new_id,
    editor_of,
    existing,
    membership,
    named_member,
    open_room,
    require,
    require_edit,
    visible,
    who_cancels_card,
    who_dismisses_card,
    who_minds_budget,
)
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.rules.timers import card_wait_ended, card_waits, ledger_was_away
from ledger.domain.rules.wakes import CANCEL_FOR_CARD, card_in_room, lane_is_full, queue_wake, refuse_finished
from ledger.domain.state.card_events import (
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
    UnpricedDismissed,
)
from ledger.domain.state.cards import IN_TREE, OPEN_CARDS_IN_LANE, OPEN_CARDS_MADE_BY, OPEN_CHILDREN, Card
from ledger.domain.state.cascades import Loop
from ledger.domain.state.directory import Account, Member, Room
from ledger.domain.state.policies import policy_of
from ledger.domain.state.wakes import Wake

LAPSES_TO_FAIL = 3


def _refuse_mirrored(card: Card) -> Card:
    if card.mirrored:
        raise Refusal("card_mirrored", "Card '{card}' is on the platform's own board. Change it there.", card=card.id)
    return card


def _creator(facts: Facts, card: Card) -> Account:
    return existing(facts, Account, card.creator or "")


def _handed_to_agent(assignee: Member | None, by: Account | None) -> str | None:
    """The assignee, if it is an agent that someone else chose."""
    return assignee.account if assignee and by and assignee.kind == "agent" and assignee.account != by.id else None


def _may_wake(world: World, agent: str, room: str, sender: Account) -> bool:
    if existing(world, Room, room).terms.archived or not membership(world, room, agent):
        return False
    return allows_sender(world, agent, sender) and not lane_is_full(world, agent, room, sender)


def wake_assignee(
    world: World, card: Card, sender: Account, occasion: CardOccasion, id: str | None = None
) -> list[WakeRef]:
    if card.assignee is None or card.assignee_kind != "agent" or not _may_wake(world, card.assignee, card.room, sender):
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


def drop_work(world: World, card: str, cause: str) -> list[Loop]:
    """Ends the requests and queued wakes that a card has so far."""
    return [action.on(card, cause, before=world.position + 1) for action in (WITHDRAW_ON_CARD, CANCEL_FOR_CARD)]


def _reassign(
    world: World, card: Card, assignee: Member | None, by: Account | None = None, wake: str | None = None
) -> tuple[list[WakeRef], list[Loop]]:
    agent = _handed_to_agent(assignee, by)
    start_within = policy_of(world, agent).overdue_after if agent else None
    old_work = drop_work(world, card.id, "card_reassigned")
    event = CardAssigned(assignee.account if assignee else None, assignee.kind if assignee else None, start_within)
    assigned = world.record(Card, card.id, event)
    woken = wake_assignee(world, assigned, by, "assigned", wake) if agent and by else []
    _release_parent(world, card, assigned)
    return woken, old_work


def _unassign(world: World, card: Card, agent: str) -> list[Loop]:
    # It may have come back while a long cascade ran.
    return [] if membership(world, card.room, agent) else _reassign(world, card, None)[1]


def _end(world: World, card: Card, event: CardFinished) -> list[Loop]:
    world.record(Card, card.id, event)
    return [*drop_work(world, card.id, "card_finished"), _CANCEL_CHILDREN.on(card.id)]


def _cancel_child(world: World, card: Card, _: str) -> list[Loop]:
    return _end(world, card, CardFinished("cancelled", "parent_finished"))


UNASSIGN_IN_LANE = Action("unassign_in_lane", OPEN_CARDS_IN_LANE, _unassign)
_CANCEL_CHILDREN: Action[Card] = Action("cancel_children", OPEN_CHILDREN, _cancel_child)


def _finish(world: World, card: Card, event: CardFinished, by: Account) -> None:
    cascade(world, _end(world, card, event))
    _release_parent(world, card, existing(world, Card, card.id))
    parent = world.get(Card, card.parent) if card.parent else None
    # An agent that ended the sub-card itself knows, but not one whose lease ran out.
    if parent is None or parent.finished or (parent.assignee == by.id and event.cause != "lapsed"):
        return
    if event.state == "failed":
        wake_assignee(world, parent, by, "child_failed")
    elif not _has_open_children(world, parent):
        wake_assignee(world, parent, by, "children_finished")


def _has_open_children(facts: Facts, card: Card) -> bool:
    return facts.lowest(OPEN_CHILDREN, card.id) is not None


def _top_above(world: World, parent: str) -> str:
    """The top card of the tree that a new sub-card would join, if that tree has room for it."""
    above = list(islice(with_ancestors(world, parent), quotas.CARD_DEPTH.limit))
    quotas.CARD_DEPTH.check(len(above))
    quotas.CARDS_IN_TREE.check(world.size(IN_TREE, above[-1].id))
    return above[-1].id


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
    check_new_id(world, command.id)
    open_room(world, command.room)
    assignee = named_member(world, command.room, command.assignee) if command.assignee else None
    if command.parent:
        refuse_finished(_refuse_mirrored(card_in_room(world, command.parent, command.room)))
    top = _top_above(world, command.parent) if command.parent else None
    quotas.OPEN_CARDS.check(world.size(OPEN_CARDS_MADE_BY, actor.id))
    agent = _handed_to_agent(assignee, actor)
    wake = world.new_id(Wake) if agent and _may_wake(world, agent, command.room, actor) else None
    created = CardCreated(command.room, command.title, command.parent, actor.kind, command.assignee, wake, top)
    card = world.record(Card, command.id, created)
    wakes = _reassign(world, card, assignee, actor, wake)[0] if assignee else []
    return Woken(position=world.position, wakes=wakes)


def assign_card(world: World, actor: Account, command: AssignCard) -> Woken:
    card = visible(world, actor, Card, command.card)
    require_edit(world, actor, card.room)
    refuse_finished(_refuse_mirrored(card))
    if command.assignee == card.assignee:
        return Woken(position=world.position, wakes=[])
    if command.assignee:
        open_room(world, card.room)
    assignee = named_member(world, card.room, command.assignee) if command.assignee else None
    wakes, old_work = _reassign(world, card, assignee, actor)
    cascade(world, old_work)
    return Woken(position=world.position, wakes=wakes)


def start_card(world: World, actor: Account, command: StartCard) -> Epoch:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    if card.assignee is None:
        require_edit(world, actor, card.room)
    else:
        require(
            card.assignee == actor.id,
            "Card '{card}' is assigned to '{assignee}'. Reassign it first.",
            card=card.id,
            assignee=card.assignee,
        )
    refuse_finished(card)
    if card.state == "queued":
        open_room(world, card.room)
        started = CardStarted(actor.id, actor.kind, command.holder, card.epoch + 1, command.lease, command.lost_after)
        card = world.record(Card, card.id, started)
    elif card.holder != command.holder:
        raise Refusal(
            "card_held", "Another session is working on card '{card}'. Wait until its lease ends.", card=card.id
        )
    return Epoch(position=world.position, epoch=card.epoch)


def _check_lease(card: Card, actor: Account, epoch: int) -> None:
    # A worker whose lease is gone is told so even if the card is now another's, since it must learn to stop.
    if card.finish and card.finish.cause != "lapsed":
        refuse_finished(card)
    if card.state != "working" or card.epoch != epoch:
        raise Refusal(
            "stale_epoch",
            "The lease on card '{card}' under epoch {epoch} is lost. Stop working on it.",
            card=card.id,
            epoch=epoch,
        )
    require(
        card.assignee == actor.id,
        "Only '{assignee}' is working on card '{card}'.",
        assignee=card.assignee,
        card=card.id,
    )


def heartbeat_card(world: World, actor: Account, command: HeartbeatCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    _check_lease(card, actor, command.epoch)
    if card.lost:
        world.record(Card, card.id, CardHeartbeat())
    elif card.timer is not None:
        world.postpone(card, world.now + card.timer)


def finish_card(world: World, actor: Account, command: FinishCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    finished = CardFinished(command.outcome, "asked", command.note)
    if (card.finish, card.finished_by, card.epoch) == (finished, actor.id, command.epoch):
        return
    _check_lease(card, actor, command.epoch)
    if command.outcome == "done" and _has_open_children(world, card):
        raise Refusal(
            "open_children", "Card '{card}' has unfinished sub-cards. Finish or cancel them first.", card=card.id
        )
    _finish(world, card, finished, actor)


def cancel_card(world: World, actor: Actor, command: CancelCard) -> None:
    card = _refuse_mirrored(visible(world, actor, Card, command.card))
    require(
        who_cancels_card(card).allows(world, actor),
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
    card = visible(world, actor, Card, command.card)
    if card.handed and actor.id == card.assignee:
        world.record(Card, card.id, CardDismissed())
        return
    shown = who_dismisses_card(card).allows(world, actor) or (
        card.budget.unpriced_by and who_minds_budget(card).allows(world, actor)
    )
    require(shown, "Only a person who is shown a card's item may dismiss it.")
    if card.stall or card.stalled == "unpriced":
        world.record(Card, card.id, CardDismissed() if card.stall else UnpricedDismissed())


def card_timer_ended(world: World, card: Card, due: Instant) -> None:
    if card_waits(world, card):
        world.record(Card, card.id, CardTimersStopped())
    elif ledger_was_away(world, due):
        world.record(Card, card.id, CardTimersRestarted())
    elif card.state == "queued":
        world.record(Card, card.id, CardNotStarted())
    elif not card.lost and card.lost_after < card.lease:
        world.record(Card, card.id, CardLost(heartbeat_at=due - card.lost_after))
    elif card.lapses + 1 >= LAPSES_TO_FAIL:
        _finish(world, card, CardFinished("failed", "lapsed"), _in_whose_name(world, card))
    else:
        wake_assignee(world, world.record(Card, card.id, CardLapsed()), _creator(world, card), "lapsed")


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
