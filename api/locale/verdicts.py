"""Each verdict in a few words. It is light enough for any command to import."""

from api.locale import Words

LABELS = {
    "consumed": Words("Consumed"),
    "cancelled": Words("Cancelled"),
    "due": Words("Due, not yet claimed"),
    "working": Words("Working"),
    "silent": Words("No sign of life"),
    "at_host_prompt": Words("Waiting at its terminal"),
    "stop_unconfirmed": Words("Stop not confirmed"),
    "needs_approval": Words("Waiting for approval by"),
    "unanswered": Words("Ended with no answer"),
    "interrupted": Words("Interrupted"),
    "agent_unavailable": Words("Agent unavailable"),
    "paused": Words("Paused"),
    "card_budget": Words("Its card is over budget"),
    "in_flight": Words("Delivery in flight"),
    "waiting_on_permission": Words("Waiting on a permission"),
    "no_window": Words("No window online"),
    "behind_blocked": Words("Behind a blocked delivery"),
    "agent_loop": Words("Agents waking each other"),
    "over_budget": Words("Over the daily budget"),
    "backoff": Words("Waiting after a refusal"),
    "debounce": Words("Gathering wakes"),
    "refused": Words("Refused by the host"),
    "uncertain": Words("May not have arrived"),
    "unreported": Words("Never reported"),
    "not_consumed": Words("Accepted, never consumed"),
    "turn_failed": Words("Turn failed"),
}

UNWOKEN = {
    "own_message": Words("Its own message"),
    "not_a_member": Words("Not a member"),
    "silent": Words("Loaded as history"),
    "not_mentioned": Words("Not mentioned"),
    "sender_not_allowed": Words("Sender not allowed"),
    "lane_full": Words("Its queue was full"),
    "stood_in": Words("Went to its stand-in"),
}

CAUSES = {
    "usage_limit": Words("Usage limit reached"),
    "billing": Words("Billing problem"),
    "login": Words("Not logged in"),
    "budget": Words("Over budget"),
}

SESSION_STATES = {
    **{
        state: LABELS[state]
        for state in ("working", "waiting_on_permission", "at_host_prompt", "silent", "interrupted")
    },
    "stopping": Words("Stopping"),
    "idle": Words("Idle"),
    "failed": LABELS["turn_failed"],
}

ALARMING = (
    "uncertain", "unreported", "not_consumed", "turn_failed", "interrupted", "silent", "stop_unconfirmed", "unanswered",
    "failed",
)  # fmt: skip
