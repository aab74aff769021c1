"""How a turn ends: its host says so, its session goes on without it, or its window is gone."""

from ledger.contract.errors import Refusal
from ledger.contract.turns import PostReply
from ledger.contract.wakes import FinishTurn
from ledger.domain.model import Facts, World
from ledger.domain.rules import answers, availability, deliveries
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.messages import post_for
from ledger.domain.rules.permissions import WITHDRAW_IN_TURN
from ledger.domain.rules.rights import existing, is_private, membership, own_turn, owns, require, visible_turn
from ledger.domain.rules.rule import Subject, by_account
from ledger.domain.state.cascades import Loop
from ledger.domain.state.deliveries import Delivery, DeliveryNeedsNoReply, TurnFinished
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.messages import Message
from ledger.domain.state.turn_events import TurnEnded, TurnInterrupted, TurnSessionEnded
from ledger.domain.state.turns import LATEST_IN_SESSION, TURNS_AT_WINDOW, Turn
from ledger.domain.state.usage import session_id


def _its_requests(world: World, turn: Turn) -> list[Loop]:
    return [WITHDRAW_IN_TURN.on(turn.id, "turn_ended", before=world.position)]


def interrupt(world: World, turn: Turn) -> list[Loop]:
    world.record(Turn, turn.id, TurnInterrupted())
    for delivery in world.get_all(Delivery, turn.deliveries):
        deliveries.interrupt_delivery(world, delivery)
    return _its_requests(world, turn)


def _window_ended(world: World, turn: Turn, window_state: str) -> list[Loop]:
    """A typed turn that is done is still news while its laptop sleeps."""
    left = interrupt(world, turn) if turn.active else []
    if turn.start.session and turn.is_latest and (window_state == "closed" or not turn.typed):
        world.record(Turn, turn.id, TurnSessionEnded())
    return left


END_TURNS_AT_WINDOW = Action("end_turns_at_window", TURNS_AT_WINDOW, _window_ended)


def latest_of_session(world: World, agent: str, session: str) -> Turn | None:
    """Ends it if it still runs. That proves nothing about its deliveries, which keep their own deadlines."""
    turn = next(iter(world.find(LATEST_IN_SESSION, session_id(agent, session), 1)), None)
    if turn and turn.active:
        turn = world.record(Turn, turn.id, TurnEnded("stopped", overtaken=True))
        for delivery in world.get_all(Delivery, turn.deliveries):
            deliveries.watch_again(world, delivery)
        cascade(world, _its_requests(world, turn))
    return turn


def postable_reply(facts: Facts, turn: Turn) -> str | None:
    member = membership(facts, turn.room, turn.agent)
    reply = turn.end.reply if turn.end and turn.state == "done" and turn.owes_post else None
    room = existing(facts, Room, turn.room).terms
    may_post = member and member.role != "view" and not (room.archived or room.mirrored)
    return reply if reply and reply.strip() and may_post else None


def _post_if_asked(world: World, turn: Turn) -> None:
    """What a person began at the terminal may be about anything, so its text goes only to a private room."""
    modes = {each.claim.post_reply for each in world.get_all(Delivery, turn.deliveries) if not each.no_reply}
    reply = postable_reply(world, turn) if modes - {"never"} else None
    if reply and (("always" in modes and turn.start.delivery) or is_private(world, turn.agent, turn.room)):
        post_for(world, turn, reply)


def _end(world: World, turn: Turn, command: FinishTurn) -> None:
    ended = TurnEnded(command.outcome, command.detail, command.reply, command.cause, command.watched)
    turn = world.record(Turn, turn.id, ended)
    if command.no_reply:
        turn = answers.chose_silence(world, turn, turn.awaited)
    for delivery in world.get_all(Delivery, turn.deliveries):
        if command.no_reply and not delivery.no_reply:
            world.record(Delivery, delivery.id, DeliveryNeedsNoReply())
        _finish_delivery(world, delivery, command)
    if command.outcome == "done":
        _post_if_asked(world, turn)
    else:
        cascade(world, _its_requests(world, turn))


def _finish_delivery(world: World, delivery: Delivery, command: FinishTurn) -> None:
    finish = TurnFinished(command.outcome, command.detail, command.cause)
    deliveries.finish_delivery(world, delivery, finish, nothing_done=command.nothing_done)


def finish_turn(world: World, actor: Account, command: FinishTurn) -> None:
    delivery = deliveries.own_delivery(world, actor, command.delivery) if command.delivery else None
    if delivery and deliveries.is_repeat(delivery, delivery.turn, command.outcome):
        return
    if delivery and delivery.turn_id is None:
        _finish_delivery(world, delivery, command)
        room = delivery.room
    else:
        turn = own_turn(world, actor, command.turn or (delivery and delivery.turn_id) or "")
        if turn.end and not turn.end.overtaken:
            if turn.state == command.outcome:
                return
            raise Refusal(
                "already_reported", "Turn '{turn}' ended as {state}, and that stands.", turn=turn.id, state=turn.state
            )
        _end(world, turn, command)
        room = turn.room
    if command.cause:
        retry_at = command.retry_at.timestamp() if command.retry_at else None
        availability.make_unavailable(world, actor.id, room, command.cause, command.detail or "", retry_at)
    elif command.outcome == "done":
        availability.make_available(world, actor.id)


def post_reply(world: World, actor: Account, command: PostReply) -> None:
    turn = visible_turn(world, actor, command.turn)
    require(owns(world, actor, turn.agent), "Only the agent's owner may post its last text.")
    if turn.answer and existing(world, Message, turn.answer).posted.author and not turn.owes_post:
        return
    if (reply := postable_reply(world, turn)) is None:
        raise Refusal(
            "nothing_to_post", "Turn '{turn}' has answered, left no text, or may not post in its room.", turn=turn.id
        )
    post_for(world, turn, reply)


def _its_subject(command: FinishTurn) -> list[str]:
    return [Turn.stream(command.turn)] if command.turn else [Delivery.stream(command.delivery or "")]


SUBJECT = Subject(
    rules=(
        by_account(FinishTurn, finish_turn, _its_subject),
        by_account(PostReply, post_reply),
    )
)
