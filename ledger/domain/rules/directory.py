"""Keeping the directory: accounts, rooms and members."""

from msgspec.structs import replace

from ledger.contract.directory import RemoveMember, SetAccount, SetMember, SetRoom
from ledger.contract.errors import Refusal
from ledger.domain.model import World
from ledger.domain.rules.cards import UNASSIGN_IN_LANE
from ledger.domain.rules.cascades import cascade
from ledger.domain.rules.permissions import WITHDRAW_IN_LANE
from ledger.domain.rules.rights import existing, membership
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.rules.wakes import CANCEL_QUEUED, CANCEL_WITHHELD
from ledger.domain.rules.windows import clear_assignment
from ledger.domain.state.directory import (
    Account,
    AccountSet,
    Member,
    MemberChanged,
    MemberJoined,
    MemberRemoved,
    Room,
    RoomSet,
    member_id,
)
from ledger.domain.state.lanes import lane_id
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
    if wanted.kind == "agent" and (wanted.owner is None or existing(world, Account, wanted.owner).is_agent):
        raise Refusal("invalid", "owner: an agent needs a person as its owner.")
    if wanted != present:
        world.record(Account, command.account, wanted)


def set_room(world: World, command: SetRoom) -> None:
    room = world.get(Room, command.room)
    present = room and RoomSet(room.name, room.mentions_only)
    wanted = replace(present or RoomSet(None, False), **command.given("name", "mentions_only"))
    if wanted != present:
        world.record(Room, command.room, wanted)


def set_member(world: World, command: SetMember) -> None:
    existing(world, Room, command.room)
    account = existing(world, Account, command.account)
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


def remove_member(world: World, command: RemoveMember) -> None:
    existing(world, Room, command.room)
    account = existing(world, Account, command.account)
    member = membership(world, command.room, account.id)
    if member is None:
        return
    world.record(Member, member.id, MemberRemoved())
    if account.is_agent:
        lane = lane_id(account.id, command.room)
        actions = (WITHDRAW_IN_LANE, CANCEL_WITHHELD, CANCEL_QUEUED)
        loops = [action.on(lane, "agent_removed", before=world.position) for action in actions]
        cascade(world, [*loops, UNASSIGN_IN_LANE.on(lane, account.id)])
        clear_assignment(world, account.id, command.room)


SUBJECT = Subject(
    (Account, Room, Member),
    (
        by_service(SetAccount, set_account, lambda command: [Account.stream(command.account)]),
        by_service(SetRoom, set_room, lambda command: [Room.stream(command.room)]),
        by_service(SetMember, set_member, lambda command: [Member.stream(member_id(command.room, command.account))]),
        by_service(RemoveMember, remove_member),
    ),
)
