"""Accounts, rooms and members."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, assert_never

from msgspec.structs import replace

from ledger.contract.directory import AccountKind, Role
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp


class AccountSet(Event, frozen=True):
    """An account was made or changed."""

    TYPE = "account.set"
    kind: AccountKind
    name: str | None
    owner: str | None


class AccountDeactivated(Event, frozen=True):
    """Nobody can act as the account any more."""

    TYPE = "account.deactivated"


class AccountReactivated(Event, frozen=True):
    """The account is back, with none of the tokens, windows or memberships that it had."""

    TYPE = "account.reactivated"


class AccountErased(Event, frozen=True):
    """The account's name was erased. What it wrote follows."""

    TYPE = "account.erased"
    ERASES: ClassVar[dict[str, Any]] = {"name": None}


AccountEvent = AccountSet | AccountDeactivated | AccountReactivated | AccountErased


class Account(Aggregate, frozen=True):
    KIND = "account"
    EVENTS = AccountEvent

    kind: AccountKind = "person"
    name: str | None = None
    owner: str | None = None
    position: int = 0
    active: bool = True
    erased: bool = False

    @property
    def is_agent(self) -> bool:
        return self.kind == "agent"

    @property
    def display_name(self) -> str:
        return self.name or self.id

    def evolve(self, event: AccountEvent, stamp: Stamp) -> Self:
        match event:
            case AccountSet():
                return type(self)(
                    self.id, event.kind, event.name, event.owner, self.position or stamp.position, self.active
                )
            case AccountDeactivated():
                return replace(self, active=False)
            case AccountReactivated():
                return replace(self, active=True, erased=False)
            case AccountErased():
                return replace(self, name=None, erased=True)
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        return [AGENTS_OF.entry(self.owner, self.position)] if self.owner and self.active else []


class RoomSet(Event, frozen=True, omit_defaults=True):
    """A room was made or changed."""

    TYPE = "room.set"

    name: str | None
    mentions_only: bool
    archived: bool = False
    mirrored: bool = False
    reply_with: str | None = None
    url: str | None = None


class RoomErased(Event, frozen=True):
    """The room's name and links were erased. What it holds follows."""

    TYPE = "room.erased"
    ERASES: ClassVar[dict[str, Any]] = {"name": None, "reply_with": None, "url": None}


class Room(Aggregate, frozen=True):
    KIND = "room"
    EVENTS = RoomSet | RoomErased

    terms: RoomSet = RoomSet(None, False)
    position: int = 0
    last_archived: int = 0
    """The position at which it was last archived."""
    erased: bool = False

    @property
    def display_name(self) -> str:
        return self.terms.name or self.id

    def evolve(self, event: RoomSet | RoomErased, stamp: Stamp) -> Self:
        match event:
            case RoomSet():
                archived = stamp.position if event.archived and not self.terms.archived else self.last_archived
                return type(self)(self.id, event, self.position or stamp.position, archived)
            case RoomErased():
                return replace(self, terms=replace(self.terms, **event.ERASES), erased=True)
            case _:
                assert_never(event)

    def entries(self) -> list[Entry]:
        return [MIRRORED_ROOMS.entry("", self.position)] if self.terms.mirrored else []


class MemberJoined(Event, frozen=True):
    """An account joined a room, having read its first `read` messages."""

    TYPE = "member.joined"
    kind: AccountKind
    role: Role
    can_approve: bool
    read: int


class MemberChanged(Event, frozen=True):
    """A member's rights changed."""

    TYPE = "member.changed"
    role: Role
    can_approve: bool


class MemberRemoved(Event, frozen=True):
    """An account's access to a room ended."""

    TYPE = "member.removed"


class MemberRead(Event, frozen=True):
    """A member has read the room's first `read` messages."""

    TYPE = "member.read"
    read: int


class MemberMuted(Event, frozen=True):
    """A member muted or unmuted a room."""

    TYPE = "member.muted"
    muted: bool


class MemberMarkedUnread(Event, frozen=True):
    """A member wants the room in their inbox until they next read it."""

    TYPE = "member.marked_unread"


MemberEvent = MemberJoined | MemberChanged | MemberRemoved | MemberRead | MemberMuted | MemberMarkedUnread


def member_id(room: str, account: str) -> str:
    return f"{room}/{account}"


class Member(Aggregate, frozen=True):
    KIND = "member"
    EVENTS = MemberEvent
    ID_PARTS = ("room", "account")

    present: bool = False
    kind: AccountKind = "person"
    role: Role = "edit"
    can_approve: bool = False
    joined: int = 0
    read: int = 0
    muted: bool = False
    marked_unread: tuple[int, Instant] | None = None

    @property
    def room(self) -> str:
        return self.id.partition("/")[0]

    @property
    def account(self) -> str:
        return self.id.partition("/")[2]

    def evolve(self, event: MemberEvent, stamp: Stamp) -> Self:
        match event:
            case MemberJoined():
                return type(self)(self.id, True, event.kind, event.role, event.can_approve, stamp.position, event.read)
            case MemberChanged():
                return replace(self, role=event.role, can_approve=event.can_approve)
            case MemberRemoved():
                return replace(self, present=False)
            case MemberRead():
                return replace(self, read=event.read, marked_unread=None)
            case MemberMarkedUnread():
                return replace(self, marked_unread=(stamp.position, stamp.at))
            case MemberMuted():
                return replace(self, muted=event.muted)
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.present:
            yield ROOMS_OF.entry(self.account, self.joined)
            yield (PEOPLE_IN_ROOM if self.kind == "person" else AGENTS_IN_ROOM).entry(self.room, self.joined)
            if self.can_approve:
                yield APPROVERS_IN_ROOM.entry(self.room, self.joined)


AGENTS_OF: Lookup[Account] = Lookup("agents_of")
MIRRORED_ROOMS: Lookup[Room] = Lookup("mirrored_rooms")
PEOPLE_IN_ROOM: Lookup[Member] = Lookup("people_in")
APPROVERS_IN_ROOM: Lookup[Member] = Lookup("approvers_in")
AGENTS_IN_ROOM: Lookup[Member] = Lookup("agents_in")
ROOMS_OF: Lookup[Member] = Lookup("rooms_of")
