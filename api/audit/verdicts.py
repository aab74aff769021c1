"""Each verdict in plain words: what happened, and what a person can do about it."""

import shlex
from typing import NamedTuple

from api.audit.spans import span
from api.audit.steps import CANCEL_CAUSES
from api.locale import Language, Words
from ledger.domain.model import Facts
from ledger.domain.rules.rights import existing
from ledger.domain.state.availability import availability_of
from ledger.domain.state.directory import Account
from ledger.domain.state.policies import all_paused, policy_of
from ledger.domain.state.windows import ONLINE_WINDOWS
from projections.audit.findings import Finding


class Advice(NamedTuple):
    summary: Words
    next_step: Words

    def say(self, language: Language, **values: object) -> tuple[str, str]:
        return self.summary.say(language, **values), self.next_step.say(language, **values)


NOTHING_TO_DO = Words("Nothing needs doing.")
_WAIT = Words("Wait. Do not send it again: it goes out by itself.")
_ANSWER = Words("Answer the request in the inbox, or ask {owner} to. Do not send it again: the agent is only waiting.")
_WAIT_FOR_TURN = Words(
    "Wait. Do not send it again, which could run the work twice. If it is not consumed in time, it shows in the inbox."
)
_WAIT_OR_STOP = Words("Wait, or stop the turn with `attention stop {turn}`.")
_LOOK_FIRST = Words(
    "Look in {agent}'s conversation. If the text is there, dismiss the delivery. Resend only if it is not: "
    "a resend could run the work twice."
)

# By verdict, with a suffix where one verdict has several causes.
_ADVICE = {
    "consumed": Advice(Words("{agent} took this wake into a turn."), NOTHING_TO_DO),
    "consumed/answered": Advice(Words("{agent} took this wake into a turn, and answered."), NOTHING_TO_DO),
    "consumed/no_reply": Advice(Words("{agent} took this wake, and said that no reply is needed."), NOTHING_TO_DO),
    "consumed/stopped": Advice(
        Words("{agent} took this wake into a turn, which was stopped."),
        Words("If {agent} should still act on it, send a new message."),
    ),
    "working": Advice(Words("{agent} has been working on it for {worked}."), _WAIT_OR_STOP),
    "working/stopping": Advice(
        Words("{agent} has been asked to stop this turn."), Words("Wait for its host to confirm.")
    ),
    "working/done": Advice(
        Words("{agent} has just ended its turn, and has posted nothing yet."),
        Words("Wait. If no answer comes, it shows in the inbox."),
    ),
    "silent": Advice(
        Words("{agent} began a turn on it {worked} ago, and no longer gives any sign of life."),
        Words("Ask {owner} to look at its host, or stop the turn with `attention stop {turn}`."),
    ),
    "at_host_prompt": Advice(
        Words("{agent} is working on it, and waits at a prompt that only its own terminal can show."),
        Words("Ask {owner} to answer it there. Do not send it again: the agent is only waiting."),
    ),
    "stop_unconfirmed": Advice(
        Words("{agent} was asked to stop this turn, and its host has not confirmed that. It may still be running."),
        Words("Ask {owner} to stop it at its host."),
    ),
    "unanswered": Advice(
        Words("{agent} took this wake and ended its turn, but posted nothing in the room."),
        Words("{owner} can read its last text in the inbox, and post it. Or ask {agent} again."),
    ),
    "interrupted": Advice(
        Words("Delivery {delivery} reached {agent}, but its window or machine went away in mid-turn."),
        Words(
            "It clears if the host comes back and reports the turn's end. A resend could run some of the work twice."
        ),
    ),
    "agent_unavailable": Advice(
        Words("{agent} can take no turn at present, so this wake waits. The next try is in {left}."),
        Words("Once the cause is mended, {owner} can resume {agent}. Do not send it again: it is still queued."),
    ),
    "agent_unavailable/budget": Advice(
        Words("{agent} has cost more than its budget, so this wake waits. The next period begins in {left}."),
        Words("{owner} can raise the budget. Do not send it again: it is still queued."),
    ),
    "due/running": Advice(Words("{agent} is in an earlier turn in this room, begun {worked} ago."), _WAIT),
    "waiting_on_permission/running": Advice(
        Words("{agent} is working on it, and waits for a person to answer a permission request."), _ANSWER
    ),
    "cancelled": Advice(
        Words("This wake was cancelled: {cause}."),
        Words("If {agent} should still act on it, send a new message."),
    ),
    "cancelled/dismissed": Advice(
        Words("Its delivery {delivery} was blocked, and a person dismissed it. It may have reached {agent}."),
        Words("Look in {agent}'s conversation before you send it again, which could run the work twice."),
    ),
    "due": Advice(
        Words("Nothing holds this wake, made {age} ago, but window {window} has not claimed it yet."),
        Words(
            "A window normally claims within seconds. If it does not, check the process behind {window}, or hand the "
            "room to another window. Do not send it again: it is still queued."
        ),
    ),
    "paused": Advice(
        Words("{agent} is paused, so this wake waits."),
        Words("Its owner, {owner}, can resume it. The wake then goes out by itself."),
    ),
    "paused/all": Advice(
        Words("Every agent is paused, so this wake waits."),
        Words("Whoever runs the ledger can lift the pause. Queued wakes are kept."),
    ),
    "in_flight": Advice(
        Words(
            "Window {window} claimed it {flown} ago as delivery {delivery}, "
            "and has not yet said what the host answered."
        ),
        _WAIT_FOR_TURN,
    ),
    "in_flight/accepted": Advice(
        Words(
            "The host accepted delivery {delivery}, claimed {flown} ago. That only means queued: "
            "nothing yet shows that "
            "{agent} took it into a turn."
        ),
        _WAIT_FOR_TURN,
    ),
    "in_flight/queued": Advice(
        Words("It waits behind delivery {delivery}, which window {window} claimed {flown} ago and is still in flight."),
        _WAIT,
    ),
    "waiting_on_permission": Advice(
        Words(
            "Delivery {delivery} is in flight, "
            "and its window {window} waits for a person to answer a permission request."
        ),
        _ANSWER,
    ),
    "waiting_on_permission/queued": Advice(
        Words(
            "It waits behind delivery {delivery}, "
            "whose window {window} waits for a person to answer a permission request."
        ),
        _ANSWER,
    ),
    "no_window/elsewhere": Advice(
        Words("{agent} is online, but each of its windows is handed to another room. The wake was made {age} ago."),
        Words(
            "Its owner, {owner}, can choose a default window, or hand this room to one. Do not send it again: the wake "
            "then goes out by itself."
        ),
    ),
    "no_window": Advice(
        Words(
            "{agent} has no window online that rings for this room. The wake was made {age} ago and is still queued."
        ),
        Words(
            "Its owner, {owner}, can start {agent} or assign this room a window that is online. Do not send it again: "
            "the wake then goes out by itself."
        ),
    ),
    "behind_blocked": Advice(
        Words("It would ring window {window}, which still holds the blocked delivery {delivery}."),
        Words(
            "Settle delivery {delivery} first, or restart that window, and this wake goes out by itself. Resending "
            "{delivery} could run its work twice."
        ),
    ),
    "agent_loop": Advice(
        Words(
            "Only other agents have woken {agent} in this room, up to its loop limit of {loop_limit} in a row, so the "
            "ledger stopped what may be a loop."
        ),
        Words("If the work should go on, mention {agent} in the room yourself, or ask {owner} to raise loop_limit."),
    ),
    "card_budget": Advice(
        Words("Card {over_budget} has cost more than its budget, so its wakes and those of its sub-cards are held."),
        Words("Ask the card's creator or {owner} to raise the budget with set_card_budget. The wake stays queued."),
    ),
    "over_budget": Advice(
        Words("{agent} has used its budget of deliveries, {budget} in 24 hours."),
        Words(
            "Wait for earlier deliveries to be a day old, or ask {owner} to raise daily_deliveries. "
            "The wake stays queued."
        ),
    ),
    "backoff": Advice(
        Words(
            "The host refused the last delivery in this room, so {agent} surely did not get it. "
            "The next try is in {left}."
        ),
        Words(
            "Mend what made the host refuse. "
            "Restarting a window of {agent} tries again at once; there is no need to resend."
        ),
    ),
    "debounce": Advice(
        Words("{agent} was woken in this room a moment ago, so new wakes gather for one turn. They are due in {left}."),
        _WAIT,
    ),
    "uncertain": Advice(
        Words("Window {window} could not tell whether the host got delivery {delivery}. It may have reached {agent}."),
        _LOOK_FIRST,
    ),
    "unreported": Advice(
        Words(
            "Window {window} claimed delivery {delivery} and never said what the host answered. Its process may have "
            "died, before or after it reached {agent}."
        ),
        _LOOK_FIRST,
    ),
    "not_consumed": Advice(
        Words(
            "The host accepted delivery {delivery}, but nothing shows that {agent} ever took it into a turn. Accepted "
            "only means queued: it has been {flown} since window {window} claimed it."
        ),
        Words(
            "On a desktop host, switch the window away from that conversation and back, which makes it take what is "
            "queued. Do not send it again: the host may still hold it, so a resend could run the work twice. "
            "Resend only "
            "once that session is gone for good."
        ),
    ),
    "turn_failed": Advice(
        Words("Delivery {delivery} reached {agent}, but the turn failed. Some of the work may be done."),
        Words("Mend the cause and check what was done, then resend or dismiss it. A resend could run that work twice."),
    ),
}


