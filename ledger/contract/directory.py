"""Accounts, rooms, members and tokens."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime
from pydantic_core import PydanticCustomError

from ledger.contract.base import Command, Done, Model, Page, Paged, Query, SetCommand
from ledger.contract.values import Flag, Id, Period, Text, at_most

AccountKind = Literal["person", "agent"]
Role = Literal["view", "edit", "admin"]


_is_link = re.compile(
    r"(?!(?:javascript|vbscript|data|file|blob):)[a-z][a-z0-9+.-]{0,30}://[^\x00-\x20\x7f]{1,2000}"
).fullmatch


def _link(text: str) -> str:
    if not _is_link(text):
        raise PydanticCustomError("link", "give an address such as https://chat.example.com/31?m={message}")
    return text


class SetAccount(SetCommand):
    """Make or change a person or an agent. An agent needs a person as its owner, and `kind` never changes.

    A new owner ends the agent's tokens and windows. `active` brings a deactivated account back, or deactivates one.
    """

    account: Id
    kind: AccountKind
    name: Text | None = None
    owner: Id | None = None
    active: Flag = True


class DeactivateAccount(Command[Done]):
    """End an account's tokens, sessions, channels, windows and memberships.

    A person's agents go to `successor`, or are deactivated too.
    """

    account: Id
    successor: Id | None = None


class EraseAccount(Command[Done]):
    """Blank a deactivated account's name, and every text that it wrote. Ids, times and token counts stay."""

    account: Id


class SetRoom(SetCommand):
    """Make or change a room. In a `mentions_only` room, only a mention wakes an agent.

    An `archived` room has no inbox items and takes no new work. In a `mirrored` one only the platform posts, and
    `reply_with` tells agents how to answer. `url` leads back to the platform, with `{message}` filled in.
    """

    room: Id
    name: Text | None = None
    mentions_only: Flag = False
    archived: Flag = False
    mirrored: Flag = False
    reply_with: Annotated[Text, at_most(2000)] | None = None
    url: Annotated[Text, AfterValidator(_link)] | None = None


class EraseRoom(Command[Done]):
    """Blank an archived room's name, and every text that it holds. Ids, times and token counts stay."""

    room: Id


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
    active: bool = True


class TokenView(Model):
    id: str
    account: str
    read_only: bool
    at: AwareDatetime
    expires_at: AwareDatetime | None


class RoomView(Model):
    """For one of its two members, a room with no name is named after the other."""

    id: str
    name: str
    mentions_only: bool
    archived: bool = False
    mirrored: bool = False
    reply_with: str | None = None
    url: str | None = None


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


class TokenPage(Page[TokenView]):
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


class ListAccounts(Paged[AccountPage], path="/v1/accounts"):
    """For the service: every account, deactivated ones too."""

    FOR_SERVICE = True


class ListTokens(Paged[TokenPage], path="/v1/tokens"):
    """For the service: the tokens that work, without their secrets. Panel sessions are among them."""

    FOR_SERVICE = True

    account: Id | None = None
