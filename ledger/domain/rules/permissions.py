"""Asking for, and giving, a person's decision."""

from msgspec.structs import replace

from ledger.contract.errors import Refusal
from ledger.contract.permissions import (
    DecidePermission,
    RequestPermission,
    WithdrawPermission,
)
from ledger.domain.model import Instant, Stamp, World
from ledger.domain.rules import quotas
from ledger.domain.rules.cascades import Action
from ledger.domain.rules.leases import check_epoch, window_of
from ledger.domain.rules.rights import (
    existing,
    may_decide,
    member_of,
    open_room,
    own_turn,
    owns,
    require,
    visible_permission,
)
from ledger.domain.rules.rule import Subject, by_account, by_agent, check_repeat
from ledger.domain.rules.standing_rules import answer_by_rules, was_begun_by
from ledger.domain.rules.timers import card_wait_ended, turn_is_alive, turn_wait_ended, window_wait_ended
from ledger.domain.rules.wakes import card_in_room, refuse_finished
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import APPROVERS_IN_ROOM, Account
from ledger.domain.state.lanes import Lane, lane_id
from ledger.domain.state.permissions import (
    PENDING_AT_WINDOW,
    PENDING_IN_LANE,
    PENDING_IN_TURN,
    PENDING_ON_CARD,
    Permission,
    PermissionAnsweredAtTerminal,
    PermissionDecided,
    PermissionExpired,
    PermissionOverdue,
    PermissionRequested,
    PermissionWithdrawn,
    WithdrawCause,
)
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turn_events import TurnAwaitsApproval
from ledger.domain.state.turns import SERVING_LANE, Turn

_DECIDERS_NAMED = 5


def _settle(
    world: World, permission: Permission, event: PermissionDecided | PermissionExpired | PermissionWithdrawn
) -> None:
    world.record(Permission, permission.id, event)
    if window := permission.request.window:
        window_wait_ended(world, window)
    if card := permission.request.card:
        card_wait_ended(world, world.get(Card, card))
    if turn := permission.request.turn:
        turn_wait_ended(world, existing(world, Turn, turn))


def _withdraw(world: World, permission: Permission, cause: WithdrawCause) -> None:
    if permission.state == "pending":
        _settle(world, permission, PermissionWithdrawn(cause))


WITHDRAW_AT_WINDOW = Action("withdraw_at_window", PENDING_AT_WINDOW, _withdraw)
WITHDRAW_IN_LANE = Action("withdraw_in_lane", PENDING_IN_LANE, _withdraw)
WITHDRAW_IN_TURN = Action("withdraw_in_turn", PENDING_IN_TURN, _withdraw)
WITHDRAW_ON_CARD = Action("withdraw_on_card", PENDING_ON_CARD, _withdraw)


def request_permission(world: World, actor: Account, command: RequestPermission) -> None:
    member_of(world, actor, command.room)
    window = window_of(world, actor.id, command.window) if command.window else None
    card = card_in_room(world, command.card, command.room) if command.card else None
    request = PermissionRequested(
        agent=actor.id,
        room=command.room,
        kind=command.kind,
        tool=command.tool,
        input=command.input,
        window=command.window,
        epoch=command.epoch,
        card=command.card,
        cwd=command.cwd,
        expires_in=command.expires_in,
        takes_note=command.takes_note,
        terminal_only=command.terminal_only,
        subagent=command.subagent,
        real_path=command.real_path,
        follows_rules=command.follows_rules,
    )
    if permission := world.get(Permission, command.id):
        kept = replace(request, input={}, real_path=None, cwd=permission.request.cwd) if permission.erased else request
        same = replace(permission.request, turn=None, overdue_after=None, by_owner=False) == kept
        check_repeat("permission", command.id, same and command.turn in (None, permission.request.turn))
        return
    open_room(world, command.room)
    if window and command.epoch is not None:
        check_epoch(window, command.epoch)
    if card:
        refuse_finished(card)
    quotas.PERMISSIONS.check(world.size(PENDING_IN_LANE, lane_id(actor.id, command.room)))
    if turn := _turn_that_asks(world, actor, command):
        by_owner = not command.mixed_turn and was_begun_by(world, turn, actor.owner)
        request = replace(
            request, turn=turn.id, overdue_after=policy_of(world, actor.id).overdue_after, by_owner=by_owner
        )
    world.cause = turn.position if turn else _claim_of_running_turn(world, actor.id, command.room)
    permission = world.record(Permission, command.id, request)
    if turn:
        turn_is_alive(world, turn)
    if turn and turn.state == "stopping":
        _withdraw(world, permission, "turn_stopped")
    elif answer := answer_by_rules(world, request):
        world.record(Permission, permission.id, answer)


