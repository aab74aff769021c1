"""Posting, retracting and reading messages."""

from ledger.contract.base import WakeRef, Woken
from ledger.contract.errors import not_found
from ledger.contract.messages import MarkRead, MuteRoom, PostMessage, RetractMessage
from ledger.domain.model import World
from ledger.domain.rules import answers
from ledger.domain.rules.addressing import Addressees, addressees
from ledger.domain.rules.rights import editor_of, existing, is_admin, member_of, require, visible_message
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.rules.wakes import cancel_if_queued, queue_wake
from ledger.domain.state.directory import Account, Member, MemberMuted, MemberRead, Room, member_id
from ledger.domain.state.messages import Message, MessagePosted, MessageRetracted, messages_so_far
from ledger.domain.state.turn_events import TurnAnswered
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake


def post_message(world: World, actor: Account, command: PostMessage) -> Woken:
    room = existing(world, Room, command.room)
    if not command.silent:
        editor_of(world, actor, room.id)
    sent_at = command.at.timestamp() if command.at else None
    if message := world.get(Message, command.id):
        posted = message.posted
        asked = (actor.id, room.id, command.mentions, command.silent, sent_at)
        same = asked == (message.author, posted.room, posted.mentions, posted.silent, posted.sent_at)
        check_repeat("message", command.id, same and (message.retracted or posted.text == command.text))
    else:
        posted = _post(world, actor, room, command, sent_at)
    return Woken(position=world.position, wakes=[WakeRef(id=id, agent=agent) for agent, id in posted.wakes.items()])


def _post(world: World, author: Account, room: Room, command: PostMessage, sent_at: float | None) -> MessagePosted:
    mentioned = _mentioned_members(world, author, command) if command.mentions else []
    woken, passed_over = Addressees({}, {}) if command.silent else addressees(world, room, author, mentioned)
    posted = MessagePosted(
        room=room.id,
        number=messages_so_far(world, room.id) + 1,
        text=command.text,
        mentions=command.mentions,
        mentioned=tuple([member.account for member in mentioned]),
        wakes={agent: world.new_id(Wake) for agent in woken},
        passed_over=passed_over,
        silent=command.silent,
        sent_at=sent_at,
    )
    message = world.record(Message, command.id, posted)
    for agent, reason in woken.items():
        queue_wake(world, posted.wakes[agent], agent, room.id, reason, author, message=message)
    if author.is_agent and not command.silent:
        answers.agent_posted(world, message)
    return posted


def post_for(world: World, turn: Turn, text: str) -> None:
    """Posts an agent's own words, whoever acts. They mention nobody, and so wake nobody."""
    posted = MessagePosted(turn.room, messages_so_far(world, turn.room) + 1, text, author=turn.agent)
    message = world.record(Message, world.new_id(Message), posted)
    world.record(Turn, turn.id, TurnAnswered(message.id, posted.number))
    answers.agent_posted(world, message)


def _mentioned_members(world: World, author: Account, command: PostMessage) -> list[Member]:
    ids = [member_id(command.room, account) for account in dict.fromkeys(command.mentions) if account != author.id]
    return [member for member in world.get_all(Member, ids) if member.present]


def retract_message(world: World, actor: Actor, command: RetractMessage) -> None:
    message = visible_message(world, actor, command.message)
    allowed = actor is None or actor.id == message.author or is_admin(world, actor, message.posted.room)
    require(allowed, "Only its author or a room admin may retract a message.")
    if not message.retracted:
        world.record(Message, message.id, MessageRetracted())
        for wake in world.get_all(Wake, message.posted.wakes.values()):
            cancel_if_queued(world, wake, "message_retracted")
            answers.message_retracted(world, wake)


def mark_read(world: World, actor: Account, command: MarkRead) -> None:
    member = member_of(world, actor, command.room)
    if command.message is None:
        read = messages_so_far(world, command.room)
    elif (message := world.get(Message, command.message)) and message.posted.room == command.room:
        read = message.posted.number
    else:
        raise not_found("message", command.message)
    if read > member.read:
        world.record(Member, member.id, MemberRead(read))


def mute_room(world: World, actor: Account, command: MuteRoom) -> None:
    member = member_of(world, actor, command.room)
    if member.muted != command.muted:
        world.record(Member, member.id, MemberMuted(command.muted))


SUBJECT = Subject(
    (Message,),
    (
        by_account(PostMessage, post_message, lambda command: [Message.stream(command.id)]),
        by_either(RetractMessage, retract_message, lambda command: [Message.stream(command.message)]),
        by_account(MarkRead, mark_read),
        by_account(MuteRoom, mute_room),
    ),
)
