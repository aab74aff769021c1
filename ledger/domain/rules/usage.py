"""Recording model calls, and moving them between cards."""

from collections.abc import Sequence
from functools import cache, partial
from math import inf, nextafter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ledger.contract.counts import merged_counts
from ledger.contract.errors import Refusal
from ledger.contract.usage import CallsRecorded, ModelCall, Reassigned, ReassignUsage, RecordCalls, RecordUsage
from ledger.contract.values import as_time
from ledger.domain.model import Facts, World
from ledger.domain.rules import quotas
from ledger.domain.rules.cascades import Action, cascade
from ledger.domain.rules.rights import known_agent, owns, require, visible
from ledger.domain.rules.rule import Actor, Subject, by_agent, by_either
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Member, member_id
from ledger.domain.state.session_titles import SessionTitle, SessionTitled
from ledger.domain.state.turns import LATEST_IN_SESSION
from ledger.domain.state.usage import CALLS_OF_SESSION, Usage, UsageReassigned, UsageRecorded, UsageReplaced, session_id
from ledger.domain.state.wakes import Wake

_Effect = Literal["added", "amended", "known", "foreign"]


def _check_card(facts: Facts, agent: Account, id: str) -> None:
    # An agent that has left a room still owes the usage of the cards that it held there.
    if not ((card := facts.get(Card, id)) and card.assignee == agent.id):
        visible(facts, agent, Card, id)


class _Origin(NamedTuple):
    """What a call's delivery, room or session says of it."""

    room: str | None = None
    card: str | None = None


def _of_delivery(facts: Facts, agent: Account, id: str) -> _Origin:
    delivery = facts.get(Delivery, id)
    if delivery is None or delivery.agent != agent.id:
        visible(facts, agent, Delivery, id)
        raise Refusal("forbidden", "Delivery '{id}' went to another agent. Name one of your own.", id=id)
    cards = {wake.made.card for wake in facts.get_all(Wake, delivery.claim.wakes) if wake.made.card}
    return _Origin(delivery.room, cards.pop() if len(cards) == 1 else None)


def _origin(facts: Facts, agent: Account, delivery: str | None, room: str | None, session: str | None) -> _Origin:
    if delivery:
        return _of_delivery(facts, agent, delivery)
    if room:  # an agent that has left it still owes its usage, but to no room that it was never in
        return _Origin(room if facts.get(Member, member_id(room, agent.id)) else None)
    turns = facts.find(LATEST_IN_SESSION, session_id(agent.id, session), 1) if session else ()
    return _Origin(turns[0].room if turns else None)


def _merged(known: UsageRecorded, again: UsageRecorded) -> UsageRecorded:
    # A fork repeats its parent's calls at later times, and they stay in the session that made them.
    first, second = (again, known) if again.called_at < known.called_at else (known, again)
    delivered = known if known.delivery_card or (not again.delivery_card and known.delivery) else again
    return UsageRecorded(
        known.agent,
        known.model,
        first.called_at,
        first.session or second.session,
        known.card or again.card,
        delivered.delivery,
        delivered.delivery_card,
        *merged_counts(again if known.unitemized and again.unitemized else known, again),
        known.partial and again.partial,
        known.speed or again.speed,
        known.provider or again.provider,
        known.project or again.project,
        delivered.room if delivered.delivery else known.room or again.room,
        known.unitemized,
    )


def _take_over(world: World, id: str, call: UsageRecorded, replaces: Sequence[str]) -> tuple[UsageRecorded, str | None]:
    """Gives the call with the cards of those that it replaces, and where a person had moved them."""
    moved_to = None
    for old in world.get_all(Usage, replaces):
        if old.id != id and old.call.agent == call.agent and not old.replaced:
            world.record(Usage, old.id, UsageReplaced(id))
            call, moved_to = replace(call, card=old.call.card or call.card), moved_to or old.moved_to
            if old.call.delivery and not call.delivery:
                call = replace(call, delivery=old.call.delivery, delivery_card=old.call.delivery_card)
    return call, moved_to


