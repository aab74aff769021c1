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
    "id TEXT, kind TEXT, name TEXT, owner TEXT, position BIGINT",
    indexes=["(owner, id) WHERE owner IS NOT NULL", "(position) WHERE owner IS NOT NULL"],
)
ROOMS = Table("rooms", "id TEXT, name TEXT, mentions_only BOOLEAN, position BIGINT", indexes=["(position)"])
MEMBERS = Table(
    "members",
    "account TEXT, room TEXT, role TEXT, can_approve BOOLEAN",
    key=2,
    indexes=["(room, account)", "(account, room) WHERE can_approve"],
)
TOKENS = Table(
    "tokens", "id TEXT, digest TEXT, account TEXT, read_only BOOLEAN, expires_at DOUBLE PRECISION", indexes=["(digest)"]
)


def _member_rows(member: Member) -> list[Row]:
    return [(member.account, member.room, member.role, member.can_approve)] if member.present else []


def _token_rows(token: Token) -> list[Row]:
    return [] if token.revoked else [(token.id, token.digest, token.account, token.read_only, token.expires_at)]


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Account, ACCOUNTS, lambda a: [(a.id, a.kind, a.display_name, a.owner, a.position)])
    changes.mirror(session, Room, ROOMS, lambda r: [(r.id, r.display_name, r.mentions_only, r.position)])
    changes.mirror(session, Member, MEMBERS, _member_rows)
    changes.mirror(session, Token, TOKENS, _token_rows)


VIEW = View("directory", 1, (ACCOUNTS, ROOMS, MEMBERS, TOKENS), fold)


_VALID = "(expires_at IS NULL OR expires_at > :now)"


def token_holder(session: Session, digest: str, now: Instant) -> Caller:
    sql = f"SELECT id, account, read_only FROM tokens WHERE digest = :digest AND {_VALID}"
    for id, account, read_only in session.query(sql, {"digest": digest, "now": now}):
        return Caller(id, account, bool(read_only))
    raise unauthenticated()


def check_token(session: Session, caller: Caller, now: Instant) -> Instant | None:
    """Refuses a token that has been revoked or has expired. Otherwise says when it will, if ever."""
    if caller.token is None:
        return None
    rows = session.query(f"SELECT expires_at FROM tokens WHERE id = :id AND {_VALID}", {"id": caller.token, "now": now})
    if not rows:
        raise unauthenticated()
    expires_at: Instant | None = rows[0][0]
    return expires_at
