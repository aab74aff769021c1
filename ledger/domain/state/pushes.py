"""Channels, what each person has been told of, and the pushes that told them."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec.structs import replace

from ledger.contract.pushes import FailureCause, PushState
from ledger.domain.model import AboutItem, Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack

DropCause = Literal["settled", "destination_removed"]

REPORT_WITHIN = 60.0
"""A try with no outcome after this long ended with its server."""


class ChannelAdded(Event, frozen=True):
    """A person registered a channel. Its URL is a secret, and lives encrypted in this one event."""

    TYPE = "channel.added"
    SECRET: ClassVar[tuple[str, ...]] = ("encrypted_url",)
    account: str
    label: str
    language: str
    encrypted_url: str = ""


def key_id_of(encrypted_url: str) -> str:
    return encrypted_url.partition(".")[0]


class ChannelLanguageSet(Event, frozen=True):
    """A channel's pushes are in another language from now on."""

    TYPE = "channel.language_set"
    language: str


class ChannelRemoved(Event, frozen=True):
    """A channel was ended, and its URL erased."""

    TYPE = "channel.removed"
    ERASES: ClassVar[dict[str, Any]] = {"encrypted_url": ""}


class ChannelErased(Event, frozen=True):
    """A removed channel's label was erased."""

    TYPE = "channel.erased"
    ERASES: ClassVar[dict[str, Any]] = {"label": ""}


ChannelEvent = ChannelAdded | ChannelLanguageSet | ChannelRemoved | ChannelErased


class Channel(Aggregate, frozen=True):
    KIND = "channel"
    EVENTS = ChannelEvent

    added: ChannelAdded = ChannelAdded("", "", "en")
    position: int = 0
    at: Instant = 0.0
    removed: bool = False

    @property
    def account(self) -> str:
        return self.added.account

    def evolve(self, event: ChannelEvent, stamp: Stamp) -> Self:
        match event:
            case ChannelAdded():
                return type(self)(self.id, event, stamp.position, stamp.at)
            case ChannelLanguageSet():
                return replace(self, added=replace(self.added, language=event.language))
            case ChannelRemoved():
                return replace(self, added=replace(self.added, encrypted_url=""), removed=True)
            case ChannelErased():
                return replace(self, added=replace(self.added, label=""))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if not self.removed:
            yield CHANNELS_OF.entry(self.account, self.position)


class NoticeGiven(Event, frozen=True):
    """A person is being told of an inbox item, which will not be news again while it stands."""

    TYPE = "notice.given"


class NoticeRepeated(Event, frozen=True):
    """The item still stood after the set time, so the person is being reminded, this once."""

    TYPE = "notice.repeated"


class NoticeEnded(Event, frozen=True):
    """The item left the person's inbox. If it comes back, that is news."""

    TYPE = "notice.ended"


NoticeEvent = NoticeGiven | NoticeRepeated | NoticeEnded | TimersSetBack


