"""A turn while it runs: its start, its signs of life, a stop, and its timers."""

from msgspec.structs import replace

from ledger.contract.errors import Refusal
from ledger.contract.turns import DismissTurn, ReportTurn, StartTurn, StopTurn
from ledger.domain.model import Instant, World
from ledger.domain.previews import preview
from ledger.domain.rules import answers, quotas
from ledger.domain.rules.cascades import cascade
from ledger.domain.rules.deliveries import own_delivery, watch_again
from ledger.domain.rules.leases import check_epoch, window_of
from ledger.domain.rules.permissions import WITHDRAW_IN_TURN
from ledger.domain.rules.rights import (
    existing,
    member_of,
    open_room,
    own_turn,
    require,
    visible_turn,
    who_is_told_of,
    who_stops,
)
from ledger.domain.rules.rule import Actor, Subject, by_account, by_agent, by_either, check_repeat
from ledger.domain.rules.sessions import turn_to
from ledger.domain.rules.timers import ledger_was_away, turn_is_alive, turn_waits
from ledger.domain.rules.turn_endings import interrupt, latest_of_session
from ledger.domain.rules.usage import title_session
from ledger.domain.state import turn_events as events
from ledger.domain.state.deliveries import Delivery, DeliveryServed
from ledger.domain.state.directory import Account
from ledger.domain.state.policies import policy_of
from ledger.domain.state.turns import ACTIVE_TURNS, Turn

_LONGEST_PROMPT = 2000


def _not_running(turn: Turn) -> Refusal:
    return Refusal("not_running", "Turn '{turn}' is {state}, and no longer runs.", turn=turn.id, state=turn.state)


def _join(world: World, actor: Account, turn: Turn, id: str) -> Turn:
    delivery = own_delivery(world, actor, id)
    if delivery.turn_id == turn.id:
        return turn
    if not turn.active:
        raise _not_running(turn)
    if delivery.room != turn.room:
        raise Refusal("invalid", "delivery: it is for another room. Start a turn in room '{room}'.", room=delivery.room)
    if delivery.turn_id or delivery.finish:
        raise Refusal("already_reported", "Delivery '{delivery}' has had its turn.", delivery=delivery.id)
    quotas.DELIVERIES_IN_TURN.check(len(turn.deliveries))
    world.cause, claim = delivery.position, delivery.claim
    joined = events.TurnJoined(delivery.id, claim.first_wake, claim.people, answers.questions_in(world, delivery))
    turn = world.record(Turn, turn.id, joined)
    world.record(Delivery, delivery.id, DeliveryServed(turn.id))
    if message := answers.first_post_since_claim(world, delivery):
        return world.record(Turn, turn.id, events.TurnAnswered(message.id, message.posted.number))
    return answers.chose_silence(world, turn, ()) if delivery.no_reply else turn


def start_turn(world: World, actor: Account, command: StartTurn) -> None:
    member_of(world, actor, command.room)
    window, policy = window_of(world, actor.id, command.window) if command.window else None, policy_of(world, actor.id)
    title, folder, branch = (text and preview(text) for text in (command.title, command.folder, command.branch))
    started = events.TurnStarted(
        actor.id, command.room, policy.quiet_after, policy.answer_within, command.window, command.epoch,
        command.session, title, folder, branch, command.delivery, command.lease, actor.owner,
    )  # fmt: skip
    if turn := world.get(Turn, command.id):
        known = {name: getattr(turn.start, name) for name in ("quiet_after", "answer_within", "owner")}
        erased = dict.fromkeys(("title", "folder", "branch") if turn.erased else ())
        check_repeat("turn", command.id, turn.start == replace(started, **known, **erased))
        return
    open_room(world, command.room)
    if window and command.epoch is not None:
        check_epoch(window, command.epoch)
    if command.session and (latest := latest_of_session(world, actor.id, command.session)):
        world.record(Turn, latest.id, events.TurnFollowed())
    quotas.TURNS.check(world.size(ACTIVE_TURNS, actor.id))
    turn = world.record(Turn, command.id, started)
    if command.delivery:
        _join(world, actor, turn, command.delivery)
    if command.session:
        turn_to(world, actor.id, command.session)
    if command.session and title:
        title_session(world, actor, command.session, title, command.room)


