"""How much an account may pile up. Each limit is far above real use, and bounds the work of one rule or read."""

from typing import NamedTuple

from ledger.contract.errors import Refusal
from ledger.phrase import Phrase


class Quota(NamedTuple):
    limit: int
    what: str
    remedy: str

    def check(self, present: int) -> None:
        """Refuses one more."""
        if present >= self.limit:
            raise Refusal(
                "too_large",
                "The limit is {limit} {what}. {remedy}",
                limit=self.limit,
                what=self.what,
                remedy=self.remedy,
            )


WINDOWS = Quota(100, Phrase("online windows for an agent"), Phrase("Close one, or open an existing one again."))
WAKES = Quota(100_000, Phrase("queued wakes for an agent in a room"), Phrase("Let it take some, or cancel some."))
BLOCKED_DELIVERIES = Quota(500, Phrase("blocked deliveries for an agent in a room"), Phrase("Resend or dismiss them."))
PERMISSIONS = Quota(
    10_000, Phrase("pending requests for an agent in a room"), Phrase("Withdraw some, or wait for answers.")
)
EDITS = Quota(1000, Phrase("edits of one message"), Phrase("Post a new message."))
EDITED_TEXT = Quota(2_000_000, Phrase("characters in a message's earlier versions"), Phrase("Post a new message."))
RULES = Quota(500, Phrase("standing rules for an agent"), Phrase("Remove one."))
SCHEDULES = Quota(100, Phrase("scheduled reports for a person"), Phrase("Cancel one."))
TURNS = Quota(10_000, Phrase("running turns for an agent"), Phrase("Finish some."))
DELIVERIES_IN_TURN = Quota(50, Phrase("deliveries in one turn"), Phrase("Start another turn."))
OPEN_CARDS = Quota(20_000, Phrase("unfinished cards made by one account"), Phrase("Finish or cancel some."))
CARDS_IN_TREE = Quota(10_000, Phrase("sub-cards below one top card"), Phrase("Begin a new top card."))
CARD_DEPTH = Quota(50, Phrase("levels of cards"), Phrase("Name a parent that is nearer the top."))
FUTURE_CALLS = Quota(2_000, Phrase("calls dated in the future for a session"), Phrase("Check both machines' clocks."))
CALLS_MOVED = Quota(250_000, Phrase("calls moved at once"), Phrase("Name a shorter period."))
