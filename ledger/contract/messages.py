"""Messages, and what each member has read."""

from typing import Annotated

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Page, Paged, Woken
from ledger.contract.values import Flag, Id, Text, Time

Mentions = Annotated[tuple[Id, ...], Field(max_length=10_000)]


class PostMessage(Command[Woken]):
    """Post in a room, waking the agents that the message mentions. `silent` and `at` load a platform's history.

    `everyone` mentions each person who has not muted the room, and no agent. Answer in the `thread` that asked.
    `turn` is a turn of your own agent that this replies to, so that its session is the one to be woken.
    """

    CAN_BE_ASKED_AGAIN = True

    id: Id
    room: Id
    text: Text
    mentions: Mentions = ()
    thread: Id | None = None
    turn: Id | None = None
    everyone: Flag = False
    silent: Flag = False
    at: Time | None = None

    @property
    def needs_service_token(self) -> bool:
        return self.silent or self.at is not None


class EditMessage(Command[Woken]):
    """Change your message's text and, if given, its mentions. An agent that is newly mentioned is woken."""

    message: Id
    text: Text
    mentions: Mentions | None = None


class RetractMessage(Command[Done]):
    """Take a message back: its text is erased everywhere, and its queued wakes are cancelled."""

    message: Id


class MarkRead(Command[Done]):
    """Mark a room read through `message`, or else through its newest."""

    room: Id
    message: Id | None = None


class MarkUnread(Command[Done]):
    """Show a room in your inbox until you next mark it read."""

    room: Id


class MuteRoom(Command[Done]):
    """Show a room's unread messages only while one of them mentions you."""

    room: Id
    muted: Flag


class MessageView(Model):
    id: str
    room: str
    author: str
    text: str
    mentions: list[str]
    at: AwareDatetime
    silent: bool
    retracted: bool
    thread: str | None = None
    everyone: bool = False
    edited_at: AwareDatetime | None = None
    erased: bool = False


class MessagePage(Page[MessageView]):
    pass


class ListMessages(Paged[MessagePage], path="/v1/rooms/{id}/messages"):
    """A room's messages. A retracted or erased one has no text."""

    room: Id
