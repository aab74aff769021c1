"""The audit's reads, to pass to a client's `read`; `event_stream`, to its `stream`. `language` is `en` or `zh`."""

from datetime import datetime
from typing import TypedDict, Unpack

from ledger.client.calls import Call, get
from ledger.contract.audit import Events, EventView, MessageWhy, WakeHealth, WakesAround, WakeWhy


class EventFilters(TypedDict, total=False):
    type: list[str] | None
    by: str | None
    agent: str | None
    room: str | None
    id: str | None
    since: datetime | None
    until: datetime | None


def wake_why(id: str, *, at: int | datetime | None = None, language: str | None = None) -> Call[WakeWhy]:
    return get(WakeWhy, "/v1/wakes/{}/why", id, at=at, language=language)


def message_why(id: str, *, at: int | datetime | None = None, language: str | None = None) -> Call[MessageWhy]:
    return get(MessageWhy, "/v1/messages/{}/why", id, at=at, language=language)


def wakes_around(
    agent: str, around: datetime, *, within: float | None = None, limit: int | None = None, language: str | None = None
) -> Call[WakesAround]:
    return get(WakesAround, "/v1/agents/{}/why", agent, around=around, within=within, limit=limit, language=language)


def wake_health(
    agent: str | None = None, *, since: datetime | None = None, until: datetime | None = None
) -> Call[WakeHealth]:
    return get(WakeHealth, "/v1/reports/health", agent=agent, since=since, until=until)


def events(
    after: int = 0, *, before: int | None = None, limit: int | None = None, **filters: Unpack[EventFilters]
) -> Call[Events]:
    return get(Events, "/v1/events", after=after, before=before, limit=limit, **filters)


def event_stream(after: int = 0, **filters: Unpack[EventFilters]) -> Call[EventView]:
    return get(EventView, "/v1/events/stream", after=after, **filters)
