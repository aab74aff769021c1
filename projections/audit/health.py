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
_DELIVERIES = f"""FROM delivery_fates
    WHERE agent = :agent AND claim > :after AND claim <= :upto AND claimed_at >= :since AND claimed_at <= :until
      AND {IN_SIGHT}"""
_WAITS = f"""
    SELECT consumed_at - (SELECT w.at FROM wakes w WHERE w.position = first_wake) {_DELIVERIES}
    AND consumed_at IS NOT NULL
"""
# Nearly all were simply consumed. Their waits count them, which spares sorting them into groups.
_OTHER_FATES = f"""
    SELECT step, failure, count(*), count(consumed_at) {_DELIVERIES}
    AND (step <> 'consumed' OR failure IS NOT NULL) GROUP BY step, failure ORDER BY min(claim)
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
    waits = [waited for (waited,) in facts.session.query(_WAITS, params)]
    standing, failures = Counter(consumed=len(waits)), Counter[Any]()
    for step, failure, count, among_waits in facts.session.query(_OTHER_FATES, params):
        standing[step] += count
        standing["consumed"] -= among_waits
        failures.update({failure: count} if failure else {})
    deliveries, (median, p95) = standing.total(), _median_and_p95(waits)
    questions = facts.session.query(_QUESTIONS, params)
    outcomes = Counter(outcome for outcome, _ in questions)
    answered, unanswered = outcomes["answered"], outcomes["unanswered"]
    answer_median, answer_p95 = _median_and_p95(waited for _, waited in questions if waited is not None)
    landed, turns = deliveries - standing["claimed"], deliveries - standing["refused"]
    # No alarm would have rung before the agent existed, or after now.
    lifetime = min(period["until"], facts.now) - max(period["since"], time_of(facts.session, agent.position))
    alarms = max(0, int(lifetime // ALARM_CLOCK))
    return AgentHealth(
        agent=agent.id,
        name=agent.display_name,
        wakes=sum(wakes.values()),
        wakes_by_state=wakes,
        deliveries=deliveries,
        in_flight=standing["claimed"],
        consumed=standing["consumed"],
        consumed_share=standing["consumed"] / landed if landed else None,
        median_seconds=median,
        p95_seconds=p95,
        failures=dict(failures.most_common()),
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
