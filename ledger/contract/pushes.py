"""The channels on which a person is told that they are needed."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from ledger.contract.base import Command, Done, Model, Page, Query
from ledger.contract.values import Id, Text, at_most

MAX_CHANNELS = 10

PushState = Literal["waiting", "sending", "sent", "failed", "dropped"]
FailureCause = Literal["refused", "unreachable", "not_allowed", "interrupted", "key_missing"]


class AddChannel(Command[Done]):
    """Have yourself told at an Apprise URL when you are needed. The URL is a secret, and is never shown again."""

    id: Id
    url: Annotated[Text, at_most(2000), Field(repr=False)]
    label: Annotated[Text, at_most(100)] = ""
    language: str = "en"


class SetChannelLanguage(Command[Done]):
    """Change the language of a channel's pushes."""

    channel: Id
    language: str


class RemoveChannel(Command[Done]):
    """Stop pushing to a channel, and erase its URL."""

    channel: Id


class Tested(Done):
    push: str


class TestChannel(Command[Tested]):
    """Send a trial push to one of your channels. Its outcome appears as the channel's `last_push`."""

    channel: Id


class PushView(Model):
    """`cause` and the receiver's `status`, if it gave one, are those of the last try that failed."""

    id: str
    state: PushState
    cause: FailureCause | None
    status: int | None
    at: AwareDatetime


class ChannelView(Model):
    """With `key_missing`, this server lacks the key that encrypted the channel's URL, and its service is unknown."""

    id: str
    label: str
    service: str
    language: str
    at: AwareDatetime
    last_push: PushView | None
    key_missing: bool = False


class ChannelPage(Page[ChannelView]):
    pass


class ListChannels(Query[ChannelPage], path="/v1/channels"):
    """One person's push channels, each with its last push and without its URL."""
