"""Making and ending standing rules, and answering requests by them."""

from contextlib import suppress
from functools import lru_cache

from ledger.contract.errors import Refusal, not_found
from ledger.contract.standing_rules import AddRule, RemoveRule, RuleTerms
from ledger.domain.matching.calls import call_of
from ledger.domain.matching.rules import Matcher, ruling
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules import quotas
from ledger.domain.rules.cascades import Action
from ledger.domain.rules.rights import active_account, existing, known_agent, named_member, owns, require
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, check_repeat
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account
from ledger.domain.state.permissions import PermissionDecided, PermissionRequested
from ledger.domain.state.standing_rules import RULES_OF, RuleAdded, RuleEnded, StandingRule
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake

matcher_for = lru_cache(4096)(Matcher)


def as_event(terms: RuleTerms) -> RuleAdded:
    return RuleAdded(**{name: getattr(terms, name) for name in RuleTerms.model_fields})


def require_owner(facts: Facts, actor: Actor, agent: str) -> None:
    owner = known_agent(facts, actor, agent).owner
    require(actor is None or actor.id == owner, "Only the owner of '{agent}' sees and sets its rules.", agent=agent)


def add_rule(world: World, actor: Account, command: AddRule) -> None:
    require_owner(world, actor, command.agent)
    terms = as_event(command)
    if rule := world.get(StandingRule, command.id):
        check_repeat("rule", command.id, (rule.terms, rule.owner) == (terms, actor.id))
        return
    matcher_for(terms)
    active_account(world, command.agent)
    if command.room:
        named_member(world, command.room, command.agent)
    quotas.RULES.check(world.size(RULES_OF, command.agent))
    world.record(StandingRule, command.id, terms)


def remove_rule(world: World, actor: Actor, command: RemoveRule) -> None:
    rule = existing(world, StandingRule, command.rule)
    if actor and not owns(world, actor, rule.terms.agent):
        raise not_found("rule", command.rule)
    if not rule.ended:
        world.record(StandingRule, rule.id, RuleEnded("removed"))


def in_force(facts: Facts, agent: str, tool: str) -> dict[str, Matcher]:
    """By id, oldest first. A rule's deadline, or the end of its owner's rules, may be waiting behind other work."""
    found = {}
    for rule in facts.find(RULES_OF, agent):
        if (
            rule.terms.tool == tool
            and facts.now < rule.expires_at
            and rule.owner == existing(facts, Account, agent).owner
        ):
            with suppress(Refusal):  # a later release knows more programs that run anything
                found[rule.id] = matcher_for(rule.terms)
    return found


def _is_from(facts: Facts, wake: Wake, person: str | None) -> bool:
    card = facts.get(Card, wake.made.card) if wake.made.card and wake.made.occasion == "assigned" else None
    return wake.was_written_by(person) or (card is not None and card.creator == person == wake.made.sender)


def was_begun_by(facts: Facts, turn: Turn, owner: str | None) -> bool:
    """Whether it runs, and has heard nobody else. Only its owner types at an agent's terminal."""
    deliveries = facts.get_all(Delivery, turn.deliveries)
    if (
        turn.state != "running"
        or turn.start.owner != owner
        or any(each.claim.senders != (owner,) for each in deliveries)
    ):
        return False
    return all(_is_from(facts, wake, owner) for each in deliveries for wake in facts.get_all(Wake, each.claim.wakes))


def answer_by_rules(facts: Facts, request: PermissionRequested) -> PermissionDecided | None:
    rules = in_force(facts, request.agent, request.tool)
    call = call_of(request) if rules else None
    if call and (found := ruling(list(rules.values()), call, request.room, request.cwd, request.by_owner)):
        ids = tuple(list(rules)[n] for n in found.by)
        return PermissionDecided("approved" if found.effect == "allow" else "denied", None, None, None, ids)
    return None


def _owner_left(world: World, rule: StandingRule, _: str) -> None:
    world.record(StandingRule, rule.id, RuleEnded("owner_left"))


def rule_expired(world: World, rule: StandingRule, due: Instant) -> None:
    world.record(StandingRule, rule.id, RuleEnded("expired"))


END_RULES = Action("end_rules", RULES_OF, _owner_left)
SUBJECT = Subject(
    (StandingRule,),
    (by_account(AddRule, add_rule), by_either(RemoveRule, remove_rule)),
    ((StandingRule, rule_expired),),
)
