"""How much each account's tokens may add to the log in a day, so that no account fills the disk."""

from collections import Counter

from ledger.contract.errors import Refusal
from ledger.domain.model import Instant
from ledger.phrase import Phrase

BYTES_A_DAY = 4 * 2**30


class DailyAllowance:
    """Counted by each server, from its start, for each day in UTC."""

    def __init__(self) -> None:
        self._day = 0.0
        self._spent: Counter[str] = Counter()

    def spend(self, account: str, size: int, now: Instant) -> None:
        if now // 86400 != self._day:
            self._day, self._spent = now // 86400, Counter()
        if self._spent[account] + size > BYTES_A_DAY:
            detail = Phrase(
                "This account has added its {bytes_a_day} bytes to the log today. It may go on at midnight, UTC.",
                bytes_a_day=BYTES_A_DAY,
            )
            raise Refusal("rate_limited", detail)
        self._spent[account] += size
