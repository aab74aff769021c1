"""Small questions about one person's own rooms and inbox. They need no tables of their own."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.domain.model import Instant
from ledger.domain.state.directory import Member
from ledger.domain.state.messages import Message
from ledger.store.facts import StoredFacts
from ledger.store.sql import Session
from projections.directory import ROOM_NAME
from projections.lists import WAITING
from projections.visibility import AGENTS_I_KNOW, MY_AGENTS, MY_ROOMS


class Named(NamedTuple):
    id: str
    name: str


def _named(session: Session, sql: str, **params: object) -> list[Named]:
    return sorted(map(Named._make, session.query(sql, params)), key=lambda each: (each.name.casefold(), each.id))


def rooms_called(session: Session, me: str, part: str) -> list[Named]:
    """Among a person's rooms, and those that their agents work in."""
    sql = f"""
        SELECT r.id, {ROOM_NAME.format("r")} FROM (
            {MY_ROOMS} UNION SELECT m.room FROM ({MY_AGENTS}) a CROSS JOIN members m WHERE m.account = a.id
        ) mine CROSS JOIN rooms r WHERE r.id = mine.id
    """
    # Matched here, since the two databases fold case differently.
    return [room for room in _named(session, sql, me=me) if part.casefold() in room.name.casefold()]


def agents_near(session: Session, me: str) -> list[Named]:
    """A person's own agents, and those that share a room with them."""
    sql = f"SELECT a.id, a.name FROM ({AGENTS_I_KNOW}) known CROSS JOIN accounts a WHERE a.id = known.id"
    return _named(session, sql, me=me)


def muted_rooms(session: Session, me: str) -> list[Named]:
    sql = "SELECT r.id, r.name FROM read_marks m CROSS JOIN rooms r WHERE m.account = :me AND m.muted AND r.id = m.room"
    return _named(session, sql, me=me)


def snoozed_items(session: Session, me: str, now: Instant) -> list[tuple[str, Instant]]:
    sql = "SELECT item, until FROM snoozes WHERE account = :me AND until > :now ORDER BY until, item"
    return [(item, until) for item, until in session.query(sql, {"me": me, "now": now})]


def waiting_wakes(session: Session, agent: str, room: str, sender: str | None, limit: int) -> tuple[list[str], int]:
    """The oldest of a lane's queued and delivering wakes, or of one sender's, and how many there are."""
    mine = "" if sender is None else "AND sender = :sender"
    sql = f"""
        SELECT id, count(*) OVER () FROM wakes WHERE agent = :agent AND room = :room {mine} AND {WAITING}
        ORDER BY position LIMIT :limit
    """
    rows = session.query(sql, {"agent": agent, "room": room, "sender": sender, "limit": limit})
    return [id for id, _ in rows], rows[0][1] if rows else 0


def rooms_with_agents(session: Session, me: str, agent: str | None) -> list[str]:
    """Those of a person's rooms that hold this agent, or any."""
    sql = f"""
        SELECT id FROM ({MY_ROOMS}) mine WHERE EXISTS (
            SELECT 1 FROM members m CROSS JOIN accounts a
            WHERE m.room = mine.id AND a.id = m.account AND {"m.account = :agent" if agent else "a.kind = 'agent'"})
    """
    return [id for (id,) in session.query(sql, {"me": me, "agent": agent})]


def newest_unread(facts: StoredFacts, member: Member, limit: int) -> Sequence[Message]:
    sql = """
        SELECT id FROM messages WHERE room = :room AND number > :read AND author <> :me AND NOT retracted
        ORDER BY number DESC LIMIT :limit
    """
    rows = facts.session.query(sql, {"room": member.room, "read": member.read, "me": member.account, "limit": limit})
    return facts.get_all(Message, [id for (id,) in rows])
