"""Why a wake or a message came to what it did, how well agents are woken, and the log's own events."""

from typing import Any, Literal

from pydantic import AwareDatetime

from ledger.contract.agents import Hold
from ledger.contract.base import Model
from ledger.contract.values import Position
from ledger.contract.wakes import BlockReason, WakeState

Verdict = Literal["consumed", "cancelled", "due", "waiting_on_permission", Hold, BlockReason]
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

    `delivery` is the one that holds the wake, or that a queued wake waits behind.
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
    turns: int
    alarm_clock_turns: int
    turns_saved: int | None


class WakeHealth(Model):
    since: AwareDatetime
    until: AwareDatetime
    agents: list[AgentHealth]


class EventView(Model):
    """An event of the log. `data` holds its fields, and the ids in the name of its `stream`."""

    position: Position
    at: AwareDatetime
    type: str
    actor: str | None
    stream: str
    data: dict[str, Any]


class Events(Model):
    """Events in order. While `more`, ask again from `position`, which is how far this page looked."""

    events: list[EventView]
    position: Position
    more: bool
