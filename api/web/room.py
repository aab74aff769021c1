"""A room's page: its history, from the first thing that needs the reader, and a box to reply in."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from api.mentions import called
from api.web.visit import Values, Visiting
from ledger.contract.directory import GetRoom, RoomDetail
from ledger.contract.values import MAX_COUNT, Id, OptionalId
from ledger.domain.previews import link_to
from ledger.domain.rules.rights import member_of, visible_message
from ledger.domain.state.directory import Account
from ledger.domain.state.messages import messages_so_far
from projections.history import first_unread, messages_from
from projections.pages import as_many_as_fit
from projections.queries import Reading
from projections.rooms import get_room

router = APIRouter()

_PAGE = 100
_BEFORE_THE_NEWS = 5
_NEWEST = 30
_MENTIONS_OFFERED = 12


def reply_box(room: RoomDetail, me: Account) -> Values:
    """What the template of that name needs. Agents are offered first, each by its name if that means nobody else."""
    known = called(room.members)
    others = sorted((each for each in room.members if each.account != me.id), key=lambda each: each.kind != "agent")
    role = next(each.role for each in room.members if each.account == me.id)
    handles = [
        each.name if known[each.name.casefold()] == {each.account} and len(each.name) < 60 else each.account
        for each in others[:_MENTIONS_OFFERED]
    ]
    return {"room": room, "role": role, "handles": handles, "platform": room.url and link_to(room.url, None)}


@router.get("/room")
async def room_page(
    visit: Visiting, id: Id, message: OptionalId = None, start: Annotated[int, Query(ge=0, le=MAX_COUNT)] = 0
) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        member, room, newest = member_of(facts, me, id), get_room(facts, GetRoom(id)), messages_so_far(facts, id)
        unread, mention = first_unread(facts, member)
        aim = visible_message(facts, me, message).posted.number if message else mention or unread
        first = max(1, min(start or (aim - _BEFORE_THE_NEWS if aim else newest - _NEWEST), newest))
        shown = as_many_as_fit(facts, _PAGE, lambda most: messages_from(facts, id, first, most))
        last = shown[-1].posted.number if shown else 0
        return {
            "room": room,
            "box": reply_box(room, me),
            "messages": shown,
            "has_agents": any(each.kind == "agent" for each in room.members),
            "on_platform": lambda id: room.url and link_to(room.url, id),
            "unread": unread,
            "aim": None if start else aim,
            "first": first,
            "earlier": max(1, first - _PAGE // 2) if first > 1 else None,
            "later": last + 1 if last < newest else None,
            "last_page": max(1, newest - _NEWEST),
        }

    return await visit.page("room.html", ask)
