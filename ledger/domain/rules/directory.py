"""Keeping the directory: accounts, rooms and members."""

from msgspec.structs import replace

from ledger.contract.directory import SetAccount, SetMember, SetRoom
from ledger.contract.errors import Refusal
from ledger.domain.model import World
from ledger.domain.rules import leaving
from ledger.domain.rules.cascades import cascade
from ledger.domain.rules.rights import active_account, existing, membership
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.state.directory import (
    Account,
    AccountReactivated,
    AccountSet,
    Member,
    MemberChanged,
    MemberJoined,
    Room,
    RoomSet,
    member_id,
)
from ledger.domain.state.messages import messages_so_far


def set_account(world: World, command: SetAccount) -> None:
    account = world.get(Account, command.account)
    if account and account.kind != command.kind:
        raise Refusal(
            "kind_fixed",
            "'{account}' is of kind {kind} for good. Make a new account instead.",
            account=account.id,
            kind=account.kind,
        )
    present = account and AccountSet(account.kind, account.name, account.owner)
    wanted = replace(present or AccountSet(command.kind, None, None), **command.given("name", "owner"))
    if wanted.kind == "person" and wanted.owner is not None:
        raise Refusal("invalid", "owner: only an agent has one. Leave it out.")
    was_active = account is None or account.active
    active = command.given("active").get("active", was_active)
    if wanted.kind == "agent":
        owner = wanted.owner and (
            active_account(world, wanted.owner) if active else existing(world, Account, wanted.owner)
        )
        if not owner or owner.is_agent:
            raise Refusal("invalid", "owner: an agent needs a person as its owner.")
    if wanted != present:
        world.record(Account, command.account, wanted)
    if active and not was_active:
        world.record(Account, command.account, AccountReactivated())
    elif was_active and not active:
        cascade(world, leaving.deactivate(world, existing(world, Account, command.account)))
    elif present and present.owner != wanted.owner:
        cascade(world, leaving.cut_off(world, command.account))


def set_room(world: World, command: SetRoom) -> None:
    room = world.get(Room, command.room)
    present = room and room.terms
    wanted = replace(present or RoomSet(None, False), **command.given(*RoomSet.__struct_fields__))
    if wanted != present:
        world.record(Room, command.room, wanted)
    if wanted.archived and present and not present.archived:
        leaving.archive(world, command.room)


def set_member(world: World, command: SetMember) -> None:
    existing(world, Room, command.room)
    account = active_account(world, command.account)
    member = membership(world, command.room, account.id)
    present = member and MemberChanged(member.role, member.can_approve)
    wanted = replace(present or MemberChanged("edit", False), **command.given("role", "can_approve"))
    if command.can_approve and (account.is_agent or wanted.role == "view"):
        raise Refusal("invalid", "can_approve: only a person with the edit or admin role can approve.")
    if wanted.role == "view":
        wanted = MemberChanged("view", False)
    id = member_id(command.room, account.id)
    if member is None:
        read = messages_so_far(world, command.room)
        world.record(Member, id, MemberJoined(account.kind, wanted.role, wanted.can_approve, read))
        if account.is_agent:
            review_stand_ins(world, account.id)
    elif wanted != present:
        world.record(Member, id, wanted)


SUBJECT = Subject(
    (Account, Room, Member),
    (
        by_service(SetAccount, set_account, lambda command: [Account.stream(command.account)]),
        by_service(SetRoom, set_room, lambda command: [Room.stream(command.room)]),
        by_service(SetMember, set_member, lambda command: [Member.stream(member_id(command.room, command.account))]),
    ),
)
