"""Explaining wakes and messages."""

from typing import Any

from api.audit.steps import steps
from api.audit.unwoken import explain_unwoken
from api.audit.verdicts import explain
from api.locale import Language, negotiate
from ledger.contract.audit import (
    ExplainMessage,
    ExplainWake,
    FindWakes,
    MessageWhy,
    Moment,
    Reaction,
    Unwoken,
    WakeOutcome,
    WakesAround,
    WakeWhy,
)
from ledger.contract.errors import Refusal
from ledger.contract.values import as_time
from ledger.domain.previews import preview
from ledger.domain.rules.rights import existing, known_agent, visible, visible_message
from ledger.domain.rules.serializers import wake_text
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.messages import Message
from ledger.domain.state.wakes import Wake
from ledger.phrase import Phrase
from ledger.store.facts import StoredFacts
from projections.audit.findings import Finding, judge, judge_message
from projections.audit.past import as_of
from projections.audit.search import wakes_near
from projections.audit.timeline import Timeline
from projections.queries import Reading, answers


def _once_made(today: StoredFacts, thing: Wake | Message, at: Moment | None) -> StoredFacts:
    facts = as_of(today, at)
    if facts.position < thing.position:
        detail = Phrase(
            "The {kind} '{thing}' did not exist yet. Ask from position {position} on.",
            kind=thing.KIND,
            thing=thing.id,
            position=thing.position,
        )
        raise Refusal("not_found", detail)
    return facts


def _outcome(today: StoredFacts, facts: StoredFacts, finding: Finding, language: Language) -> dict[str, Any]:
    wake = finding.wake
    summary, next_step = explain(facts, finding, language)
    agent, sender = today.get_all(Account, [wake.agent, wake.made.sender])
    return {
        "wake": wake.id,
        "agent": agent.id,
        "agent_name": agent.display_name,
        "room": wake.room,
        "room_name": existing(today, Room, wake.room).display_name,
        "sender": sender.id,
        "sender_name": sender.display_name,
        "message": wake.made.message,
        "text": preview(wake_text(today, wake)),
        "made_at": as_time(wake.at),
        "state": wake.state,
        "verdict": finding.verdict,
        "delivery": finding.delivery.id if finding.delivery else None,
        "turn": finding.turn.id if finding.turn and wake.state != "queued" else None,
        "summary": summary,
        "next_step": next_step,
    }


@answers
def explain_wake(today: Reading, query: ExplainWake) -> WakeWhy:
    actor, id, at, language = today.actor, query.id, query.at, negotiate(query.language)
    facts = _once_made(today, visible(today, actor, Wake, id), at)
    finding = judge(facts, existing(facts, Wake, id))
    timeline = Timeline(facts, finding)
    return WakeWhy(
        **_outcome(today, facts, finding, language),
        position=facts.position,
        at=as_time(facts.now),
        timeline=list(steps(today, actor, finding.wake, timeline.records, language)),
        truncated=timeline.truncated,
    )


def _reaction(facts: StoredFacts, agent: str, found: Finding | Unwoken, language: Language) -> Reaction:
    if isinstance(found, Finding):
        summary, next_step = explain(facts, found, language)
        return Reaction(agent=agent, wake=found.wake.id, verdict=found.verdict, summary=summary, next_step=next_step)
    summary, next_step = explain_unwoken(existing(facts, Account, agent), found, language)
    return Reaction(agent=agent, wake=None, verdict=found, summary=summary, next_step=next_step)


@answers
def explain_message(today: Reading, query: ExplainMessage) -> MessageWhy:
    message, language = visible_message(today, today.actor, query.id), negotiate(query.language)
    facts = _once_made(today, message, query.at)
    return MessageWhy(
        message=message.id,
        room=message.posted.room,
        position=facts.position,
        at=as_time(facts.now),
        agents=[_reaction(facts, agent, found, language) for agent, found in judge_message(facts, message).items()],
    )


@answers
def find_wakes(today: Reading, query: FindWakes) -> WakesAround:
    agent, language = known_agent(today, today.actor, query.agent), negotiate(query.language)
    wakes, more = wakes_near(today, today.actor, agent, query.around, query.within, query.limit)
    return WakesAround(
        wakes=[WakeOutcome(**_outcome(today, today, judge(today, wake), language)) for wake in wakes], more=more
    )
