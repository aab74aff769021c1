"""The public form of each aggregate. Commands' results and reads both come from here."""

from collections.abc import Sequence
from itertools import zip_longest

from ledger.contract.cards import CardView
from ledger.contract.messages import MessageView
from ledger.contract.permissions import PermissionView
from ledger.contract.scopes import session_scope
from ledger.contract.turns import TurnView
from ledger.contract.values import as_time
from ledger.contract.wakes import DeliveryView, WakeView
from ledger.domain.model import Facts
from ledger.domain.rules.rights import is_private, sees_texts_of, sees_work
from ledger.domain.rules.rule import Actor
from ledger.domain.state.cards import CHILDREN, Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.messages import Message
from ledger.domain.state.permissions import Permission
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake


def message_view(message: Message) -> MessageView:
    posted = message.posted
    return MessageView(
        id=message.id,
        room=posted.room,
        author=message.author,
        text=posted.text,
        mentions=list(posted.mentioned),
        at=as_time(message.at),
        silent=posted.silent,
        retracted=message.retracted,
        thread=posted.thread,
        everyone=posted.everyone,
        edited_at=as_time(message.edits[-1].at) if message.edits else None,
        erased=message.erased,
    )


def _text_of(wake: Wake, message: Message | None, handed_over: int | None = None) -> str:
    if message is None:
        return wake.made.text
    return message.text_at(handed_over or wake.claimed) if handed_over or wake.delivery else message.posted.text


def wake_text(facts: Facts, wake: Wake) -> str:
    return _text_of(wake, facts.get(Message, wake.made.message) if wake.made.message else None)


def wake_views(facts: Facts, wakes: Sequence[Wake], handed_over: Sequence[int | None] = ()) -> list[WakeView]:
    """`handed_over` gives, for each, the position at which to read its message."""
    named = {id for wake in wakes for id in (wake.made.sender, wake.agent)}
    accounts = {each.id: each for each in facts.get_all(Account, named)}
    found = facts.get_all(Message, {wake.made.message for wake in wakes if wake.made.message})
    messages: dict[str | None, Message] = {message.id: message for message in found}
    return [
        WakeView(
            id=wake.id,
            agent=wake.agent,
            room=wake.room,
            reason=wake.made.reason,
            sender=wake.made.sender,
            sender_name=accounts[wake.made.sender].display_name,
            from_owner=wake.was_written_by(accounts[wake.agent].owner),
            sender_kind=wake.made.sender_kind,
            text=_text_of(wake, message := messages.get(wake.made.message), position),
            message=wake.made.message,
            thread=message and message.posted.thread,
            card=wake.made.card,
            occasion=wake.made.occasion,
            state=wake.state,
            delivery=wake.delivery,
            overdue=wake.overdue,
            at=as_time(wake.at),
        )
        for wake, position in zip_longest(wakes, handed_over)
    ]


def _posts_reply(facts: Facts, delivery: Delivery) -> bool:
    mode = delivery.claim.post_reply
    return mode == "always" or (mode == "if_private" and is_private(facts, delivery.agent, delivery.room))


def delivery_views(facts: Facts, deliveries: Sequence[Delivery]) -> list[DeliveryView]:
    held = facts.get_all(Wake, {id for delivery in deliveries for id in delivery.claim.wakes})
    wakes = {wake.id: wake for wake in held}
    in_order = [wakes[id] for delivery in deliveries for id in delivery.claim.wakes]
    views = iter(wake_views(facts, in_order, [each.position for each in deliveries for _ in each.claim.wakes]))
    rooms = {room.id: room for room in facts.get_all(Room, {each.room for each in deliveries})}
    return [
        DeliveryView(
            id=delivery.id,
            agent=delivery.agent,
            room=delivery.room,
            room_name=(room := rooms[delivery.room]).display_name,
            window=delivery.claim.window,
            epoch=delivery.claim.epoch,
            state=delivery.state,
            reason=delivery.reason,
            report=delivery.report.outcome if delivery.report else None,
            turn=delivery.turn,
            turn_id=delivery.turn_id,
            posts_reply=not room.terms.mirrored and _posts_reply(facts, delivery),
            mirrored=room.terms.mirrored,
            reply_with=room.terms.reply_with,
            route=delivery.report.route if delivery.report else None,
            host_session=delivery.report.host_session if delivery.report else None,
            at=as_time(delivery.at),
            wakes=[next(views) for _ in delivery.claim.wakes],
        )
        for delivery in deliveries
    ]


