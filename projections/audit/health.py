"""How well each agent is woken: what came of the wakes made, and the deliveries claimed, in a period."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from ledger.contract.audit import ALARM_CLOCK, AgentHealth, GetWakeHealth, WakeHealth
from ledger.contract.errors import Refusal
from ledger.contract.values import as_time
from ledger.domain.rules.rights import known_agent
from ledger.domain.rules.rule import Actor
from ledger.domain.state.directory import Account
from ledger.store.facts import StoredFacts
from projections.audit.search import IN_SIGHT, sight
from projections.queries import Reading, answers
from projections.times import position_before, time_of
from projections.visibility import AGENTS_I_KNOW

DEFAULT_PERIOD = timedelta(days=7)

_EVERY_AGENT = "SELECT id FROM accounts WHERE owner IS NOT NULL"
_WAKES = f"""
    SELECT state, count(*) FROM wakes
    WHERE agent = :agent AND position > :after AND position <= :upto AND {IN_SIGHT} GROUP BY state
"""
_STEPS = f"""
    SELECT claim, step, spent,
           CASE WHEN step = 'consumed' THEN at - (SELECT w.at FROM wakes w WHERE w.position = first_wake) END
    FROM delivery_steps
    WHERE agent = :agent AND claimed_at >= :since AND claimed_at <= :until AND claim > :after AND claim <= :upto
      AND {IN_SIGHT}
    ORDER BY claimed_at, position
"""
_QUESTIONS = f"""
    SELECT outcome, at - (SELECT w.at FROM wakes w WHERE w.position = wake) FROM questions
    WHERE agent = :agent AND wake > :after AND wake <= :upto AND {IN_SIGHT}
"""


@answers
def get_wake_health(facts: Reading, query: GetWakeHealth) -> WakeHealth:
    reader, agent, since, until = facts.actor, query.agent, query.since, query.until
    upto = position_before(facts, until) if until else facts.position
    until = until or as_time(facts.now)
    since = since or until - DEFAULT_PERIOD
    if since > until:
        raise Refusal("invalid", "since: it is later than until. Name an earlier time.")
    period = {
        "since": since.timestamp(),
        "until": until.timestamp(),
        "after": position_before(facts, since),
        "upto": upto,
    }
    agents = [known_agent(facts, reader, agent)] if agent else _agents_known(facts, reader)
    return WakeHealth(since=since, until=until, agents=[_health(facts, reader, each, period) for each in agents])


def _agents_known(facts: StoredFacts, reader: Actor) -> Sequence[Account]:
    rows = facts.session.query(AGENTS_I_KNOW, {"me": reader.id}) if reader else facts.session.query(_EVERY_AGENT)
    return facts.get_all(Account, sorted(id for (id,) in rows))


def _median_and_p95(waits: Iterable[float]) -> tuple[float | None, float | None]:
    if not (seconds := sorted(waits)):
        return None, None
    return round(statistics.median(seconds), 3), round(seconds[math.ceil(len(seconds) * 0.95) - 1], 3)


def _health(facts: StoredFacts, reader: Actor, agent: Account, period: dict[str, Any]) -> AgentHealth:
    params = period | sight(reader, agent)
    wakes: dict[Any, int] = dict(facts.session.query(_WAKES, params))
    last_step: dict[int, str] = {}
    failures: dict[int, Any] = {}
    waits: dict[int, float] = {}
    turns = 0
    for claim, step, spent, waited in facts.session.query(_STEPS, params):
        last_step[claim] = step
        turns += spent
        if step == "consumed":
            waits[claim] = waited
        elif step != "claimed":
            failures[claim] = step
    standing, (median, p95) = Counter(last_step.values()), _median_and_p95(waits.values())
    questions = facts.session.query(_QUESTIONS, params)
    outcomes = Counter(outcome for outcome, _ in questions)
    answered, unanswered = outcomes["answered"], outcomes["unanswered"]
    answer_median, answer_p95 = _median_and_p95(waited for _, waited in questions if waited is not None)
    landed = len(last_step) - standing["claimed"]
    # No alarm would have rung before the agent existed, or after now.
    lifetime = min(period["until"], facts.now) - max(period["since"], time_of(facts.session, agent.position))
    alarms = max(0, int(lifetime // ALARM_CLOCK))
    return AgentHealth(
        agent=agent.id,
        name=agent.display_name,
        wakes=sum(wakes.values()),
        wakes_by_state=wakes,
        deliveries=len(last_step),
        in_flight=standing["claimed"],
        consumed=standing["consumed"],
        consumed_share=standing["consumed"] / landed if landed else None,
        median_seconds=median,
        p95_seconds=p95,
        failures=dict(Counter(failures.values()).most_common()),
        asked=len(questions),
        answered=answered,
        unanswered=unanswered,
        answered_share=answered / (answered + unanswered) if answered + unanswered else None,
        median_answer_seconds=answer_median,
        p95_answer_seconds=answer_p95,
        turns=turns,
        alarm_clock_turns=alarms,
        turns_saved=max(0, alarms - turns) if params["everything"] else None,
    )
