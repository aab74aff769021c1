"""Who is who: accounts, rooms, members and tokens."""

from ledger.domain.model import Instant
from ledger.domain.rules.rule import Caller
from ledger.domain.rules.tokens import unauthenticated
from ledger.domain.state.directory import Account, Member, Room
from ledger.domain.state.tokens import Token
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View

ACCOUNTS = Table(
    "accounts",
    "id TEXT, kind TEXT, name TEXT, owner TEXT, position BIGINT, active BOOLEAN",
    indexes=["(owner, id) WHERE owner IS NOT NULL", "(position) WHERE owner IS NOT NULL", "(position)"],
)
ROOMS = Table(
    "rooms",
    "id TEXT, name TEXT, named BOOLEAN, position BIGINT, archived BOOLEAN, mirrored BOOLEAN, url TEXT",
    indexes=["(position)"],
)
MEMBERS = Table(
    "members",
    "account TEXT, room TEXT, role TEXT, can_approve BOOLEAN",
    key=2,
    indexes=["(room, account)", "(account, room) WHERE can_approve"],
)
TOKENS = Table(
    "tokens",
    "id TEXT, digest TEXT, account TEXT, read_only BOOLEAN, expires_at DOUBLE PRECISION, position BIGINT",
    indexes=["(digest)", "(position)", "(account, position)"],
)


def _room_rows(room: Room) -> list[Row]:
    terms = room.terms
    return [(room.id, room.display_name, bool(terms.name), room.position, terms.archived, terms.mirrored, terms.url)]


def _member_rows(member: Member) -> list[Row]:
    return [(member.account, member.room, member.role, member.can_approve)] if member.present else []


def _token_rows(token: Token) -> list[Row]:
    return (
        []
        if token.revoked
        else [(token.id, token.digest, token.account, token.read_only, token.expires_at, token.position)]
    )


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(
        session, Account, ACCOUNTS, lambda a: [(a.id, a.kind, a.display_name, a.owner, a.position, a.active)]
    )
    changes.mirror(session, Room, ROOMS, _room_rows)
    changes.mirror(session, Member, MEMBERS, _member_rows)
    changes.mirror(session, Token, TOKENS, _token_rows)


VIEW = View("directory", 1, (ACCOUNTS, ROOMS, MEMBERS, TOKENS), fold)


VALID = "(expires_at IS NULL OR expires_at > :now)"

ROOM_NAME = """CASE WHEN {0}.named THEN {0}.name ELSE coalesce((
    SELECT CASE WHEN count(*) = 2 AND count(CASE WHEN account = :me THEN 1 END) = 1
                THEN max(CASE WHEN account <> :me THEN (SELECT name FROM accounts WHERE id = account) END) END
    FROM (SELECT account FROM members WHERE room = {0}.id LIMIT 3) few), {0}.name) END"""
"""What `:me` calls a row of `rooms`: a room of two with no name is named after the other."""


def token_holder(session: Session, digest: str, now: Instant) -> Caller:
    sql = f"SELECT id, account, read_only FROM tokens WHERE digest = :digest AND {VALID}"
    for id, account, read_only in session.query(sql, {"digest": digest, "now": now}):
        return Caller(id, account, bool(read_only))
    raise unauthenticated()


def check_token(session: Session, caller: Caller, now: Instant) -> Instant | None:
    """Refuses a token that has been revoked or has expired. Otherwise says when it will, if ever."""
    if caller.token is None:
        return None
    rows = session.query(f"SELECT expires_at FROM tokens WHERE id = :id AND {VALID}", {"id": caller.token, "now": now})
    if not rows:
        raise unauthenticated()
    expires_at: Instant | None = rows[0][0]
    return expires_at
