"""Why a wake or a message came to what it did, how well agents are woken, and the log's own events."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, PlainValidator, TypeAdapter, ValidationError, WithJsonSchema
from pydantic_core import PydanticCustomError

from ledger.contract.agents import Hold
from ledger.contract.base import Model, Query, T_co
from ledger.contract.values import MAX_COUNT, Id, Position, Time
from ledger.contract.wakes import BlockReason, WakeState

TurnVerdict = Literal["working", "waiting_on_permission", "silent", "at_host_prompt", "stop_unconfirmed", "unanswered"]
Verdict = Literal["consumed", "cancelled", "due", TurnVerdict, Hold, BlockReason]
Unwoken = Literal[
    "own_message", "not_a_member", "silent", "not_mentioned", "sender_not_allowed", "stood_in", "lane_full"
]

ALARM_CLOCK = 300
"""The seconds between the turns of an agent that polls instead of being woken."""


class Step(Model):
    """An event that bore on a wake. `detail` says it in words, with the host's answer or the check's evidence."""

    position: Position
    at: AwareDatetime
    type: str
    actor: str | None
    detail: str


class WakeOutcome(Model):
    """A wake, and what has come of it. `text` is the start of its text.

    `delivery` is the one that holds the wake, or that a queued wake waits behind. `turn` serves it.
    """

    wake: str
    agent: str
    agent_name: str
    room: str
    room_name: str
    sender: str
    sender_name: str
    message: str | None
    text: str
    made_at: AwareDatetime
    state: WakeState
    verdict: Verdict
    delivery: str | None
    turn: str | None = None
    summary: str
    next_step: str


class WakeWhy(WakeOutcome):
    """As things stood at `position` and `at`. `truncated` says that a very long timeline has lost steps."""

    position: Position
    at: AwareDatetime
    timeline: list[Step]
    truncated: bool


class WakesAround(Model):
    """Those that may need someone come first, then the nearest in time. `more` says that others were left out."""

    wakes: list[WakeOutcome]
    more: bool


class Reaction(Model):
    agent: str
    wake: str | None
    verdict: Literal[Verdict, Unwoken]
    summary: str
    next_step: str


class MessageWhy(Model):
    """What came of a message for each agent that was a member of its room, or was mentioned."""

    message: str
    room: str
    position: Position
    at: AwareDatetime
    agents: list[Reaction]


class AgentHealth(Model):
    """The wakes made, and the deliveries claimed, in a period, as they stand now.

    `consumed_share` leaves out deliveries still in flight. Times to consumption are seconds from a delivery's oldest
    wake. `failures` counts each delivery that was ever refused or blocked once, by its last reason. `turns_saved` is
    null for a reader who sees only some of the agent's rooms.

    `asked` counts people's messages that a turn took up. `answered_share` leaves out those that still have time, that
    need no reply, and that were retracted or stopped. Times to the answer are seconds from the wake.
    """

    agent: str
    name: str
    wakes: int
    wakes_by_state: dict[WakeState, int]
    deliveries: int
    in_flight: int
    consumed: int
    consumed_share: float | None
    median_seconds: float | None
    p95_seconds: float | None
    failures: dict[Literal["refused", BlockReason], int]
    asked: int
    answered: int
    unanswered: int
    answered_share: float | None
    median_answer_seconds: float | None
    p95_answer_seconds: float | None
    turns: int
    alarm_clock_turns: int
    turns_saved: int | None


class WakeHealth(Model):
    since: AwareDatetime
    until: AwareDatetime
    agents: list[AgentHealth]


class EventView(Model):
    """An event of the log. `data` holds its fields, and the ids in the name of its `stream`, as `EventData` shows.

    `cause` is the position of the event that it follows from, and `trace` the id that its request came with.
    """

    position: Position
    at: AwareDatetime
    type: str
    actor: str | None
    stream: str
    data: dict[str, Any]
    cause: Position | None = None
    trace: str | None = None


class Events(Model):
    """Events in order. While `more`, ask again from `position`, which is how far this page looked."""

    events: list[EventView]
    position: Position
    more: bool


_TIME: TypeAdapter[Time] = TypeAdapter(Time, config={"defer_build": True})


def _moment(given: object) -> int | datetime:
    if isinstance(given, str) and given.isascii() and given.isdecimal() and len(given) <= 60:
        return int(given)
    try:
        return _TIME.validate_python(given)
    except ValidationError:
        cure = "give a position, or a time such as 2026-09-30T09:12:03Z. In a URL, write an offset's + as %2B."
        raise PydanticCustomError("moment", cure) from None


Moment = Annotated[int | datetime, PlainValidator(_moment), WithJsonSchema({"type": "string"})]
At = Annotated[Moment | None, Field(description="Answer as things stood at this position, or RFC 3339 time.")]


class Explanation(Query[T_co]):
    _: KW_ONLY
    language: Annotated[str | None, Field(description="Takes the place of Accept-Language.")] = None


class ExplainWake(Explanation[WakeWhy], path="/v1/wakes/{id}/why"):
    """What came of a wake and why, what a person can do, and the events that bore on it."""

    id: Id
    at: At = None


class ExplainMessage(Explanation[MessageWhy], path="/v1/messages/{id}/why"):
    """Why each agent did or did not react to a message."""

    id: Id
    at: At = None


class FindWakes(Explanation[WakesAround], path="/v1/agents/{id}/why"):
    """An agent's wakes that were made around a time, each with its verdict."""

    agent: Id
    around: Time
    within: Annotated[float, Field(gt=0, le=7 * 86400, description="Seconds to either side.")] = 1800
    limit: Annotated[int, Field(ge=1, le=100)] = 10


class GetWakeHealth(Query[WakeHealth], path="/v1/reports/health"):
    """How well each agent was woken in a period, by default the last seven days."""

    agent: Id | None = None
    since: Time | None = None
    until: Time | None = None


class EventFilter(Query[T_co]):
    FOR_SERVICE = True
    after: Annotated[int, Field(ge=0, le=MAX_COUNT)] = 0
    _: KW_ONLY
    type: Annotated[list[str] | None, Field(max_length=50, description="Types, families or patterns: `card.*`.")] = None
    by: Annotated[Id | None, Field(description="The account that acted.")] = None
    agent: Id | None = None
    room: Id | None = None
    id: Annotated[Id | None, Field(description="Any id that the event names.")] = None
    since: Time | None = None
    until: Time | None = None


class ListEvents(EventFilter[Events], path="/v1/events"):
    """For the service: the log's events, in order and with no gaps."""

    _: KW_ONLY
    limit: Annotated[int, Field(ge=1, le=MAX_COUNT, description="A page may hold fewer.")] = 500
    before: Annotated[int | None, Field(ge=1, le=MAX_COUNT, description="Give the last events below this.")] = None


class StreamEvents(EventFilter[EventView], path="/v1/events/stream", event="event"):
    """For the service: each event of the log as an `event`. Its position is its id, so Last-Event-ID sets `after`."""
