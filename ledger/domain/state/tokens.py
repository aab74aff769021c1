"""Account tokens. Only a token's digest is ever stored."""

import hashlib
from typing import Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp
from ledger.domain.state.clock import TimersSetBack


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class TokenIssued(Event, frozen=True):
    """A token was made for an account."""

    TYPE = "token.issued"
    SECRET = ("digest",)
    account: str
    digest: str
    read_only: bool
    expires_at: Instant | None


class TokenRevoked(Event, frozen=True):
    """A token was ended."""

    TYPE = "token.revoked"


TokenEvent = TokenIssued | TokenRevoked | TimersSetBack


class Token(Aggregate, frozen=True):
    KIND = "token"
    EVENTS = TokenEvent

    account: str = ""
    digest: str = ""
    read_only: bool = False
    expires_at: Instant | None = None
    at: Instant = 0.0
    position: int = 0
    revoked: bool = False

    def is_valid(self, now: Instant) -> bool:
        return not self.revoked and (self.expires_at is None or now < self.expires_at)

    def evolve(self, event: TokenEvent, stamp: Stamp) -> Self:
        match event:
            case TokenIssued():
                terms = (event.account, event.digest, event.read_only, event.expires_at)
                return type(self)(self.id, *terms, stamp.at, stamp.position)
            case TokenRevoked():
                return replace(self, revoked=True)
            case TimersSetBack() if self.expires_at and self.at > stamp.at:
                return replace(self, expires_at=self.expires_at - (self.at - stamp.at), at=stamp.at)
            case TimersSetBack():
                return self
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        return [] if self.revoked else [TOKENS_OF.entry(self.account, self.position)]


TOKENS_OF: Lookup[Token] = Lookup("tokens_of")
