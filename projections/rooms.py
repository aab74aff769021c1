"""Reading rooms and their messages."""

from functools import partial

from msgspec.structs import asdict

from ledger.contract.directory import GetRoom, ListRooms, MemberView, RoomDetail, RoomPage, RoomView
from ledger.contract.messages import ListMessages, MessagePage
from ledger.domain.rules.rights import visible_room
from ledger.domain.rules.serializers import message_view
from ledger.domain.state.directory import Room
from projections import lists
from projections.directory import ROOM_NAME
from projections.pages import fitted_page
from projections.queries import Reading, answers

_NAME = f"SELECT {ROOM_NAME.format('r')} FROM rooms r WHERE id = :room"
_MEMBERS = """
    SELECT m.account, a.name, a.kind, m.role, m.can_approve FROM members m CROSS JOIN accounts a
    WHERE m.room = :room AND a.id = m.account ORDER BY m.account
"""


def room_name(facts: Reading, room: Room) -> str:
    if room.terms.name or facts.actor is None:
        return room.display_name
    return str(facts.session.query(_NAME, {"room": room.id, "me": facts.actor.id})[0][0])


def _room_view(facts: Reading, room: Room) -> RoomView:
    return RoomView(id=room.id, **asdict(room.terms) | {"name": room_name(facts, room)})


def members_of(facts: Reading, room: str) -> list[MemberView]:
    return [
        MemberView(account=account, name=name, kind=kind, role=role, can_approve=can_approve)
        for account, name, kind, role, can_approve in facts.session.query(_MEMBERS, {"room": room})
    ]


@answers
def list_rooms(facts: Reading, query: ListRooms) -> RoomPage:
    find = partial(lists.room_page, facts, facts.actor)
    return fitted_page(facts, query, find, lambda found: [_room_view(facts, each) for each in found])


@answers
def get_room(facts: Reading, query: GetRoom) -> RoomDetail:
    room = visible_room(facts, facts.actor, query.id)
    return RoomDetail(**dict(_room_view(facts, room)), members=members_of(facts, room.id))


@answers
def list_messages(facts: Reading, query: ListMessages) -> MessagePage:
    find = partial(lists.message_page, facts, visible_room(facts, facts.actor, query.room).id)
    return fitted_page(facts, query, find, lambda found: [*map(message_view, found)])
