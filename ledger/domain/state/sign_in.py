"""Sign-ins: first a link, then a session. The session's secret is a `Token` with the same id."""

from collections.abc import Iterator
from typing import Literal, Self, assert_never

from msgspec import field
from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack


class SignInOffered(Event, frozen=True):
    """A link was made for a person. Only its digest is kept."""

    TYPE = "sign_in.offered"
    SECRET = ("digest",)
    account: str
    digest: str
    read_only: bool
    expires_at: Instant
    session_expires_in: float


class SignInRedeemed(Event, frozen=True):
    """The link was used, and a session began. `device` names the kind of browser and system."""

    TYPE = "sign_in.redeemed"
    device: str | None = None


class SignInEnded(Event, frozen=True):
    """The link or its session can be used no more."""

    TYPE = "sign_in.ended"
    cause: Literal["expired", "signed_out"]


SignInEvent = SignInOffered | SignInRedeemed | SignInEnded | TimersSetBack


class SignIn(Aggregate, frozen=True):
    KIND = "sign_in"
    EVENTS = SignInEvent

    offer: SignInOffered = field(default_factory=lambda: SignInOffered("", "", False, 0.0, 0.0))
    state: Literal["offered", "redeemed", "ended"] = "offered"
    ends_at: Instant = 0.0
    lasts: float = 0.0
    device: str | None = None

    def evolve(self, event: SignInEvent, stamp: Stamp) -> Self:
        match event:
            case SignInOffered():
                return type(self)(self.id, event, "offered", event.expires_at, event.expires_at - stamp.at)
            case SignInRedeemed():
                lasts = self.offer.session_expires_in
                return replace(self, state="redeemed", ends_at=stamp.at + lasts, lasts=lasts, device=event.device)
            case SignInEnded():
                return replace(self, state="ended")
            case TimersSetBack():
                return replace(self, ends_at=min(self.ends_at, stamp.at + self.lasts))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.state != "ended":
            yield deadline(self.ends_at)
            yield OPEN_SIGN_INS.entry(self.offer.account, self.ends_at)


OPEN_SIGN_INS: Lookup[SignIn] = Lookup("open_sign_ins")
