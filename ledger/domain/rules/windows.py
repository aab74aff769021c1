"""Opening, keeping and assigning windows."""

from ledger.contract.errors import Refusal
from ledger.contract.turns import EndSession
from ledger.contract.windows import AssignWindow, CloseWindow, Epoch, OpenWindow, RenewWindow, Revision
from ledger.domain.model import Instant, World
from ledger.domain.rules import quotas
from ledger.domain.rules.cascades import cascade
from ledger.domain.rules.leases import check_epoch, window_of
from ledger.domain.rules.permissions import WITHDRAW_AT_WINDOW
from ledger.domain.rules.rights import known_agent, named_member, require
from ledger.domain.rules.rule import Actor, Subject, by_agent, by_either
from ledger.domain.rules.sessions import window_of_session
from ledger.domain.rules.stand_ins import review_stand_ins
from ledger.domain.rules.timers import ledger_was_away
from ledger.domain.rules.turn_endings import END_TURNS_AT_WINDOW, latest_of_session
from ledger.domain.state.directory import Account
from ledger.domain.state.lanes import REFUSED_LANES, Lane, LaneCleared
from ledger.domain.state.turn_events import TurnSessionEnded
from ledger.domain.state.turns import Turn
from ledger.domain.state.windows import (
    ONLINE_WINDOWS,
    Assignment,
    Window,
    WindowAssigned,
    WindowClosed,
    WindowLapsed,
    WindowLeaseRestarted,
    WindowOpened,
    assignment_id,
)
from ledger.phrase import Phrase


def end_epoch(world: World, window: str, event: WindowOpened | WindowClosed | WindowLapsed) -> None:
    ended, position = world.record(Window, window, event), world.position
    requests = WITHDRAW_AT_WINDOW.on(window, "window_ended", before=position)
    cascade(world, [requests, END_TURNS_AT_WINDOW.on(window, ended.state, before=position)])
    review_stand_ins(world, ended.agent)


def open_window(world: World, actor: Account, command: OpenWindow) -> Epoch:
    window = world.get(Window, command.id)
    if window and window.agent != actor.id:
        raise Refusal("id_conflict", "The window id '{id}' belongs to another agent. Choose a new id.", id=command.id)
    if window is None or window.state != "online":
        quotas.WINDOWS.check(world.size(ONLINE_WINDOWS, actor.id))
    epoch = window.epoch + 1 if window else 1
    opened = WindowOpened(actor.id, command.kind, epoch, command.lease, command.consume_within, command.session)
    end_epoch(world, command.id, opened)
    for lane in world.find(REFUSED_LANES, actor.id):
        world.record(Lane, lane.id, LaneCleared())
    return Epoch(position=world.position, epoch=epoch)


def renew_window(world: World, actor: Account, command: RenewWindow) -> None:
    window = check_epoch(window_of(world, actor.id, command.window), command.epoch)
    world.postpone(window, world.now + window.lease)


def close_window(world: World, actor: Account, command: CloseWindow) -> None:
    window = window_of(world, actor.id, command.window)
    if window.state == "closed" and window.epoch == command.epoch:
        return
    check_epoch(window, command.epoch)
    end_epoch(world, window.id, WindowClosed())


def end_session(world: World, actor: Account, command: EndSession) -> None:
    if (turn := latest_of_session(world, actor.id, command.session)) and not turn.session_ended:
        world.record(Turn, turn.id, TurnSessionEnded())
    if window := window_of_session(world, actor.id, command.session):
        end_epoch(world, window.id, WindowClosed())


def assign_window(world: World, actor: Actor, command: AssignWindow) -> Revision:
    agent = known_agent(world, actor, command.agent)
    require(
        actor is None or actor.id in (agent.id, agent.owner),
        "Only '{agent}' or its owner assigns its windows.",
        agent=agent.id,
    )
    if command.room is not None:
        named_member(world, command.room, agent.id)
    if command.window is not None:
        window_of(world, agent.id, command.window)
    id = assignment_id(agent.id, command.room)
    present = world.get(Assignment, id) or Assignment(id)
    if command.revision == present.revision:
        present = world.record(Assignment, id, WindowAssigned(command.window, present.revision + 1))
        review_stand_ins(world, agent.id)
    elif (command.revision + 1, command.window) != (present.revision, present.window):
        detail = Phrase(
            "The assignment is at revision {revision}. Look at it again, then send that revision.",
            revision=present.revision,
        )
        raise Refusal("stale_revision", detail).with_facts(revision=present.revision)
    return Revision(position=world.position, revision=present.revision)


def clear_assignment(world: World, agent: str, room: str) -> None:
    assignment = world.get(Assignment, assignment_id(agent, room))
    if assignment and assignment.window:
        world.record(Assignment, assignment.id, WindowAssigned(None, assignment.revision + 1))


def lease_ended(world: World, window: Window, due: Instant) -> None:
    if ledger_was_away(world, due):
        world.record(Window, window.id, WindowLeaseRestarted())
    else:
        end_epoch(world, window.id, WindowLapsed())


SUBJECT = Subject(
    (Window, Assignment),
    (
        by_agent(OpenWindow, open_window, lambda command: [Window.stream(command.id)]),
        by_agent(RenewWindow, renew_window),
        by_agent(CloseWindow, close_window),
        by_agent(EndSession, end_session),
        by_either(AssignWindow, assign_window),
    ),
    ((Window, lease_ended),),
)
