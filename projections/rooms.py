"""Reading rooms and their messages, and who the reader is."""

from collections.abc import Sequence
from functools import partial

from ledger.contract.directory import GetMe, GetRoom, ListRooms, Me, MemberView, RoomDetail, RoomPage, RoomView
from ledger.contract.messages import ListMessages, MessagePage
from ledger.domain.rules.rights import visible_room
from ledger.domain.rules.serializers import message_view
from ledger.domain.state.directory import Room
from projections import lists
from projections.pages import fitted_page
from projections.queries import Reading, answers

_MEMBERS = """
    SELECT m.account, a.name, a.kind, m.role, m.can_approve FROM members m CROSS JOIN accounts a
    WHERE m.room = :room AND a.id = m.account ORDER BY m.account
"""


@answers
def get_me(facts: Reading, query: GetMe) -> Me:
    if (me := facts.actor) is None:
        return Me(id=None, kind="service", name=None, owner=None, read_only=False)
    return Me(id=me.id, kind=me.kind, name=me.display_name, owner=me.owner, read_only=facts.read_only)


@answers
def list_rooms(facts: Reading, query: ListRooms) -> RoomPage:
    def show(found: Sequence[Room]) -> list[RoomView]:
        return [RoomView(id=each.id, name=each.display_name, mentions_only=each.mentions_only) for each in found]

    return fitted_page(facts, query, partial(lists.room_page, facts, facts.actor), show)


@answers
def get_room(facts: Reading, query: GetRoom) -> RoomDetail:
    room = visible_room(facts, facts.actor, query.id)
    members = [
        MemberView(account=account, name=name, kind=kind, role=role, can_approve=can_approve)
        for account, name, kind, role, can_approve in facts.session.query(_MEMBERS, {"room": room.id})
    ]
    return RoomDetail(id=room.id, name=room.display_name, mentions_only=room.mentions_only, members=members)


@answers
def list_messages(facts: Reading, query: ListMessages) -> MessagePage:
    find = partial(lists.message_page, facts, visible_room(facts, facts.actor, query.room).id)
    return fitted_page(facts, query, find, lambda found: [*map(message_view, found)])
