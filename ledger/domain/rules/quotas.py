"""How much an account may pile up. Each limit is far above real use, and bounds the work of one rule or read."""

from typing import NamedTuple

from ledger.contract.errors import Refusal


class Quota(NamedTuple):
    limit: int
    what: str
    remedy: str

    def check(self, present: int) -> None:
        """Refuses one more."""
        if present >= self.limit:
            raise Refusal("too_large", f"The limit is {self.limit} {self.what}. {self.remedy}")


WINDOWS = Quota(100, "online windows for an agent", "Close one, or open an existing one again.")
WAKES = Quota(100_000, "queued wakes for an agent in a room", "Let it take some, or cancel some.")
BLOCKED_DELIVERIES = Quota(500, "blocked deliveries for an agent in a room", "Resend or dismiss them.")
PERMISSIONS = Quota(10_000, "pending requests for an agent in a room", "Withdraw some, or wait for answers.")
OPEN_CARDS = Quota(20_000, "unfinished cards made by one account", "Finish or cancel some.")
CARDS_IN_TREE = Quota(10_000, "sub-cards below one top card", "Begin a new top card.")
CARD_DEPTH = Quota(50, "levels of cards", "Name a parent that is nearer the top.")
FUTURE_CALLS = Quota(2_000, "calls dated in the future for a session", "Check both machines' clocks.")
CALLS_MOVED = Quota(250_000, "calls moved at once", "Name a shorter period.")