class Notice(AboutItem, frozen=True):
    KIND = "notice"
    EVENTS = NoticeEvent

    state: Literal["given", "repeated", "ended"] = "ended"
    given_at: Instant = 0.0
    changed: int = 0

    def evolve(self, event: NoticeEvent, stamp: Stamp) -> Self:
        match event:
            case NoticeGiven():
                return type(self)(self.id, "given", stamp.at, stamp.position)
            case NoticeRepeated():
                return replace(self, state="repeated", changed=stamp.position)
            case NoticeEnded():
                return replace(self, state="ended", changed=stamp.position)
            case TimersSetBack():
                return replace(self, given_at=min(self.given_at, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.state != "ended":
            yield OPEN_NOTICES.entry(self.account, self.given_at)


class PushQueued(Event, frozen=True):
    """One message is to go to one of a person's channels or, with none, to the platform's webhook. `items` are the
    inbox items that it tells of for the first time, and `reminders` those for the second. With neither, it is a
    channel's trial, or gives the webhook a badge or the scheduled `report`."""

    TYPE = "push.queued"
    account: str
    channel: str | None
    items: tuple[str, ...] = ()
    reminders: tuple[str, ...] = ()
    report: str | None = None


class PushTried(Event, frozen=True):
    """One server took the next try, and no other may make it. `claim` tells that server's request from another's."""

    TYPE = "push.tried"
    claim: str


class PushOutcome(Event, frozen=True):
    """What every outcome says. `about` are the streams of the things that the push told of."""

    account: str
    channel: str | None
    about: tuple[str, ...]
    reminder: bool


class PushSent(PushOutcome, frozen=True):
    """The receiver took the push. `about` are the streams of the things that it told of."""

    TYPE = "push.sent"


class PushFailed(PushOutcome, frozen=True):
    """A try failed. `status` is the receiver's, if it gave one. Without `retry_in` there is no other try.
    `asked_to_wait` says that the receiver sent Retry-After, which holds for its other pushes too."""

    TYPE = "push.failed"
    cause: FailureCause
    status: int | None = None
    retry_in: float | None = None
    asked_to_wait: bool = False


class PushDropped(PushOutcome, frozen=True):
    """The push was not sent: none of its items stood any more, or it had nowhere to go."""

    TYPE = "push.dropped"
    cause: DropCause


PushEvent = PushQueued | PushTried | PushSent | PushFailed | PushDropped | TimersSetBack


class Push(Aggregate, frozen=True):
    KIND = "push"
    EVENTS = PushEvent

    queued: PushQueued = PushQueued("", None)
    position: int = 0
    at: Instant = 0.0
    state: PushState = "waiting"
    due_at: Instant = 0.0
    tries: int = 0
    claim: str | None = None
    failure: PushFailed | None = None

    @property
    def items(self) -> tuple[str, ...]:
        return self.queued.items + self.queued.reminders

    @property
    def is_trial(self) -> bool:
        return not self.items and self.queued.channel is not None

    def only_reminds(self, told: Iterable[str]) -> bool:
        return bool(self.items) and set(self.queued.items).isdisjoint(told)

    def evolve(self, event: PushEvent, stamp: Stamp) -> Self:
        at = stamp.at
        match event:
            case PushQueued():
                return type(self)(self.id, event, stamp.position, at, due_at=at)
            case PushTried():
                trying = replace(self, state="sending", tries=self.tries + 1, claim=event.claim)
                return replace(trying, due_at=at + REPORT_WITHIN)
            case PushSent():
                return replace(self, state="sent", failure=None)
            case PushFailed():
                state = "failed" if event.retry_in is None else "waiting"
                return replace(self, state=state, due_at=at + (event.retry_in or 0), failure=event)
            case PushDropped():
                return replace(self, state="dropped")
            case TimersSetBack():
                due_at = min(self.due_at, at + (REPORT_WITHIN if self.state == "sending" else 0))
                return replace(self, at=min(self.at, at), due_at=due_at)
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.state == "waiting":
            yield WAITING_PUSHES.entry("channel" if self.queued.channel else "webhook", self.due_at)
        elif self.state == "sending":
            yield deadline(self.due_at)
        if self.queued.channel:
            yield NEWEST_ON_CHANNEL.entry(self.queued.channel, -self.position)
        elif not self.queued.report:
            yield NEWEST_BY_WEBHOOK.entry(self.queued.account, -self.position)
        if self.items:
            yield NEWEST_TO_PERSON.entry(self.queued.account, -self.at)


CHANNELS_OF: Lookup[Channel] = Lookup("channels")
OPEN_NOTICES: Lookup[Notice] = Lookup("notices")
WAITING_PUSHES: Lookup[Push] = Lookup("waiting_pushes")
NEWEST_ON_CHANNEL: Lookup[Push] = Lookup("channel_pushes")
NEWEST_TO_PERSON: Lookup[Push] = Lookup("person_pushes")
NEWEST_BY_WEBHOOK: Lookup[Push] = Lookup("webhook_pushes")
