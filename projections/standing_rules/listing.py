"""The rules in force."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import asdict

from ledger.contract.standing_rules import ListRules, RulePage, RuleView
from ledger.contract.values import as_time
from ledger.domain.matching import programs, shell
from ledger.domain.matching.calls import SHELL
from ledger.domain.rules.rights import require
from ledger.domain.rules.standing_rules import require_owner
from ledger.domain.state.standing_rules import StandingRule
from ledger.store.sql import BulkStatement
from projections.lists import page
from projections.pages import fitted_page
from projections.queries import Reading, answers
from projections.visibility import MY_AGENTS

_USES = BulkStatement("id TEXT", "SELECT u.id, u.uses, u.at FROM given CROSS JOIN rule_uses u WHERE u.id = given.id")


def _runs_project_code(rule: StandingRule) -> bool:
    terms = rule.terms
    is_a_command = (terms.tool, terms.effect) == (SHELL, "allow")
    return is_a_command and any(map(programs.runs_project_code, shell.parse(terms.pattern or "").commands))


def _views(facts: Reading, rules: Sequence[StandingRule]) -> list[RuleView]:
    used = {id: (uses, as_time(at)) for id, uses, at in facts.session.query_bulk(_USES, [(each.id,) for each in rules])}
    return [
        RuleView(
            **asdict(rule.terms),
            id=rule.id,
            runs_project_code=_runs_project_code(rule),
            at=as_time(rule.at),
            expires_at=as_time(rule.expires_at),
            uses=used[rule.id][0] if rule.id in used else 0,
            last_used_at=used[rule.id][1] if rule.id in used else None,
        )
        for rule in rules
    ]


@answers
def list_rules(facts: Reading, query: ListRules) -> RulePage:
    me = facts.actor
    require(not (me and me.is_agent), "An agent sees no rules. Act as its owner.")
    if query.agent:
        require_owner(facts, me, query.agent)
    whose = "agent = :agent" if query.agent else f"agent IN ({MY_AGENTS})" if me else "true"
    sql = f"SELECT position, id FROM rules WHERE position < :before AND {whose}"
    find = partial(page, facts, StandingRule, sql, agent=query.agent, me=me and me.id)
    return fitted_page(facts, query, find, partial(_views, facts))