def turn_view(facts: Facts, reader: Actor, turn: Turn) -> TurnView:
    start, end = turn.start, turn.end
    prompt = turn.prompt if turn.state == "running" else None
    texts = {"title": start.title, "folder": start.folder, "branch": start.branch, "at_host_prompt": prompt}
    texts["reply"] = end.reply if end else None
    return TurnView(
        id=turn.id,
        agent=turn.agent,
        room=turn.room,
        window=start.window,
        session=start.session,
        deliveries=list(turn.deliveries),
        state=turn.state,
        stalled=turn.stall,
        quiet_after=start.quiet_after,
        at=as_time(turn.at),
        ended_at=None if turn.ended_at is None else as_time(turn.ended_at),
        stopped_by=turn.stopped_by,
        detail=end.detail if end else None,
        no_reply=turn.no_reply,
        cause=end.cause if end else None,
        answer=turn.answer,
        erased=turn.erased,
        **texts if sees_texts_of(facts, reader, turn) else dict.fromkeys(texts),
    )


def permission_view(facts: Facts, reader: Actor, permission: Permission) -> PermissionView:
    request, answer = permission.request, permission.answer
    turn = facts.get(Turn, request.turn) if request.turn else None
    updated_input = answer.updated_input if answer else None
    has_scope = request.kind == "tool" and not permission.erased
    return PermissionView(
        id=permission.id,
        agent=request.agent,
        room=request.room,
        kind=request.kind,
        tool=request.tool,
        input=request.input,
        cwd=request.cwd,
        card=request.card,
        window=request.window,
        at=as_time(permission.at),
        expires_at=as_time(permission.expires_at),
        state=permission.state,
        decision=answer.decision if answer else None,
        decided_by=permission.decided_by,
        message=answer.message if answer else None,
        updated_input=updated_input,
        answers=answer.answers if answer else None,
        erased=permission.erased,
        takes_note=request.takes_note,
        terminal_only=request.terminal_only,
        session_scope=session_scope(request.tool, request.input, request.cwd, updated_input) if has_scope else None,
        terminal_answer=permission.terminal_answer,
        turn=request.turn,
        session=turn.start.session if turn else None,
        session_title=turn.start.title if turn and sees_texts_of(facts, reader, turn) else None,
        subagent=request.subagent,
        rule=answer.rules[0] if answer and answer.rules else None,
        turn_stopped=permission.withdrawn_because == "turn_stopped",
    )


def card_view(facts: Facts, reader: Actor, card: Card) -> CardView:
    leased = card.state == "working" and not card.mirrored
    parent = facts.get(Card, card.parent) if card.parent else None
    return CardView(
        id=card.id,
        room=card.room,
        title=card.title,
        state=card.state,
        lost=card.lost,
        stalled=card.stalled,
        assignee=card.assignee,
        creator=card.creator,
        parent=None if parent and not sees_work(facts, reader, parent) else card.parent,
        children=[child.id for child in facts.find(CHILDREN, card.id) if sees_work(facts, reader, child)],
        epoch=card.epoch,
        holder=card.holder,
        lease=card.lease if leased else None,
        lost_after=card.lost_after if leased else None,
        note=card.note,
        mirrored=card.mirrored,
        budget_usd=card.budget.limit_usd,
        at=as_time(card.at),
    )
