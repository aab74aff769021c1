"""The panel's names for the ledger's own words. A phrase that one template uses stands in that template."""

from api.locale import Language, Words
from api.locale.refusals import in_words
from api.locale.verdicts import LABELS
from ledger.contract.errors import Refusal

DECISIONS = {
    "approved": Words("Approved by {who}"),
    "approved_for_session": Words("Approved for the session by {who}"),
    "denied": Words("Denied by {who}"),
    "abort": Words("Denied and stopped by {who}"),
}
CARD_STATES = {
    "queued": Words("Queued"),
    "working": Words("Working"),
    "done": Words("Done"),
    "failed": Words("Failed"),
    "cancelled": Words("Cancelled"),
}
FIELDS = {
    "command": Words("Command"),
    "file_path": Words("File"),
    "description": Words("The agent's description"),
    "old_string → new_string": Words("Change"),
    "content": Words("New content, in place of anything the file holds"),
    "plan": Words("Plan"),
}
NO_LIMIT = Words("The card and its sub-cards may then cost any amount.")

VERDICTS = LABELS
MEANINGS = {
    "uncertain": Words("The host gave no clear answer, so {agent} may or may not have this."),
    "unreported": Words("A window took this for {agent} and never said what became of it."),
    "not_consumed": Words("The host queued this, but nothing shows that {agent} took it into a turn."),
    "turn_failed": Words("{agent} took this, and its turn ended in failure."),
    "interrupted": Words("{agent} took this, and its window or machine went away in mid-turn."),
    "agent_unavailable": Words("{agent} can take no turn at present. This goes out when it can."),
    "lost": Words("{agent} started this card and has gone quiet. It is woken again when its lease ends."),
    "lapsed": Words("{agent} stopped working on this card, which is queued again."),
    "not_started": Words("{agent} was given this card and has not started it."),
    "failed": Words("{agent} could not finish this card."),
    "unpriced": Words(
        "Some of this card's calls have no price, so its budget cannot count them. Add their models to the price file."
    ),
    "reported": Words("The platform's board says that this card has stalled."),
    "due": Words("Nothing holds this back."),
    "paused": Words("{agent} is paused. This waits until it is resumed."),
    "card_budget": Words("Its card has cost more than its budget. This waits until someone raises it."),
    "in_flight": Words("A delivery is on its way to {agent}. Anything newer follows it."),
    "no_window": Words(
        "No window of {agent} can ring for this room. Start one, or hand the room to one that is online."
    ),
    "behind_blocked": Words("An earlier delivery to the same window is blocked. Resend or dismiss that one first."),
    "agent_loop": Words("Agents have only been waking each other. A message from a person lets {agent} go on."),
    "over_budget": Words("{agent} has had all its deliveries for 24 hours. Its owner can raise the limit."),
    "backoff": Words("The host refused the last delivery. It is tried again by itself."),
    "debounce": Words("It waits a moment, so that several messages cost one turn."),
}

TURN_STALLS = {
    "silent": Words("{agent} is in a turn, and no longer gives any sign of life."),
    "at_host_prompt": Words("{agent} waits at a prompt that only its own terminal can show."),
    "stop_unconfirmed": Words(
        "{agent} was asked to stop, and its host has not confirmed that. It may still be running."
    ),
    "needs_approval": Words("{agent} waits for an approval. It can be given by {deciders}."),
    "unanswered": Words("{agent} ended its turn, and posted nothing in the room."),
    "failed": Words("This turn of {agent}'s ended in failure."),
    "interrupted": Words("The window or machine of {agent} went away in mid-turn."),
}

_TOO_LATE = Words("Too late: this has already been dealt with.")
_REFUSALS = {
    "already_settled": _TOO_LATE,
    "not_blocked": _TOO_LATE,
    "not_running": Words("Too late: this turn has already ended."),
    "not_queued": Words("Too late: it is no longer queued."),
    "card_finished": Words("This card is already finished."),
    "stale_revision": Words("Someone has just changed this. Look again."),
    "unavailable": Words("The ledger is not answering. Try again."),
    "rate_limited": Words("Too many requests. Try again in a moment."),
    "not_found": Words("That does not exist, or is not yours to see."),
}


def explain(refusal: Refusal, language: Language) -> str:
    return _REFUSALS[refusal.code].say(language) if refusal.code in _REFUSALS else in_words(refusal, language)
