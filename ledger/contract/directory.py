"""Accounts, rooms, members and tokens."""

from typing import Literal

from ledger.contract.base import Command, Done, Model, Page, Paged, Query, SetCommand
from ledger.contract.values import Flag, Id, Period, Text

AccountKind = Literal["person", "agent"]
Role = Literal["view", "edit", "admin"]


class SetAccount(SetCommand):
    """Make or change a person or an agent. An agent needs a person as its owner, and `kind` never changes."""

    account: Id
    kind: AccountKind
    name: Text | None = None
    owner: Id | None = None


class SetRoom(SetCommand):
    """Make or change a room. In a `mentions_only` room, only a mention wakes an agent."""

    room: Id
    name: Text | None = None
    mentions_only: Flag = False


class SetMember(SetCommand):
    """Add an account to a room, or change its role. A new or returning member has read everything so far."""

    room: Id
    account: Id
    role: Role = "edit"
    can_approve: Flag = False


class RemoveMember(Command[Done]):
    """End an account's access to a room, and an agent's open work there."""

    room: Id
    account: Id


class IssuedToken(Done):
    token: str


class IssueToken(Command[IssuedToken]):
    """Make a token that acts as an account. It is shown once."""

    id: Id
    account: Id
    read_only: Flag = False
    expires_in: Period | None = None


class RevokeToken(Command[Done]):
    """End a token, with its open streams and waits."""

    id: Id


class Me(Model):
    """Who the caller acts as. For the service token with no actor, `kind` is `service` and `id` is null."""

    id: str | None
    kind: Literal["person", "agent", "service"]
    name: str | None
    owner: str | None
    read_only: bool


class AccountView(Model):
    id: str
    kind: AccountKind
    name: str
    owner: str | None


class RoomView(Model):
    id: str
    name: str
    mentions_only: bool


class MemberView(Model):
    account: str
    name: str
    kind: AccountKind
    role: Role
    can_approve: bool


class RoomDetail(RoomView):
    members: list[MemberView]


class RoomPage(Page[RoomView]):
    pass


class AccountPage(Page[AccountView]):
    pass


class GetMe(Query[Me], path="/v1/me"):
    """Who the caller acts as."""


class ListRooms(Paged[RoomPage], path="/v1/rooms"):
    """The actor's rooms; for the service, all."""


class GetRoom(Query[RoomDetail], path="/v1/rooms/{id}"):
    """A room, with its members."""

    id: Id


class ListAgents(Paged[AccountPage], path="/v1/agents"):
    """A person's own agents; for an agent, itself; for the service, all."""
