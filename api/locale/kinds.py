"""How each kind of inbox item is named, in the CLI, the panel and pushes."""

from collections.abc import Mapping
from typing import NamedTuple

from api.locale import Words
from api.locale.verdicts import LABELS


class KindWords(NamedTuple):
    """`pushes` are titles by reason, where None stands for every other. `colour` is the terminal's."""

    tab: Words
    heading: Words
    icon: str
    colour: str
    reasons: Mapping[str, Words]
    pushes: Mapping[str | None, Words]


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
    "blocked_delivery": KindWords(
        Words("Blocked"),
        Words("Blocked deliveries"),
        "blocked_delivery",
        "red",
        LABELS,
        {"turn_failed": Words("A turn of {agent}'s failed"), None: Words("{agent} may not have got a message")},
    ),
    "stalled_card": KindWords(
        Words("Stalled"),
        Words("Stalled cards"),
        "stalled_card",
        "magenta",
        {
            "lost": Words("No heartbeat"),
            "lapsed": Words("Lease ran out"),
            "not_started": Words("Not started"),
            "failed": Words("Failed"),
            "over_budget": Words("Over budget"),
        },
        {
            "failed": Words("A card of {agent}'s failed"),
            "over_budget": Words("A card of {agent}'s is over its budget"),
            None: Words("A card of {agent}'s has stalled"),
        },
    ),
    "queued_input": KindWords(
        Words("Queued"),
        Words("Queued for agents"),
        "queued_input",
        "blue",
        LABELS,
        {None: Words("Input for {agent} is overdue")},
    ),
    "unread": KindWords(Words("Unread"), Words("Unread"), "unread", "green", {}, {}),
}


def words_for(kind: str) -> KindWords:
    """A later server may have a kind that this program does not know."""
    return KINDS.get(kind) or KindWords(Words(kind), Words(kind), "inbox", "white", {}, {})
