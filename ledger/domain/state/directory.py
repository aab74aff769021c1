"""Accounts, rooms and members."""

from collections.abc import Iterator
from typing import Self, assert_never

from msgspec.structs import replace

from ledger.contract.directory import AccountKind, Role
from ledger.domain.model import Aggregate, Entry, Event, Lookup, Stamp


class AccountSet(Event, frozen=True):
    """An account was made or changed."""

    TYPE = "account.set"
    kind: AccountKind
    name: str | None
    owner: str | None


class Account(Aggregate, frozen=True):
    KIND = "account"
    EVENTS = AccountSet

    kind: AccountKind = "person"
    name: str | None = None
    owner: str | None = None
    position: int = 0

    @property
    def is_agent(self) -> bool:
        return self.kind == "agent"

    @property
    def display_name(self) -> str:
        return self.name or self.id

    def evolve(self, event: AccountSet, stamp: Stamp) -> Self:
        position = self.position or stamp.position
        return replace(self, kind=event.kind, name=event.name, owner=event.owner, position=position)


class RoomSet(Event, frozen=True):
    """A room was made or changed."""

    TYPE = "room.set"
    name: str | None
    mentions_only: bool


class Room(Aggregate, frozen=True):
    KIND = "room"
    EVENTS = RoomSet

    name: str | None = None
    mentions_only: bool = False
    position: int = 0

    @property
    def display_name(self) -> str:
        return self.name or self.id

    def evolve(self, event: RoomSet, stamp: Stamp) -> Self:
        position = self.position or stamp.position
        return replace(self, name=event.name, mentions_only=event.mentions_only, position=position)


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


MemberEvent = MemberJoined | MemberChanged | MemberRemoved | MemberRead | MemberMuted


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
                return replace(self, read=event.read)
            case MemberMuted():
                return replace(self, muted=event.muted)
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.present and self.kind == "person":
            yield PEOPLE_IN_ROOM.entry(self.room, self.joined)
            if self.can_approve:
                yield APPROVERS_IN_ROOM.entry(self.room, self.joined)
        elif self.present:
            yield AGENTS_IN_ROOM.entry(self.room, self.joined)
            yield ROOMS_OF_AGENT.entry(self.account, self.joined)


PEOPLE_IN_ROOM: Lookup[Member] = Lookup("people_in")
APPROVERS_IN_ROOM: Lookup[Member] = Lookup("approvers_in")
AGENTS_IN_ROOM: Lookup[Member] = Lookup("agents_in")
ROOMS_OF_AGENT: Lookup[Member] = Lookup("rooms_of")