def _advice(facts: Facts, finding: Finding) -> Advice:
    wake, delivery, turn = finding.wake, finding.delivery, finding.turn
    causes = (
        "answered" if turn and turn.answer else "no_reply" if delivery and delivery.no_reply else None,
        turn.state if turn else None,
        "all" if finding.verdict == "paused" and all_paused(facts) else None,
        "elsewhere" if finding.verdict == "no_window" and facts.find(ONLINE_WINDOWS, wake.agent, 1) else None,
        availability_of(facts, wake.agent).reason,
        wake.cancel_cause,
        wake.state,
        delivery.state if delivery else None,
    )
    particular = (_ADVICE[key] for cause in causes if (key := f"{finding.verdict}/{cause}") in _ADVICE)
    return next(particular, _ADVICE[finding.verdict])


def explain(facts: Facts, finding: Finding, language: Language) -> tuple[str, str]:
    """The summary and the next step."""
    wake, delivery = finding.wake, finding.delivery
    agent, policy = existing(facts, Account, wake.agent), policy_of(facts, wake.agent)
    return _advice(facts, finding).say(
        language,
        agent=agent.display_name,
        owner=existing(facts, Account, agent.owner or "").display_name,
        delivery=delivery and delivery.id,
        window=delivery.claim.window if delivery else finding.window and finding.window.id,
        cause=wake.cancel_cause and CANCEL_CAUSES[wake.cancel_cause].say(language),
        age=span(facts.now - wake.at, language),
        flown=delivery and span(facts.now - delivery.at, language),
        left=span((finding.hold_ends_at or 0) - facts.now, language),
        turn=finding.turn and shlex.quote(finding.turn.id),
        worked=finding.turn and span(facts.now - finding.turn.at, language),
        loop_limit=policy.loop_limit,
        budget=policy.daily_deliveries,
        over_budget=wake.withheld_by,
    )
