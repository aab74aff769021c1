"""Whether the people whom a turn serves have had their answer."""

from collections.abc import Iterable

from ledger.contract.wakes import NoReply
from ledger.domain.model import World
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.deliveries import own_delivery
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import Subject, by_account
from ledger.domain.state.deliveries import Delivery, DeliveryNeedsNoReply
from ledger.domain.state.directory import Account
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.messages import POSTED_IN_LANE, Message
from ledger.domain.state.turn_events import Asked, TurnAnswered, TurnExcused
from ledger.domain.state.turns import OWING_A_POST, Turn
from ledger.domain.state.wakes import Wake


def _answer(world: World, turn: Turn, message: str) -> None:
    world.record(Turn, turn.id, TurnAnswered(message, existing(world, Message, message).posted.number))


_ANSWER = Action("answer_turns", OWING_A_POST, _answer)


def agent_posted(world: World, message: Message) -> None:
    lane = lane_id(message.author, message.posted.room)
    if world.lowest(OWING_A_POST, lane) is not None:
        cascade(world, [_ANSWER.on(lane, message.id, before=message.position)])


def first_post_since_claim(world: World, delivery: Delivery) -> Message | None:
    """A turn can be reported after its answer."""
    later = world.walk(POSTED_IN_LANE, lane_id(delivery.agent, delivery.room), (delivery.position, ""), 1)
    return next((message for _, message in later), None)


def questions_in(world: World, delivery: Delivery) -> tuple[Asked, ...]:
    wakes = [] if delivery.no_reply else world.get_all(Wake, delivery.claim.wakes)
    by_message = {wake.made.message: wake for wake in wakes if wake.made.message and wake.made.sender_kind == "person"}
    standing = (message.id for message in world.get_all(Message, by_message) if message.has_text)
    return tuple(Asked(by_message[id].position, delivery.id, by_message[id].made.sender, id) for id in standing)


def chose_silence(world: World, turn: Turn, questions: Iterable[Asked]) -> Turn:
    return world.record(Turn, turn.id, TurnExcused(tuple(each.wake for each in questions), "no_reply"))


def message_retracted(world: World, wake: Wake) -> None:
    delivery = world.get(Delivery, wake.delivery) if wake.delivery else None
    turn = world.get(Turn, delivery.turn_id) if delivery and delivery.turn_id else None
    if turn and any(each.wake == wake.position for each in turn.awaited):
        world.record(Turn, turn.id, TurnExcused((wake.position,), "message_retracted"))


def no_reply(world: World, actor: Account, command: NoReply) -> None:
    delivery = own_delivery(world, actor, command.delivery)
    if not delivery.no_reply:
        world.record(Delivery, delivery.id, DeliveryNeedsNoReply())
        if delivery.turn_id and (turn := existing(world, Turn, delivery.turn_id)).owes_post:
            chose_silence(world, turn, (each for each in turn.awaited if each.delivery == delivery.id))


SUBJECT = Subject(rules=(by_account(NoReply, no_reply),))
