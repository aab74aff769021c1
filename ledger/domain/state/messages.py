"""Messages. A message's text lives only in its own stream, so that a retraction can erase it."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from ledger.domain.model import Aggregate, Count, Entry, Event, Facts, Instant, Lookup, Stamp
from ledger.domain.state.lanes import lane_id

PassedOver = Literal["sender_not_allowed", "stood_in", "lane_full"]


class MessagePosted(Event, frozen=True, omit_defaults=True):
    """The room's `number`th message. `mentioned` are the members among `mentions`; `wakes` maps each agent woken to
    its wake, and `passed_over` each agent that it was meant for, but did not wake, to the reason.
    `author` is set when its owner posted an agent's text; otherwise the author is the actor.
    `by_agent` says that the author is an agent, except in an event that format 1 stored."""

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
    thread: str | None = None
    everyone: bool = False
    by_agent: bool = False


class MessageEdited(Event, frozen=True, omit_defaults=True):
    """Its author changed it. `wakes` and `passed_over` are for agents that it newly mentions, and `dropped` are the
    wakes whose mention has gone."""

    TYPE = "message.edited"

    text: str
    mentions: tuple[str, ...] = ()
    mentioned: tuple[str, ...] = ()
    wakes: dict[str, str] = {}  # noqa: RUF012
    passed_over: dict[str, PassedOver] = {}  # noqa: RUF012
    dropped: tuple[str, ...] = ()


class MessageRetracted(Event, frozen=True):
    """A message was taken back, and its text erased."""

    TYPE = "message.retracted"
    ERASES: ClassVar[dict[str, Any]] = {"text": ""}


class MessageErased(Event, frozen=True):
    """Its text was erased, with its author, with its room, or for its age. It still counts as a message."""

    TYPE = "message.erased"
    ERASES: ClassVar[dict[str, Any]] = {"text": ""}


MessageEvent = MessagePosted | MessageEdited | MessageRetracted | MessageErased


class Edit(Struct, frozen=True, gc=False):
    """`before` is the message as it was up to `position`."""

    position: int
    at: Instant
    event: MessageEdited
    before: MessagePosted


class Message(Aggregate, frozen=True):
    KIND = "message"
    EVENTS = MessageEvent
    SNAPSHOTS = False

    posted: MessagePosted = MessagePosted("", 0, "")
    """With every edit applied."""
    author: str = ""
    at: Instant = 0.0
    position: int = 0
    retracted: bool = False
    erased: bool = False
    edits: tuple[Edit, ...] = ()

    @property
    def room(self) -> str:
        return self.posted.room

    @property
    def has_text(self) -> bool:
        return not (self.retracted or self.erased)

    @property
    def original(self) -> MessagePosted:
        return self.edits[0].before if self.edits else self.posted

    @property
    def wakes(self) -> list[str]:
        return [*self.original.wakes.values(), *(id for edit in self.edits for id in edit.event.wakes.values())]

    def text_at(self, position: int) -> str:
        return next((edit.before for edit in self.edits if edit.position > position), self.posted).text

    def has_dropped(self, wake: str) -> bool:
        return any(wake in edit.event.dropped for edit in self.edits)

    def evolve(self, event: MessageEvent, stamp: Stamp) -> Self:
        match event:
            case MessagePosted():
                at = stamp.at if event.sent_at is None else event.sent_at
                return type(self)(self.id, event, event.author or stamp.actor or "", at, stamp.position)
            case MessageEdited():
                before = self.posted
                posted = replace(before, text=event.text, mentions=event.mentions, mentioned=event.mentioned)
                posted = replace(
                    posted, wakes=before.wakes | event.wakes, passed_over=before.passed_over | event.passed_over
                )
                edit = Edit(stamp.position, stamp.at, event, before)
                return replace(self, posted=posted, edits=(*self.edits, edit), erased=False)
            case MessageRetracted():
                return replace(self._without_text(), retracted=True)
            case MessageErased():
                return replace(self._without_text(), erased=True)
            case _:
                assert_never(event)

    def _without_text(self) -> Self:
        edits = (replace(e, event=replace(e.event, text=""), before=replace(e.before, text="")) for e in self.edits)
        return replace(self, posted=replace(self.posted, text=""), edits=tuple(edits))

    def entries(self) -> Iterable[Entry]:
        numbered = MESSAGES_IN_ROOM.entry(self.posted.room, self.posted.number)
        if self.posted.by_agent:
            return numbered, POSTED_IN_LANE.entry(lane_id(self.author, self.posted.room), self.position)
        return (numbered,)


MESSAGES_IN_ROOM = Count("messages")
POSTED_IN_LANE: Lookup[Message] = Lookup("posted")


def messages_so_far(facts: Facts, room: str) -> int:
    return facts.last_number(MESSAGES_IN_ROOM, room)
