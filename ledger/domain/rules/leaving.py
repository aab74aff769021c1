"""What ends when an account leaves a room, is deactivated or changes hands, and when a room is archived."""

from ledger.contract.directory import DeactivateAccount, RemoveMember
from ledger.contract.errors import Refusal
from ledger.contract.sign_in import SignOut
from ledger.domain.model import World
from ledger.domain.rules.availability import make_available
from ledger.domain.rules.cards import UNASSIGN_IN_LANE
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.permissions import WITHDRAW_IN_LANE
from ledger.domain.rules.rights import active_account, existing, membership
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.sign_in import sign_out
from ledger.domain.rules.standing_rules import END_RULES
from ledger.domain.rules.turn_endings import interrupt
from ledger.domain.rules.wakes import CANCEL_QUEUED, CANCEL_WITHHELD
from ledger.domain.rules.windows import clear_assignment, end_epoch
from ledger.domain.state.cascades import Loop
from ledger.domain.state.directory import (
    AGENTS_IN_ROOM,
    AGENTS_OF,
    ROOMS_OF,
    Account,
    AccountDeactivated,
    AccountSet,
    Member,
    MemberRemoved,
    Room,
)
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.pushes import CHANNELS_OF, Channel, ChannelRemoved
from ledger.domain.state.schedules import SCHEDULES_OF, ReportCancelled, Schedule
from ledger.domain.state.tokens import TOKENS_OF, Token, TokenRevoked
from ledger.domain.state.turn_events import TurnSessionEnded
from ledger.domain.state.turns import ACTIVE_TURNS, OPEN_SESSIONS, Turn
from ledger.domain.state.windows import ONLINE_WINDOWS, Window, WindowClosed


def _open_work(world: World, member: Member, cause: str) -> list[Loop]:
    lane, actions = lane_id(member.account, member.room), (WITHDRAW_IN_LANE, CANCEL_WITHHELD, CANCEL_QUEUED)
    return [action.on(lane, cause, before=world.position) for action in actions]


def _leave(world: World, member: Member, _: str = "") -> list[Loop]:
    world.record(Member, member.id, MemberRemoved())
    cards = UNASSIGN_IN_LANE.on(lane_id(member.account, member.room), member.account)
    if member.kind == "person":
        return [] if existing(world, Account, member.account).active else [cards]
    loops = [*_open_work(world, member, "agent_removed"), cards]
    clear_assignment(world, member.account, member.room)
    return loops


def remove_member(world: World, command: RemoveMember) -> None:
    existing(world, Room, command.room)
    existing(world, Account, command.account)
    if member := membership(world, command.room, command.account):
        cascade(world, _leave(world, member))


def _revoke(world: World, token: Token, _: str) -> None:
    world.record(Token, token.id, TokenRevoked())


def _close(world: World, window: Window, _: str) -> None:
    end_epoch(world, window.id, WindowClosed())


def _end_session(world: World, turn: Turn, position: str) -> None:
    if turn.position < int(position):
        world.record(Turn, turn.id, TurnSessionEnded())


def _withdraw(world: World, member: Member, position: str) -> list[Loop]:
    return [WITHDRAW_IN_LANE.on(lane_id(member.account, member.room), "window_ended", before=int(position))]


_REVOKE = Action("revoke_tokens", TOKENS_OF, _revoke)
_CLOSE = Action("close_windows", ONLINE_WINDOWS, _close)
_INTERRUPT = Action("interrupt_turns", ACTIVE_TURNS, lambda world, turn, _: interrupt(world, turn))
_END_SESSIONS = Action("end_sessions", OPEN_SESSIONS, _end_session)
_WITHDRAW = Action("withdraw_everywhere", ROOMS_OF, _withdraw)
_LEAVE = Action("leave_rooms", ROOMS_OF, _leave)
_ARCHIVE = Action("archive_lanes", AGENTS_IN_ROOM, _open_work)


def cut_off(world: World, account: str) -> list[Loop]:
    """Ends all that runs as an account on somebody's machine."""
    now = world.position + 1
    running = [action.on(account, before=now) for action in (_REVOKE, _CLOSE, _INTERRUPT, END_RULES)]
    return [*running, _END_SESSIONS.on(account, str(now)), _WITHDRAW.on(account, str(now))]


def archive(world: World, room: str) -> None:
    cascade(world, [_ARCHIVE.on(room, "room_archived")])


def deactivate(world: World, account: Account, successor: str = "") -> list[Loop]:
    world.record(Account, account.id, AccountDeactivated())
    sign_out(world, SignOut(account=account.id))
    for channel in world.find(CHANNELS_OF, account.id):
        world.record(Channel, channel.id, ChannelRemoved())
    for schedule in world.find(SCHEDULES_OF, account.id):
        world.record(Schedule, schedule.id, ReportCancelled())
    make_available(world, account.id)
    rooms = _LEAVE.on(account.id, before=world.position)
    return [*cut_off(world, account.id), _PASS_ON.on(account.id, successor), rooms]


def _pass_on(world: World, agent: Account, successor: str) -> list[Loop]:
    if not successor or not existing(world, Account, successor).active:
        return deactivate(world, agent)
    world.record(Account, agent.id, AccountSet(agent.kind, agent.name, successor))
    return cut_off(world, agent.id)


_PASS_ON: Action[Account] = Action("pass_on_agents", AGENTS_OF, _pass_on)


def deactivate_account(world: World, command: DeactivateAccount) -> None:
    account, successor = existing(world, Account, command.account), command.successor
    if not account.active:
        return
    if successor and (account.is_agent or successor == account.id or active_account(world, successor).is_agent):
        raise Refusal("invalid", "successor: only a person has one, and it is another person.")
    cascade(world, deactivate(world, account, successor or ""))


SUBJECT = Subject(rules=(by_service(RemoveMember, remove_member), by_service(DeactivateAccount, deactivate_account)))
