"""Trying rules on past requests."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest
from typing import Any

import msgspec

from ledger.contract.errors import Refusal
from ledger.contract.standing_rules import (
    Example,
    Offer,
    OfferRules,
    RuleTerms,
    ShownTerms,
    Suggestion,
    Suggestions,
    SuggestRules,
    Trial,
    TryRule,
)
from ledger.contract.values import as_time
from ledger.domain.matching.calls import Call, call_of
from ledger.domain.matching.narrowest import patterns_for
from ledger.domain.matching.rules import Matcher, ruling
from ledger.domain.previews import permission_preview
from ledger.domain.rules.rights import visible_permission
from ledger.domain.rules.standing_rules import as_event, in_force, matcher_for, require_owner
from ledger.domain.state.permissions import Permission
from ledger.domain.state.standing_rules import RuleAdded
from projections.pages import as_many_as_fit
from projections.queries import Reading, answers
from projections.standing_rules.view import LONGEST_TOOL, verdict_of

_EXAMPLES = 10
_AT_ONCE = 10_000
_SUGGESTIONS, _CANDIDATES, _LATEST_APPROVALS, _FEWEST_APPROVALS = 10, 20, 5000, 2
_decode = msgspec.json.Decoder(Call).decode
_PAST = """
    SELECT position, id, room, cwd, by_owner, call, verdict, waited FROM past_calls
    WHERE agent = :agent AND tool = :tool AND position > :after AND ({}) ORDER BY position LIMIT :limit
"""
_APPROVED = """
    SELECT tool, room, cwd, by_owner, call FROM past_calls WHERE agent = :agent AND verdict = 'approved'
    ORDER BY position DESC LIMIT :limit
"""


def _text_in_every_match(rule: Matcher) -> str:
    """Of a row's `call`, so that the database passes over most others."""
    return msgspec.json.encode(rule.words).decode()[:-1] if rule.allows and rule.words else "["


def _examples(facts: Reading, ids: Sequence[str]) -> list[Example]:
    found = as_many_as_fit(facts, _EXAMPLES, lambda most: facts.get_all(Permission, ids[:most]))
    return [
        Example(
            id=each.id,
            room=each.room,
            at=as_time(each.at),
            preview=permission_preview(each.request),
            verdict=verdict_of(each),
        )
        for each in found
    ]


def trial(facts: Reading, tried: Sequence[Matcher]) -> Trial:
    """Of rules for one agent and tool. A request matches if any of them has a part in deciding it."""
    terms, verdicts, waited = tried[0].terms, Counter[str | None](), 0.0
    rules = [*tried, *in_force(facts, terms.agent, terms.tool).values()]
    params: dict[str, Any] = {f"text{n}": _text_in_every_match(rule) for n, rule in enumerate(tried)}
    sql = _PAST.format(" OR ".join(f"replace(call, :{name}, '') <> call" for name in params))
    params |= {"agent": terms.agent, "tool": terms.tool, "after": 0, "limit": _AT_ONCE}
    otherwise, examples = "denied" if terms.effect == "allow" else "approved", list[tuple[bool, int, str]]()
    while rows := facts.session.query(sql, params):
        for position, id, room, cwd, by_owner, call, verdict, seconds in rows:
            if (found := ruling(rules, _decode(call), room, cwd, by_owner)) and min(found.by) < len(tried):
                verdicts[verdict] += 1
                waited += seconds
                examples.append((verdict == otherwise, position, id))
        examples, params["after"] = nlargest(_EXAMPLES, examples), rows[-1][0]
    return Trial(
        matched=verdicts.total(),
        approved=verdicts["approved"],
        denied=verdicts["denied"],
        waited_seconds=round(waited, 3),
        examples=_examples(facts, [id for _, _, id in examples]),
        runs_project_code=any(rule.runs_project_code for rule in tried),
    )


@answers
def try_rule(facts: Reading, query: TryRule) -> Trial:
    require_owner(facts, facts.actor, query.rule.agent)
    return trial(facts, [matcher_for(as_event(query.rule))])


def _narrowest(
    agent: str, tool: str, call: Call, room: str, cwd: str | None, by_owner: bool, present: Sequence[Matcher]
) -> list[Matcher]:
    """The further rules that it takes to allow a call, or none if that cannot be done."""
    week = RuleTerms.model_fields["expires_in"].default
    with suppress(Refusal):
        terms = (
            RuleAdded(agent, tool, each, "allow", room, cwd, not by_owner, week) for each in patterns_for(tool, call)
        )
        new = [matcher_for(each) for each in terms if len(each.pattern or "") <= 1000 and len(cwd or "") <= 1000]
        if (found := ruling([*present, *new], call, room, cwd, by_owner)) and found.effect == "allow":
            return [new[n - len(present)] for n in found.by if n >= len(present)]
    return []


def _shown_terms(rule: Matcher) -> dict[str, Any]:
    return msgspec.structs.asdict(rule.terms) | {"runs_project_code": rule.runs_project_code}


def _rules_to_allow(facts: Reading, permission: Permission) -> list[Matcher]:
    request = permission.request
    if permission.erased or len(request.tool) > LONGEST_TOOL or (call := call_of(request)) is None:
        return []
    present = list(in_force(facts, request.agent, request.tool).values())
    return _narrowest(request.agent, request.tool, call, request.room, request.cwd, request.by_owner, present)


@answers
def offer_rules(facts: Reading, query: OfferRules) -> Offer:
    permission = visible_permission(facts, facts.actor, query.permission)
    require_owner(facts, facts.actor, permission.agent)
    if not (rules := _rules_to_allow(facts, permission)):
        return Offer(rules=[], trial=Trial(matched=0, approved=0, denied=0, waited_seconds=0, examples=[]))
    return Offer(rules=[ShownTerms(**_shown_terms(each)) for each in rules], trial=trial(facts, rules))


@answers
def suggest_rules(facts: Reading, query: SuggestRules) -> Suggestions:
    require_owner(facts, facts.actor, query.agent)
    approvals = Counter(facts.session.query(_APPROVED, {"agent": query.agent, "limit": _LATEST_APPROVALS}))
    present = {tool: list(in_force(facts, query.agent, tool).values()) for tool in {row[0] for row in approvals}}
    wanted = Counter[RuleAdded]()
    for (tool, room, cwd, by_owner, call), count in approvals.items():
        for rule in _narrowest(query.agent, tool, _decode(call), room, cwd, bool(by_owner), present[tool]):
            wanted[rule.terms] += count
    found: list[Suggestion] = []
    for terms, count in wanted.most_common(_CANDIDATES):
        if count >= _FEWEST_APPROVALS and len(found) < _SUGGESTIONS:
            tried = trial(facts, [rule := matcher_for(terms)])
            found += [Suggestion(**_shown_terms(rule) | dict(tried))] if tried.approved and not tried.denied else []
    return Suggestions(items=sorted(found, key=lambda each: -each.matched))
