"""The routes of the audit: why, wake health, and the event feed."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import TypeAdapter, ValidationError

from api.audit import reading
from api.audit.following import follow_events
from api.http import problems
from api.http.access import Reading, ledger_of
from api.http.sse import described, event_stream
from api.language import Language, negotiate
from ledger.contract.audit import Events, EventView, MessageWhy, WakeHealth, WakesAround, WakeWhy
from ledger.contract.errors import Refusal
from ledger.contract.values import MAX_COUNT, Id, Time
from projections.audit.feed import EventFilters, event_page
from projections.audit.past import Moment

router = APIRouter(responses=problems.RESPONSES, tags=["audit"])

_TIME: TypeAdapter[Time] = TypeAdapter(Time)
_LONGEST_SEARCH = 7 * 86400


async def _language(
    response: Response,
    accept_language: Annotated[str | None, Header()] = None,
    language: Annotated[Language | None, Query(description="Takes the place of Accept-Language.")] = None,
) -> Language:
    language = language or negotiate(accept_language)
    response.headers.update({"Content-Language": language, "Vary": "Accept-Language"})
    return language


async def _moment(
    at: Annotated[
        str | None, Query(max_length=60, description="Answer as things stood at this position, or RFC 3339 time.")
    ] = None,
) -> Moment | None:
    if at is None:
        return None
    if at.isascii() and at.isdecimal():
        return int(at)
    try:
        return _TIME.validate_python(at)
    except ValidationError:
        detail = "at: give a position, or a time such as 2026-09-30T09:12:03Z. In a URL, write an offset's + as %2B."
        raise Refusal("invalid", detail) from None


async def _event_filters(
    type: Annotated[
        list[str] | None, Query(max_length=50, description="Event types, families or patterns: `delivery.*`.")
    ] = None,
    by: Annotated[Id | None, Query(description="The account that acted.")] = None,
    agent: Id | None = None,
    room: Id | None = None,
    id: Annotated[Id | None, Query(description="Any id that the event names.")] = None,
    since: Time | None = None,
    until: Time | None = None,
) -> EventFilters:
    return EventFilters(type or (), by, agent, room, id, since, until)


Spoken = Annotated[Language, Depends(_language)]
At = Annotated[Moment | None, Depends(_moment)]
Filters = Annotated[EventFilters, Depends(_event_filters)]
After = Annotated[int, Query(ge=0, le=MAX_COUNT)]


@router.get("/v1/wakes/{id}/why")
async def explain_wake(request: Request, reader: Reading, language: Spoken, id: Id, at: At) -> WakeWhy:
    """What came of a wake and why, what a person can do, and the events that bore on it."""
    return await ledger_of(request).read(reader, lambda facts, actor: reading.wake_why(facts, actor, id, language, at))


@router.get("/v1/messages/{id}/why")
async def explain_message(request: Request, reader: Reading, language: Spoken, id: Id, at: At) -> MessageWhy:
    """Why each agent did or did not react to a message."""
    return await ledger_of(request).read(
        reader, lambda facts, actor: reading.message_why(facts, actor, id, language, at)
    )


@router.get("/v1/agents/{id}/why")
async def find_wakes(
    request: Request,
    reader: Reading,
    language: Spoken,
    id: Id,
    around: Time,
    within: Annotated[float, Query(gt=0, le=_LONGEST_SEARCH, description="Seconds to either side.")] = 1800,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> WakesAround:
    """An agent's wakes that were made around a time, each with its verdict."""
    return await ledger_of(request).read(
        reader, lambda facts, actor: reading.wakes_around(facts, actor, id, around, language, within, limit)
    )


@router.get("/v1/reports/health")
async def get_wake_health(
    request: Request, reader: Reading, agent: Id | None = None, since: Time | None = None, until: Time | None = None
) -> WakeHealth:
    """How well each agent was woken in a period, by default the last seven days."""
    return await ledger_of(request).read(
        reader, lambda facts, actor: reading.wake_health(facts, actor, agent, since, until)
    )


@router.get("/v1/events")
async def list_events(
    request: Request,
    reader: Reading,
    filters: Filters,
    after: After = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_COUNT, description="A page may hold fewer.")] = 500,
    before: Annotated[
        int | None, Query(ge=1, le=MAX_COUNT, description="Give the last events below this position instead.")
    ] = None,
) -> Events:
    """For the service: the log's events, in order and with no gaps."""
    reader.require_service()
    return await ledger_of(request).read(reader, lambda facts, _: event_page(facts, filters, limit, after, before))


@router.get("/v1/events/stream", **described(EventView))
async def stream_events(
    request: Request,
    reader: Reading,
    filters: Filters,
    after: After = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_COUNT, description="Takes the place of `after`.")] = None,
) -> Response:
    """For the service: each event of the log as an `event`, with its position as its id."""
    reader.require_service()
    events = follow_events(ledger_of(request), reader, filters, after if last_event_id is None else last_event_id)
    return await event_stream("event", events, lambda event: str(event.position))
