"""Recording model calls, and moving them between cards."""

from math import inf, nextafter
from typing import Literal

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
from ledger.domain.state.directory import Account
from ledger.domain.state.usage import CALLS_OF_SESSION, Usage, UsageReassigned, UsageRecorded, session_id
from ledger.domain.state.wakes import Wake

_Effect = Literal["added", "amended", "known", "foreign"]


def _check_card(facts: Facts, agent: Account, id: str) -> None:
    # An agent that has left a room still owes the usage of the cards that it held there.
    if not ((card := facts.get(Card, id)) and card.assignee == agent.id):
        visible(facts, agent, Card, id)


def _only_card_of(facts: Facts, agent: Account, id: str) -> str | None:
    delivery = facts.get(Delivery, id)
    if delivery is None or delivery.agent != agent.id:
        visible(facts, agent, Delivery, id)
        raise Refusal("forbidden", "Delivery '{id}' went to another agent. Name one of your own.", id=id)
    cards = {wake.made.card for wake in facts.get_all(Wake, delivery.claim.wakes) if wake.made.card}
    return cards.pop() if len(cards) == 1 else None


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
        max(known.input, again.input),
        max(known.output, again.output),
        max(known.cache_read, again.cache_read),
        max(known.cache_write_5m, again.cache_write_5m),
        max(known.cache_write_1h, again.cache_write_1h),
        known.partial and again.partial,
    )


def _record(world: World, agent: str, call: ModelCall, delivery_card: str | None) -> _Effect:
    known = world.get(Usage, call.id)
    recorded = UsageRecorded(
        agent,
        call.model,
        call.at.timestamp() if call.at else known.call.called_at if known else world.now,
        call.session,
        call.card,
        call.delivery,
        delivery_card,
        call.input,
        call.output,
        call.cache_read,
        call.cache_write_5m,
        call.cache_write_1h,
        call.partial,
    )
    if known:
        if known.call.agent != agent:
            return "foreign"
        recorded = _merged(known.call, recorded)
        if recorded == known.call:
            return "known"
    world.record(Usage, call.id, recorded)
    return "amended" if known else "added"


def _record_all(world: World, agent: Account, calls: list[ModelCall]) -> list[_Effect]:
    for card in {call.card: None for call in calls if call.card}:
        _check_card(world, agent, card)
    deliveries = {call.delivery: None for call in calls if call.delivery}
    card_of: dict[str | None, str | None] = {id: _only_card_of(world, agent, id) for id in deliveries}
    effects = [_record(world, agent.id, call, card_of.get(call.delivery)) for call in calls]
    # Each start or end of a card's work goes over its session's later calls again, all in one commit.
    for session in {call.session for call in calls if call.session and call.at and call.at.timestamp() > world.now}:
        ahead = (nextafter(world.now, inf), inf)
        limit = quotas.FUTURE_CALLS.limit
        quotas.FUTURE_CALLS.check(world.count(CALLS_OF_SESSION, session_id(agent.id, session), ahead, limit + 1) - 1)
    return effects


def record_usage(world: World, actor: Account, command: RecordUsage) -> None:
    if _record_all(world, actor, [command]) == ["foreign"]:
        raise Refusal("id_conflict", "Another agent has recorded the call '{id}'. Choose a new id.", id=command.id)


def record_calls(world: World, actor: Account, command: RecordCalls) -> CallsRecorded:
    effects = _record_all(world, actor, command.calls)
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
    (Usage,),
    (
        by_agent(RecordUsage, record_usage, lambda command: [Usage.stream(command.id)]),
        by_agent(RecordCalls, record_calls, lambda command: [Usage.stream(call.id) for call in command.calls]),
        by_either(ReassignUsage, reassign_usage),
    ),
)
