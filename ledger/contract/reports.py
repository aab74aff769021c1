"""The weekly report."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import AwareDatetime, Field

from ledger.contract.base import Model, Query
from ledger.contract.cards import CardState
from ledger.contract.values import OptionalId


class Totals(Model):
    """`cost_usd` is an exact decimal. It leaves out `unpriced_calls`, and is a lower bound with `partial_calls`."""

    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    cost_usd: str = "0"
    unpriced_calls: int = 0
    partial_calls: int = 0

    @property
    def cost(self) -> Decimal:
        return Decimal(self.cost_usd)

    @property
    def prompt_tokens(self) -> int:
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output

    @property
    def cache_hit_rate(self) -> float | None:
        """The share of prompt tokens that were read from the cache."""
        return self.cache_read / self.prompt_tokens if self.prompt_tokens else None


class CardUsage(Model):
    """A card that the reader may not read has only its depth and totals, and is not named as a `parent` either.

    `depth` is 0 for a card whose parent is not listed.
    """

    card: str | None
    title: str | None
    room: str | None
    assignee: str | None
    parent: str | None
    state: CardState | None
    depth: int
    own: Totals
    with_children: Totals


class ModelUsage(Model):
    model: str
    total: Totals


class AgentUsage(Model):
    agent: str
    total: Totals


class SessionUsage(Model):
    """One host session's usage that has no card."""

    agent: str
    session: str | None
    total: Totals


class DayUsage(Model):
    day: date
    total: Totals


class WakeCounts(Model):
    """The wakes made in the week, and the deliveries that were claimed, consumed and blocked in it."""

    requested: int
    deliveries: int
    consumed: int
    blocked: int


class WeeklyReport(Model):
    """`cards` is a tree in reading order: each card comes before its sub-cards. Every list has the dearest first.

    `sessions` divides `no_card`. `days` is null unless asked for.
    """

    week: str
    tz: str
    room: str | None
    since: AwareDatetime
    until: AwareDatetime
    total: Totals
    previous_week: Totals
    no_card: Totals
    cards: list[CardUsage]
    models: list[ModelUsage]
    agents: list[AgentUsage]
    sessions: list[SessionUsage]
    days: list[DayUsage] | None
    wakes: WakeCounts


class GetWeeklyReport(Query[WeeklyReport], path="/v1/reports/weekly"):
    """What each card, model and agent used and cost in one ISO week."""

    week: Annotated[str, Field(description="`this`, `last`, or an ISO week such as `2026-W40`.")] = "this"
    tz: Annotated[str, Field(max_length=100, description="An IANA time zone.")] = "UTC"
    room: OptionalId = None
    days: Annotated[bool, Field(description="Add each day's total.")] = False
