"""What one caller may ask of a server at a time, so that a runaway agent cannot starve people's approvals."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from ledger.contract.errors import Refusal
from ledger.contract.values import MAX_BATCH, MAX_BODY_BYTES
from ledger.domain.rules.rule import Caller

Resource = Literal["commands waiting", "open streams and waits", "bytes of large bodies"]

_BURST_SECONDS = 10
_SERVICE_RATE = 100_000
_ACCOUNTS_KEPT = 10_000
# For one account with all its tokens and panel sessions, for the service token, and for the whole server.
_CEILINGS: dict[Resource, tuple[int, int, int]] = {
    "commands waiting": (4 * MAX_BATCH, 40 * MAX_BATCH, 100 * MAX_BATCH),
    "open streams and waits": (256, 20_000, 50_000),
    "bytes of large bodies": (2 * MAX_BODY_BYTES, 4 * MAX_BODY_BYTES, 8 * MAX_BODY_BYTES),
}


class Limits:
    """For one event loop."""

    def __init__(self, token_rate: float) -> None:
        self._token_rate = token_rate
        self._busy_until: dict[str | None, float] = {}
        self._held: dict[tuple[str | None, Resource], int] = {}
        self.totals: dict[Resource, int] = dict.fromkeys(_CEILINGS, 0)

    def count_request(self, caller: Caller) -> None:
        """Each request books its share of a second. A token may be booked a few seconds ahead, which is its burst."""
        rate, now = self._token_rate if caller.token else _SERVICE_RATE, time.monotonic()
        booked = max(self._busy_until.get(caller.token, 0.0), now)
        if booked - now > _BURST_SECONDS:
            raise Refusal(
                "rate_limited", "This token is over its {rate:g} requests a second. Wait, or use a batch.", rate=rate
            )
        if len(self._busy_until) > _ACCOUNTS_KEPT:
            self._busy_until = {token: until for token, until in self._busy_until.items() if until > now}
        self._busy_until[caller.token] = booked + 1 / rate

    def take(self, caller: Caller, resource: Resource, amount: int = 1) -> None:
        account, service, server = _CEILINGS[resource]
        ceiling, held = account if caller.token else service, self._held.get((caller.account, resource), 0) + amount
        if held > ceiling:
            who = "account" if caller.token else "token"
            raise Refusal(
                "rate_limited",
                "This {who} is at its limit of {ceiling} {resource}. Wait for some to end.",
                who=who,
                ceiling=ceiling,
                resource=resource,
            )
        if self.totals[resource] + amount > server:
            raise Refusal(
                "rate_limited",
                "This server is at its limit of {server} {resource}. Try again shortly.",
                server=server,
                resource=resource,
            )
        self._held[caller.account, resource] = held
        self.totals[resource] += amount

    @contextmanager
    def holding(self, caller: Caller, resource: Resource, amount: int = 1) -> Iterator[None]:
        self.take(caller, resource, amount)
        try:
            yield
        finally:
            self.give_back(caller, resource, amount)

    def give_back(self, caller: Caller, resource: Resource, amount: int = 1) -> None:
        self.totals[resource] -= amount
        if left := self._held.pop((caller.account, resource), 0) - amount:
            self._held[caller.account, resource] = left
