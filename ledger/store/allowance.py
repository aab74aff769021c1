"""How much each account's tokens may add to the log in a day, so that no account fills the disk."""

from collections import Counter

from ledger.contract.errors import Refusal
from ledger.domain.model import Instant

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
            detail = f"This account has added its {BYTES_A_DAY} bytes to the log today. It may go on at midnight, UTC."
            raise Refusal("rate_limited", detail)
        self._spent[account] += size
