"""The rulebook. Its one list of subjects yields the routes, the OpenAPI document, the batch and the event types."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.domain.model import Aggregate, Event, Instant, World
from ledger.domain.rules import (
    agent_budgets,
    answers,
    availability,
    budgets,
    cards,
    cascades,
    claims,
    clock,
    deliveries,
    directory,
    erasure,
    leaving,
    messages,
    mirror,
    permissions,
    policies,
    pushes,
    retention,
    schedules,
    sign_in,
    snoozes,
    sources,
    standing_rules,
    tokens,
    turn_endings,
    turns,
    usage,
    wakes,
    windows,
)
from ledger.domain.rules.rights import active_account, existing
from ledger.domain.rules.rule import Actor, Caller, Rule, Subject
from ledger.domain.state.clock import Clock
from ledger.domain.state.tokens import Token

SUBJECTS = (
    directory.SUBJECT,
    leaving.SUBJECT,
    erasure.SUBJECT,
    sources.SUBJECT,
    tokens.SUBJECT,
    messages.SUBJECT,
    windows.SUBJECT,
    wakes.SUBJECT,
    claims.SUBJECT,
    deliveries.SUBJECT,
    turns.SUBJECT,
    turn_endings.SUBJECT,
    answers.SUBJECT,
    availability.SUBJECT,
    policies.SUBJECT,
    permissions.SUBJECT,
    standing_rules.SUBJECT,
    mirror.SUBJECT,
    cards.SUBJECT,
    snoozes.SUBJECT,
    usage.SUBJECT,
    budgets.SUBJECT,
    agent_budgets.SUBJECT,
    schedules.SUBJECT,
    sign_in.SUBJECT,
    pushes.SUBJECT,
    retention.SUBJECT,
    cascades.SUBJECT,
    Subject((Clock,)),
)

RULES: dict[str, Rule] = {rule.command.NAME: rule for subject in SUBJECTS for rule in subject.rules}
_ALL_RULES = RULES | {rule.command.NAME: rule for subject in SUBJECTS for rule in subject.internal}
AGGREGATES: dict[str, type[Aggregate]] = {kind.KIND: kind for subject in SUBJECTS for kind in subject.aggregates}
EVENTS: dict[str, type[Event]] = {event.TYPE: event for kind in AGGREGATES.values() for event in kind.event_types()}
_DEADLINES = {kind: handler for subject in SUBJECTS for kind, handler in subject.deadlines}
_DEADLINES[Clock] = partial(clock.review_timers, AGGREGATES)


def needs(command: Command[Any]) -> Iterable[str]:
    rule = _ALL_RULES[command.NAME]
    return rule.needs(command) if rule.needs else ()


def admit(world: World, caller: Caller, command: Command[Any]) -> Actor:
    """Who acts, provided that this caller may send this kind of command at all."""
    world.by_service = caller.token is None
    if caller.token is not None:
        # Checked here, under the lock, so that no command is decided after its token's revocation.
        if not existing(world, Token, caller.token).is_valid(world.now):
            raise tokens.unauthenticated()
        if caller.read_only:
            raise Refusal("forbidden", "This token is read-only. Use one that may run commands.")
        if command.needs_service_token:
            raise Refusal("forbidden", "Only the service token may load history. Leave out silent and at.")
    id = caller.acting_as(command.actor)
    actor = None if id is None else active_account(world, id)
    match _ALL_RULES[command.NAME].who:
        case "service" if actor:
            raise Refusal("forbidden", "Only the service token, with no actor, may run {name}.", name=command.NAME)
        case "account" | "agent" if actor is None:
            raise Refusal("forbidden", "{name} is run by an account. Name one as actor.", name=command.NAME)
        case "agent" if actor and not actor.is_agent:
            raise Refusal("forbidden", "Only an agent may run {name}. Act as the agent.", name=command.NAME)
    return actor


def decide(world: World, actor: Actor, command: Command[Any]) -> Done:
    return _ALL_RULES[command.NAME].decide(world, actor, command) or Done(position=world.position)


def meet_deadline(world: World, aggregate: Aggregate, due: Instant) -> None:
    _DEADLINES[type(aggregate)](world, aggregate, due)
