"""Posting, editing, retracting and reading messages."""

from collections.abc import Sequence

from ledger.contract.base import WakeRef, Woken
from ledger.contract.errors import Refusal, not_found
from ledger.contract.messages import EditMessage, MarkRead, MarkUnread, MuteRoom, PostMessage, RetractMessage
from ledger.domain.model import World
from ledger.domain.rules import answers, quotas
from ledger.domain.rules.addressing import Addressees, addressees
from ledger.domain.rules.rights import (
    check_new_id,
    editor_of,
    existing,
    is_admin,
    member_of,
    open_room,
    owns,
    require,
    visible_message,
    visible_turn,
)
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.rules.sessions import turn_to
from ledger.domain.rules.wakes import cancel_if_queued, queue_wake
from ledger.domain.state.directory import Account, Member, MemberMarkedUnread, MemberMuted, MemberRead, Room, member_id
from ledger.domain.state.messages import Message, MessageEdited, MessagePosted, MessageRetracted, messages_so_far
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turn_events import TurnAnswered
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from ledger.phrase import Phrase


def _check_mirror(world: World, room: Room) -> None:
    if room.terms.mirrored and not world.by_service:
        detail = Phrase("Room '{room}' mirrors a chat platform. Post, edit and delete there.", room=room.id)
        raise Refusal("forbidden", detail).with_facts(reply_with=room.terms.reply_with)


def _woken(world: World, wakes: dict[str, str]) -> Woken:
    return Woken(position=world.position, wakes=[WakeRef(id=id, agent=agent) for agent, id in wakes.items()])


def post_message(world: World, actor: Account, command: PostMessage) -> Woken:
    room = existing(world, Room, command.room)
    if not command.silent:
        editor_of(world, actor, room.id)
    _check_mirror(world, room)
    sent_at = command.at.timestamp() if command.at else None
    if message := world.get(Message, command.id):
        posted = message.original
        asked = (actor.id, room.id, command.mentions, command.silent, sent_at, command.thread, command.everyone)
        known = (
            message.author,
            posted.room,
            posted.mentions,
            posted.silent,
            posted.sent_at,
            posted.thread,
            posted.everyone,
        )
        check_repeat("message", command.id, asked == known and (not message.has_text or posted.text == command.text))
    else:
        check_new_id(world, command.id)
        if room.terms.archived and not command.silent:
            open_room(world, room.id)
        if command.turn:
            _reply_to(world, actor, visible_turn(world, actor, command.turn))
        posted = _post(world, actor, room, command, sent_at)
    return _woken(world, posted.wakes)


def _reply_to(world: World, actor: Account, turn: Turn) -> None:
    require(owns(world, actor, turn.agent), "Only the agent's owner chooses its session. Leave out turn.")
    if turn.start.session:
        turn_to(world, turn.agent, turn.start.session)


def _post(world: World, author: Account, room: Room, command: PostMessage, sent_at: float | None) -> MessagePosted:
    mentioned = _mentioned_members(world, author, room.id, command.mentions) if command.mentions else []
    woken, passed_over = (
        Addressees({}, {}) if command.silent else addressees(world, room, author, mentioned, plain=not command.everyone)
    )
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
        thread=command.thread,
        everyone=command.everyone,
        by_agent=author.is_agent,
    )
    message = world.record(Message, command.id, posted)
    if room.erased:
        world.record(Room, room.id, room.terms)  # so that erasing it again is no repeat
    for agent, reason in woken.items():
        queue_wake(world, posted.wakes[agent], agent, room.id, reason, author, message=message)
    if author.is_agent and not command.silent:
        answers.agent_posted(world, message)
    return posted


def post_for(world: World, turn: Turn, text: str) -> None:
    """Posts an agent's own words, whoever acts. They mention nobody, and so wake nobody."""
    thread = existing(world, Message, turn.awaited[-1].message).posted.thread if turn.awaited else None
    number = messages_so_far(world, turn.room) + 1
    posted = MessagePosted(turn.room, number, text, author=turn.agent, thread=thread, by_agent=True)
    message = world.record(Message, world.new_id(Message), posted)
    world.record(Turn, turn.id, TurnAnswered(message.id, posted.number))
    answers.agent_posted(world, message)


def _mentioned_members(world: World, author: Account, room: str, mentions: Sequence[str]) -> list[Member]:
    ids = [member_id(room, account) for account in dict.fromkeys(mentions) if account != author.id]
    return [member for member in world.get_all(Member, ids) if member.present]


