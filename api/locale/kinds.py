"""How each kind of inbox item is named, in the CLI, the panel and pushes."""

from collections.abc import Mapping
from typing import NamedTuple

from api.locale import Words
from api.locale.verdicts import CAUSES, LABELS


class KindWords(NamedTuple):
    """`pushes` are titles by reason, where None stands for every other. `colour` is the terminal's."""

    tab: Words
    heading: Words
    icon: str
    colour: str
    reasons: Mapping[str, Words]
    pushes: Mapping[str | None, Words]


_FAILED = Words("A turn of {agent}'s failed")
_INTERRUPTED = Words("A turn of {agent}'s was interrupted")

KINDS = {
    "pending_permission": KindWords(
        Words("Requests"),
        Words("Waiting for your answer"),
        "tool",
        "yellow",
        {"question": Words("Question"), "plan": Words("Plan"), "terminal_only": Words("Answer at its terminal")},
        {
            "question": Words("{agent} has a question for you"),
            "plan": Words("{agent} has a plan for you to review"),
            None: Words("{agent} needs your approval"),
        },
    ),
    "agent_unavailable": KindWords(
        Words("Unavailable"),
        Words("Unavailable agents"),
        "cancelled",
        "red",
        CAUSES,
        {
            "usage_limit": Words("{agent} has reached its usage limit"),
            "billing": Words("{agent} has a billing problem"),
            "login": Words("{agent} needs to log in"),
            "budget": Words("{agent} has spent its budget"),
            None: Words("{agent} is unavailable"),
        },
    ),
    "blocked_delivery": KindWords(
        Words("Blocked"),
        Words("Blocked deliveries"),
        "blocked_delivery",
        "red",
        LABELS,
        {"turn_failed": _FAILED, "interrupted": _INTERRUPTED, None: Words("{agent} may not have got a message")},
    ),
    "stalled_turn": KindWords(
        Words("Turns"),
        Words("Stalled turns"),
        "clock",
        "magenta",
        {**LABELS, "failed": LABELS["turn_failed"]},
        {
            "at_host_prompt": Words("{agent} is waiting at its terminal"),
            "stop_unconfirmed": Words("{agent} has not stopped"),
            "needs_approval": Words("{agent} is waiting for someone else's approval"),
            "unanswered": Words("{agent} finished without answering"),
            "failed": _FAILED,
            "interrupted": _INTERRUPTED,
            None: Words("{agent} has gone quiet in mid-turn"),
        },
    ),
    "stalled_card": KindWords(
        Words("Cards"),
        Words("Stalled cards"),
        "stalled_card",
        "magenta",
        {
            "lost": Words("No heartbeat"),
            "lapsed": Words("Lease ran out"),
            "not_started": Words("Not started"),
            "failed": Words("Failed"),
            "reported": Words("Stalled on its board"),
            "over_budget": Words("Over budget"),
            "unpriced": Words("Unpriced calls"),
        },
        {
            "failed": Words("A card of {agent}'s failed"),
            "over_budget": Words("A card of {agent}'s is over its budget"),
            "unpriced": Words("A card of {agent}'s has calls that its budget cannot count"),
            None: Words("A card of {agent}'s has stalled"),
        },
    ),
    "assigned_card": KindWords(
        Words("Yours"), Words("Cards for you"), "cards", "cyan", {}, {None: Words("{agent} gave you a card")}
    ),
    "finished_turn": KindWords(
        Words("Finished"), Words("Finished turns"), "done", "green", {}, {None: Words("{agent} has finished its turn")}
    ),
    "near_budget": KindWords(
        Words("Budgets"),
        Words("Budgets nearly spent"),
        "report",
        "yellow",
        {},
        {None: Words("{agent} has spent 80% of its budget")},
    ),
    "weekly_report": KindWords(
        Words("Reports"), Words("Weekly reports"), "report", "green", {}, {None: Words("Last week's report is ready")}
    ),
    "queued_input": KindWords(
        Words("Queued"),
        Words("Queued for agents"),
        "queued_input",
        "blue",
        LABELS,
        {None: Words("Input for {agent} is overdue")},
    ),
    "unread": KindWords(
        Words("Unread"), Words("Unread"), "unread", "green", {}, {None: Words("{agent} has answered you")}
    ),
}


def words_for(kind: str) -> KindWords:
    """A later server may have a kind that this program does not know."""
    return KINDS.get(kind) or KindWords(Words(kind), Words(kind), "inbox", "white", {}, {})