def _turn_that_asks(world: World, actor: Account, command: RequestPermission) -> Turn | None:
    """One that is not named is the only one that serves this room at the request's window."""
    if command.turn:
        return own_turn(world, actor, command.turn)
    serving = world.find(SERVING_LANE, lane_id(actor.id, command.room), 2) if command.window else ()
    return serving[0] if len(serving) == 1 and serving[0].start.window == command.window else None


def _claim_of_running_turn(world: World, agent: str, room: str) -> int | None:
    """Some hosts never report a turn's end, so the next claim stands for it."""
    lane = world.get(Lane, lane_id(agent, room))
    delivery = world.get(Delivery, lane.pace.delivery) if lane and lane.pace.delivery else None
    return delivery.position if delivery and delivery.turn is None else None


def _refuse_what_the_host_cannot_follow(request: PermissionRequested, command: DecidePermission) -> None:
    if request.terminal_only:
        raise Refusal("invalid", "This agent's host takes the answer only at its own terminal. Answer it there.")
    # The note may be a condition of the approval.
    if command.decision in ("approved", "approved_for_session") and command.message and request.takes_note != "always":
        raise Refusal("invalid", "This agent's host cannot pass on a note with an approval. Leave it out, or deny.")


def _already_settled(permission: Permission) -> Refusal:
    id, told = permission.id, permission.terminal_answer
    if told:
        how = "allowed at the terminal, and ran" if told == "allowed" else f"{told} at the terminal"
        return Refusal(
            "already_settled", "Request '{permission}' is already settled: it was {how}.", permission=id, how=how
        )
    how = (
        f"{permission.answer.decision} by {permission.decided_by or 'a rule'}"
        if permission.answer
        else permission.state
    )
    return Refusal(
        "already_settled",
        "Request '{permission}' is already settled: {how}. The agent has to ask again.",
        permission=id,
        how=how,
    )


def decide_permission(world: World, actor: Account, command: DecidePermission) -> None:
    permission = visible_permission(world, actor, command.permission)
    require(may_decide(world, actor, permission), "An agent never decides its own request. Wait for a person.")
    if command.decision == "approved_for_session" or command.updated_input is not None:
        require(
            owns(world, actor, permission.agent),
            "approved_for_session and updated_input reach beyond this room, so only the agent's owner may use them.",
        )
    answer = PermissionDecided(command.decision, command.message, command.updated_input, command.answers)
    if permission.state == "pending" and permission.expires_at <= world.now:
        # Its deadline may be waiting behind others, or be parked.
        permission = permission.evolve(PermissionExpired(), Stamp(world.position, world.now, None))
    if permission.state == "pending":
        _refuse_what_the_host_cannot_follow(permission.request, command)
        _settle(world, permission, answer)
    elif permission.terminal_answer or (permission.decided_by, permission.answer) != (actor.id, answer):
        raise _already_settled(permission).with_facts(state=permission.state, decided_by=permission.decided_by)


def withdraw_permission(world: World, actor: Account, command: WithdrawPermission) -> None:
    permission = visible_permission(world, actor, command.permission)
    require(actor.id == permission.agent, "Only its agent withdraws a request. Deny it instead.")
    _withdraw(world, permission, "withdrawn")
    known, told = permission.terminal_answer, command.terminal_answer
    if told and told != known and known in (None, "answered"):
        world.record(Permission, permission.id, PermissionAnsweredAtTerminal(told))


def _awaits_approval(world: World, permission: Permission) -> TurnAwaitsApproval:
    owner = existing(world, Account, permission.agent).owner or ""
    approvers = [member.account for member in world.find(APPROVERS_IN_ROOM, permission.room, _DECIDERS_NAMED)]
    deciders = tuple(dict.fromkeys([owner, *approvers]))
    return TurnAwaitsApproval(deciders, ", ".join(each.display_name[:60] for each in world.get_all(Account, deciders)))


def permission_aged(world: World, permission: Permission, due: Instant) -> None:
    if permission.expires_at <= world.now:
        _settle(world, permission, PermissionExpired())
        return
    world.record(Permission, permission.id, PermissionOverdue())
    turn = existing(world, Turn, permission.request.turn or "")
    if turn.state == "running" and not turn.deciders:
        world.record(Turn, turn.id, _awaits_approval(world, permission))


SUBJECT = Subject(
    (Permission,),
    (
        by_agent(RequestPermission, request_permission, lambda command: [Permission.stream(command.id)]),
        by_account(DecidePermission, decide_permission, lambda command: [Permission.stream(command.permission)]),
        by_account(WithdrawPermission, withdraw_permission),
    ),
    ((Permission, permission_aged),),
)
