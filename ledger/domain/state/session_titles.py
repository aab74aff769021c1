"""What host sessions are called, in reports."""

from typing import Any, ClassVar, Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp


class SessionTitled(Event, frozen=True):
    """A host session got its title. `owner` owned its agent then, and may have typed it."""

    TYPE = "session.titled"
    SECRET = ("title",)

    agent: str
    title: str
    owner: str | None
    room: str | None = None


class SessionTitleErased(Event, frozen=True):
    """The session's title was erased."""

    TYPE = "session.title_erased"
    ERASES: ClassVar[dict[str, Any]] = {"title": ""}


class SessionTitle(Aggregate, frozen=True):
    KIND = "session"
    EVENTS = SessionTitled | SessionTitleErased
    ID_PARTS = ("agent", "session")

    title: str = ""
    owner: str | None = None
    room: str | None = None
    at: Instant = 0.0

    @property
    def agent(self) -> str:
        return self.id.partition("/")[0]

    def evolve(self, event: SessionTitled | SessionTitleErased, stamp: Stamp) -> Self:
        match event:
            case SessionTitled():
                return type(self)(self.id, event.title, event.owner, event.room or self.room, stamp.at)
            case SessionTitleErased():
                return replace(self, title="")
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        return [TITLED.entry("", self.at)] if self.title else []


TITLED: Lookup[SessionTitle] = Lookup("titled_sessions")
