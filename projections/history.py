"""Finding a place among a room's messages."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial

from ledger.domain.state.directory import Member
from ledger.domain.state.messages import Message, messages_so_far
from ledger.store.facts import StoredFacts
from projections.times import position_at, position_before

_UNREAD = "room = :room AND number > :read AND author <> :me"
_FIRST_UNREAD = f"SELECT number FROM messages WHERE {_UNREAD} AND NOT retracted ORDER BY number LIMIT 1"
_FIRST_MENTION = f"""
    SELECT min(number) FROM (
        SELECT min(number) AS number FROM unread_mentions WHERE account = :me AND room = :room
        UNION ALL SELECT min(number) FROM mentions_of_all WHERE {_UNREAD} AND NOT :muted
    ) firsts
"""
_RUN = "SELECT id FROM messages WHERE room = :room AND number >= :first ORDER BY number LIMIT :limit"
_POSITION = "SELECT position FROM messages WHERE room = :room AND number = :number"
_BETWEEN = """
    SELECT abs(at - :middle), id FROM messages
    WHERE room = :room AND number > :after AND number <= :upto AND position > :since AND position <= :until
"""


def first_unread(facts: StoredFacts, member: Member) -> tuple[int | None, int | None]:
    """The numbers of the first unread message, and of the first of them that mentions the member."""
    params = {"room": member.room, "read": member.read, "me": member.account}
    unread = facts.session.query(_FIRST_UNREAD, params)
    return unread[0][0] if unread else None, facts.session.query(_FIRST_MENTION, params | {"muted": member.muted})[0][0]


def messages_from(facts: StoredFacts, room: str, first: int, limit: int) -> Sequence[Message]:
    rows = facts.session.query(_RUN, {"room": room, "first": first, "limit": limit})
    return facts.get_all(Message, [id for (id,) in rows])


def _position_of(facts: StoredFacts, room: str, number: int) -> int:
    return int(facts.session.query(_POSITION, {"room": room, "number": number})[0][0])


def messages_near(
    facts: StoredFacts, rooms: Iterable[str], since: datetime, until: datetime, limit: int
) -> Sequence[Message]:
    """Those nearest to the middle of a period, nearest first."""
    middle = since + (until - since) / 2
    period = {"since": position_before(facts, since), "until": position_at(facts, until), "middle": middle.timestamp()}
    position, found = position_at(facts, middle), []
    for room in rooms:
        numbers = range(1, messages_so_far(facts, room) + 1)
        before = bisect_right(numbers, position, key=partial(_position_of, facts, room))
        found += facts.session.query(_BETWEEN, period | {"room": room, "after": before - limit, "upto": before + limit})
    return facts.get_all(Message, [id for _, id in sorted(found)[:limit]])
