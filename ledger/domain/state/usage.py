"""Model calls, and the tokens that each used."""

from typing import Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp


class UsageRecorded(Event, frozen=True, omit_defaults=True):
    """All that is known of a model call; a later one on the same stream replaces it. `card` is the card that was
    named, and `delivery_card` the only card among the wakes of `delivery`."""

    TYPE = "usage.recorded"
    agent: str
    model: str
    called_at: Instant
    session: str | None = None
    card: str | None = None
    delivery: str | None = None
    delivery_card: str | None = None
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0
    partial: bool = False
    speed: str | None = None
    provider: str | None = None
    project: str | None = None
    room: str | None = None
    unitemized: bool = False


class UsageReplaced(Event, frozen=True):
    """The record counted what is now counted as call `by`, and counts no more."""

    TYPE = "usage.replaced"

    by: str


class UsageReassigned(Event, frozen=True):
    """The call was moved to a card, where it stays whatever is recorded later."""

    TYPE = "usage.reassigned"
    card: str


class Usage(Aggregate, frozen=True):
    KIND = "usage"
    EVENTS = UsageRecorded | UsageReassigned | UsageReplaced

    call: UsageRecorded = UsageRecorded("", "", 0.0)
    position: int = 0
    at: Instant = 0.0
    moved_to: str | None = None
    replaced: bool = False

    def evolve(self, event: UsageRecorded | UsageReassigned | UsageReplaced, stamp: Stamp) -> Self:
        match event:
            case UsageRecorded():
                return type(self)(self.id, event, self.position or stamp.position, self.at or stamp.at, self.moved_to)
            case UsageReassigned():
                return replace(self, moved_to=event.card)
            case UsageReplaced():
                return replace(self, replaced=True)
            case _:
                assert_never(event)

    def entries(self) -> tuple[Entry, ...]:
        call = self.call
        return () if self.replaced else (CALLS_OF_SESSION.entry(session_id(call.agent, call.session), call.called_at),)


def session_id(agent: str, session: str | None) -> str:
    return f"{agent}/{session or ''}"


CALLS_OF_SESSION: Lookup[Usage] = Lookup("calls")