def _wake_for(world: World, message: Message, agent: str) -> Wake | None:
    """The latest that it made for an agent, or for its stand-in."""
    posted = message.posted
    stood_in = agent not in posted.wakes and posted.passed_over.get(agent) == "stood_in"
    id = posted.wakes.get((policy_of(world, agent).stand_in or "") if stood_in else agent)
    return world.get(Wake, id) if id else None


def _is_news_to(world: World, message: Message, agent: str) -> bool:
    """A mention that comes back counts again only if its wake went with it."""
    wake = _wake_for(world, message, agent)
    if agent in message.posted.mentioned or (wake and wake.state == "queued"):
        return False
    was_mentioned = any(agent in edit.before.mentioned for edit in message.edits)
    return not was_mentioned or (wake is not None and wake.cancel_cause == "mention_removed")


def edit_message(world: World, actor: Account, command: EditMessage) -> Woken:
    message = visible_message(world, actor, command.message)
    posted, room = message.posted, existing(world, Room, message.room)
    require(actor.id == message.author, "Only its author may edit a message.")
    editor_of(world, actor, room.id)
    _check_mirror(world, room)
    if message.retracted:
        raise Refusal("message_retracted", "Message '{message}' was retracted. Post a new one.", message=message.id)
    mentions = posted.mentions if command.mentions is None else command.mentions
    if (command.text, mentions) == (posted.text, posted.mentions):
        return _woken(world, message.edits[-1].event.wakes if message.edits else {})
    open_room(world, room.id)
    quotas.EDITS.check(len(message.edits))
    quotas.EDITED_TEXT.check(sum(len(edit.before.text) + 20 * len(edit.before.mentions) for edit in message.edits))
    members = _mentioned_members(world, actor, room.id, mentions)
    newly = [each for each in members if each.kind == "agent" and each.account not in posted.mentions]
    newly = [each for each in newly if _is_news_to(world, message, each.account)]
    woken, passed_over = addressees(world, room, actor, newly, plain=False)
    kept = {wake.id for agent in mentions if (wake := _wake_for(world, message, agent))}
    dropped = [
        wake
        for wake in world.get_all(Wake, posted.wakes.values())
        if wake.made.reason == "mention" and not (wake.id in kept or wake.agent in mentions or wake.settled)
    ]
    mentioned = tuple(member.account for member in members)
    wakes = {agent: world.new_id(Wake) for agent in woken}
    edited = MessageEdited(command.text, mentions, mentioned, wakes, passed_over, tuple(wake.id for wake in dropped))
    message = world.record(Message, message.id, edited)
    for wake in dropped:
        cancel_if_queued(world, wake, "mention_removed")
    for agent, reason in woken.items():
        queue_wake(world, wakes[agent], agent, room.id, reason, actor, message=message)
    return _woken(world, wakes)


def retract_message(world: World, actor: Actor, command: RetractMessage) -> None:
    message = visible_message(world, actor, command.message)
    allowed = actor is None or actor.id == message.author or is_admin(world, actor, message.room)
    require(allowed, "Only its author or a room admin may retract a message.")
    _check_mirror(world, existing(world, Room, message.room))
    if not message.retracted:
        world.record(Message, message.id, MessageRetracted())
        for wake in world.get_all(Wake, message.wakes):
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
    if read > member.read or member.marked_unread:
        world.record(Member, member.id, MemberRead(max(read, member.read)))


def mark_unread(world: World, actor: Account, command: MarkUnread) -> None:
    if not (member := member_of(world, actor, command.room)).marked_unread:
        world.record(Member, member.id, MemberMarkedUnread())


def mute_room(world: World, actor: Account, command: MuteRoom) -> None:
    member = member_of(world, actor, command.room)
    if member.muted != command.muted:
        world.record(Member, member.id, MemberMuted(command.muted))


SUBJECT = Subject(
    (Message,),
    (
        by_account(PostMessage, post_message, lambda command: [Message.stream(command.id)]),
        by_either(RetractMessage, retract_message, lambda command: [Message.stream(command.message)]),
        by_account(EditMessage, edit_message, lambda command: [Message.stream(command.message)]),
        by_account(MarkRead, mark_read),
        by_account(MarkUnread, mark_unread),
        by_account(MuteRoom, mute_room),
    ),
)
