"""Reports of usage: for a week, for any period, and each Monday."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from ledger.contract.agents import Hold
from ledger.contract.base import Command, Done, Model, Page, Query
from ledger.contract.cards import CardState
from ledger.contract.periods import Unit, ZoneName
from ledger.contract.values import Count, Id, OptionalId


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
    web_searches: int = 0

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


CardWait = Literal[
    "working", "waiting_on_person", "unassigned", "not_started", "lost", "due", "blocked", Hold
]  # fmt: skip


class CardTime(Model):
    """`seconds` divides the time from `since` to `until` by what the card waited for. `cost` includes its sub-cards.

    With `approximate`, so much happened while its wakes were queued that some changes of hold were passed over.
    """

    card: str
    since: AwareDatetime
    until: AwareDatetime
    seconds: dict[CardWait, float]
    approximate: bool
    cost: Totals


class GetCardTime(Query[CardTime], path="/v1/cards/{id}/time"):
    """Where a card's time went, from its making to its end or to now."""

    id: Id


class CardUsage(Model):
    """A card that the reader may not read has only its depth and totals, and is not named as a `parent` either.

    `depth` is 0 for a card whose parent is not listed. `seconds` divides its time within the week, if that was asked.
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
    seconds: dict[CardWait, float] | None = None


class ModelUsage(Model):
    model: str
    total: Totals


class AgentUsage(Model):
    agent: str
    total: Totals


class SessionUsage(Model):
    """One host session's usage that has no card. Only its agent's owner and the service get its `title`."""

    agent: str
    session: str | None
    title: str | None = None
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


class RequestCounts(Model):
    """The requests that ended in the week. People were `asked` the others, and kept agents waiting for them."""

    allowed_by_rules: int = 0
    denied_by_rules: int = 0
    asked: int = 0
    waited_seconds: float = 0


class Report(Model):
    """`unitemized` is the part of `total` that only hosts' own totals tell of. `prices` names the price list.

    An empty report has the latest `weeks_with_usage`.
    """

    tz: str
    room: str | None
    since: AwareDatetime
    until: AwareDatetime
    total: Totals
    unitemized: Totals = Field(default_factory=Totals)
    unpriced_models: list[str] = []  # noqa: RUF012
    prices: str = ""
    weeks_with_usage: list[str] = []  # noqa: RUF012


class WeeklyReport(Report):
    """`cards` is a tree in reading order: each card comes before its sub-cards. Every list has the dearest first.

    `sessions` divides `no_card`. `days` is null unless asked for.
    """

    week: str
    previous_week: Totals
    no_card: Totals
    cards: list[CardUsage]
    models: list[ModelUsage]
    agents: list[AgentUsage]
    sessions: list[SessionUsage]
    days: list[DayUsage] | None
    wakes: WakeCounts
    requests: RequestCounts = Field(default_factory=RequestCounts)


class GetWeeklyReport(Query[WeeklyReport], path="/v1/reports/weekly"):
    """What each card, model and agent used and cost in one ISO week."""

    week: Annotated[str, Field(description="`this`, `last`, or an ISO week such as `2026-W40`.")] = "this"
    tz: ZoneName = "UTC"
    room: OptionalId = None
    days: Annotated[bool, Field(description="Add each day's total.")] = False
    time: Annotated[bool, Field(description="Add where the time of the 20 dearest cards went.")] = False


Division = Literal[Unit, "card", "room", "agent", "model", "project", "session"]
DateOrTime = Annotated[
    str | None, Field(max_length=60, description="A date, which means its start in `tz`, or a time.")
]


class UsageRow(Model):
    """`key` is null for usage that has none, and for what is `hidden` from the reader. `title` names it for people."""

    key: str | None
    title: str | None = None
    hidden: bool = False
    total: Totals


class UsageReport(Report):
    """Periods come in order, and other rows with the dearest first. One with no usage is left out."""

    by: Division
    rows: list[UsageRow]


class GetUsageReport(Query[UsageReport], path="/v1/reports/usage"):
    """What was used and what it cost from `since`, up to but not including `until`. By default, in all time."""

    since: DateOrTime = None
    until: DateOrTime = None
    tz: ZoneName = "UTC"
    by: Division = "day"
    room: OptionalId = None


class ScheduleReport(Command[Done]):
    """Get last week's report each Monday, or have that of a room posted there. It wakes no agent."""

    id: Id
    room: Id | None = None
    tz: ZoneName
    hour: Annotated[Count, Field(le=23)] = 9
    language: Annotated[str, Field(max_length=20)] = "en"


class CancelReport(Command[Done]):
    """End a scheduled report."""

    report: Id


class ScheduleView(Model):
    id: str
    room: str | None
    tz: str
    hour: int
    language: str
    next_at: AwareDatetime


class SchedulePage(Page[ScheduleView]):
    pass


class ListReportSchedules(Query[SchedulePage], path="/v1/reports/schedules"):
    """One person's scheduled reports."""