def _has_own_item(world: World, turn: Turn) -> bool:
    """A delivery that was never consumed is shown as blocked, and its turn's silence has the same cause."""
    return not turn.typed and all(each.state == "blocked" for each in world.get_all(Delivery, turn.deliveries))


def report_turn(world: World, actor: Account, command: ReportTurn) -> None:
    turn = own_turn(world, actor, command.turn)
    if command.delivery:
        turn = _join(world, actor, turn, command.delivery)
    if command.unwatched and turn.watched:
        world.record(Turn, turn.id, events.TurnUnwatched())
    if turn.state != "running":
        return
    prompt = command.at_host_prompt and command.at_host_prompt[:_LONGEST_PROMPT]
    if prompt != turn.prompt:
        turn = world.record(Turn, turn.id, events.TurnPromptClosed() if prompt is None else events.TurnPrompted(prompt))
    if command.quiet_for < turn.start.quiet_after or prompt is not None or turn_waits(world, turn):
        turn_is_alive(world, turn)
        for delivery in world.get_all(Delivery, turn.deliveries):
            later = world.now + delivery.claim.consume_within
            if delivery.in_flight and delivery.due_at and delivery.due_at < later:
                world.postpone(delivery, later)
    elif not turn.silent:
        world.record(Turn, turn.id, events.TurnSilent())
    elif turn.timer is not None:
        world.postpone(turn, world.now + turn.timer)


def stop_turn(world: World, actor: Actor, command: StopTurn) -> None:
    turn = visible_turn(world, actor, command.turn)
    allowed = not (actor and actor.is_agent) and who_stops(turn).allows(world, actor)
    require(allowed, "Only the agent's owner, a room admin or a person whom a turn serves may stop it.")
    if turn.state == "running":
        world.record(Turn, turn.id, events.TurnStopRequested())
        cascade(world, [WITHDRAW_IN_TURN.on(turn.id, "turn_stopped", before=world.position)])
    elif turn.state not in ("stopping", "stopped"):
        raise _not_running(turn)


def dismiss_turn(world: World, actor: Account, command: DismissTurn) -> None:
    turn = visible_turn(world, actor, command.turn)
    require(who_is_told_of(turn).allows(world, actor), "Only a person who is shown a turn's item may dismiss it.")
    if not turn.dismissed and (turn.trouble or (turn.typed and turn.state == "done")):
        world.record(Turn, turn.id, events.TurnDismissed())
        for id in turn.deliveries:
            watch_again(world, existing(world, Delivery, id))


def turn_timer_ended(world: World, turn: Turn, due: Instant) -> None:
    if turn.state == "running" and (turn_waits(world, turn) or (not turn.start.lease and _has_own_item(world, turn))):
        world.record(Turn, turn.id, events.TurnTimerStopped())
    elif ledger_was_away(world, due):
        world.record(Turn, turn.id, events.TurnResumed())
    elif turn.state == "stopping":
        world.record(Turn, turn.id, events.TurnStopUnconfirmed())
    elif turn.state == "done":
        world.record(Turn, turn.id, events.TurnUnanswered())
    elif turn.start.lease:
        cascade(world, interrupt(world, turn))
    else:
        world.record(Turn, turn.id, events.TurnSilent())


SUBJECT = Subject(
    (Turn,),
    (
        by_agent(StartTurn, start_turn, lambda command: [Turn.stream(command.id)]),
        by_account(ReportTurn, report_turn, lambda command: [Turn.stream(command.turn)]),
        by_either(StopTurn, stop_turn),
        by_account(DismissTurn, dismiss_turn),
    ),
    ((Turn, turn_timer_ended),),
)
