"""Messages. A message's text lives in one event, so that a retraction can erase it."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Facts, Instant, Lookup, Stamp

PassedOver = Literal["sender_not_allowed", "stood_in", "lane_full"]


class MessagePosted(Event, frozen=True, omit_defaults=True):
    """The room's `number`th message. `mentioned` are the members among `mentions`; `wakes` maps each agent woken to
    its wake, and `passed_over` each agent that it was meant for, but did not wake, to the reason.
    `author` is set when its owner posted an agent's text; otherwise the author is the actor."""

    TYPE = "message.posted"
    room: str
    number: int
    text: str
    mentions: tuple[str, ...] = ()
    mentioned: tuple[str, ...] = ()
    wakes: dict[str, str] = {}  # noqa: RUF012 - msgspec copies it
    passed_over: dict[str, PassedOver] = {}  # noqa: RUF012
    silent: bool = False
    sent_at: Instant | None = None
    author: str | None = None


class MessageRetracted(Event, frozen=True):
    """A message was taken back, and its text erased."""

    TYPE = "message.retracted"
    ERASES: ClassVar[dict[str, Any]] = {"text": ""}


MessageEvent = MessagePosted | MessageRetracted


class Message(Aggregate, frozen=True):
    KIND = "message"
    EVENTS = MessageEvent

    posted: MessagePosted = MessagePosted("", 0, "")
    author: str = ""
    at: Instant = 0.0
    position: int = 0
    retracted: bool = False

    def evolve(self, event: MessageEvent, stamp: Stamp) -> Self:
        match event:
            case MessagePosted():
                at = stamp.at if event.sent_at is None else event.sent_at
                return type(self)(self.id, event, event.author or stamp.actor or "", at, stamp.position)
            case MessageRetracted():
                return replace(self, posted=replace(self.posted, text=""), retracted=True)
            case _:
                assert_never(event)

    def entries(self) -> Iterable[Entry]:
        return (NEWEST_IN_ROOM.entry(self.posted.room, -self.posted.number),)


NEWEST_IN_ROOM: Lookup[Message] = Lookup("newest_in")


def messages_so_far(facts: Facts, room: str) -> int:
    return -int(facts.lowest(NEWEST_IN_ROOM, room) or 0)