def _record(world: World, agent: str, call: ModelCall, origin: _Origin) -> _Effect:
    known, moved_to = world.get(Usage, call.id), None
    if known and known.call.agent != agent:
        return "foreign"
    # A record of another agent's, under an id that it replaces, already counts this call.
    if (
        call.replaces
        and not known
        and any(each.call.agent != agent for each in world.get_all(Usage, call.replaces) if not each.replaced)
    ):
        return "foreign"
    recorded = UsageRecorded(
        agent,
        call.model,
        call.at.timestamp() if call.at else known.call.called_at if known else world.now,
        call.session,
        call.card,
        call.delivery,
        origin.card,
        call.input,
        call.output,
        call.cache_read,
        call.cache_write_5m,
        call.cache_write_1h,
        call.web_searches,
        call.partial,
        call.speed,
        call.provider,
        call.project,
        origin.room,
        call.unitemized,
    )
    if known and known.replaced:
        return "known"
    position = world.position
    if call.replaces:
        recorded, moved_to = _take_over(world, call.id, recorded, call.replaces)
    is_new = known is None and world.position == position
    if known is None or (recorded := _merged(known.call, recorded)) != known.call:
        world.record(Usage, call.id, recorded)
    if moved_to and not (known and known.moved_to):
        world.record(Usage, call.id, UsageReassigned(moved_to))
    return "added" if is_new else "amended" if world.position > position else "known"


def _record_all(world: World, agent: Account, calls: list[ModelCall]) -> list[_Effect]:
    for card in {call.card: None for call in calls if call.card}:
        _check_card(world, agent, card)
    origin = cache(partial(_origin, world, agent))
    effects = [_record(world, agent.id, call, origin(call.delivery, call.room, call.session)) for call in calls]
    # Each start or end of a card's work goes over its session's later calls again, all in one commit.
    for session in {call.session for call in calls if call.session and call.at and call.at.timestamp() > world.now}:
        ahead = (nextafter(world.now, inf), inf)
        limit = quotas.FUTURE_CALLS.limit
        quotas.FUTURE_CALLS.check(world.count(CALLS_OF_SESSION, session_id(agent.id, session), ahead, limit + 1) - 1)
    return effects


def title_session(world: World, agent: Account, session: str, title: str, room: str | None = None) -> None:
    """A turn's title, which comes with its room, only fills in a missing one. One that was erased stays so."""
    known = world.get(SessionTitle, id := session_id(agent.id, session))
    if known is None or (room is None and known.title not in ("", title)):
        world.record(SessionTitle, id, SessionTitled(agent.id, title, agent.owner, room))


def record_usage(world: World, actor: Account, command: RecordUsage) -> None:
    if _record_all(world, actor, [command]) == ["foreign"]:
        raise Refusal("id_conflict", "Another agent has recorded the call '{id}'. Choose a new id.", id=command.id)


def record_calls(world: World, actor: Account, command: RecordCalls) -> CallsRecorded:
    effects = _record_all(world, actor, command.calls)
    for session, title in command.titles.items():
        title_session(world, actor, session, title)
    foreign = [call.id for call, effect in zip(command.calls, effects, strict=True) if effect == "foreign"]
    added, amended = effects.count("added"), effects.count("amended")
    return CallsRecorded(position=world.position, at=as_time(world.now), added=added, amended=amended, foreign=foreign)


def _move(world: World, usage: Usage, card: str) -> None:
    if usage.moved_to != card:
        world.record(Usage, usage.id, UsageReassigned(card))


_MOVE_CALLS = Action("move_calls", CALLS_OF_SESSION, _move)


def reassign_usage(world: World, actor: Actor, command: ReassignUsage) -> Reassigned:
    agent = known_agent(world, actor, command.agent)
    require(actor is None or owns(world, actor, agent.id), "Only an agent's owner may reassign its usage.")
    card = visible(world, actor, Card, command.card)
    since, until = (time.timestamp() if time else None for time in (command.since, command.until))
    session = session_id(agent.id, command.session)
    ranks = (-inf if since is None else since, inf if until is None else until)
    matching = world.count(CALLS_OF_SESSION, session, ranks, quotas.CALLS_MOVED.limit + 1)
    quotas.CALLS_MOVED.check(matching - 1)
    cascade(world, [_MOVE_CALLS.on(session, card.id, since=since, before=until)])
    return Reassigned(position=world.position, calls=matching)


SUBJECT = Subject(
    (Usage, SessionTitle),
    (
        by_agent(RecordUsage, record_usage, lambda command: [Usage.stream(command.id)]),
        by_agent(
            RecordCalls,
            record_calls,
            lambda command: [Usage.stream(id) for call in command.calls for id in (call.id, *call.replaces)],
        ),
        by_either(ReassignUsage, reassign_usage),
    ),
)
