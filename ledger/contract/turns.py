"""Turns: each is one run of an agent in a host session. It serves deliveries, or a person typed it at the host."""

from typing import Literal

from pydantic import AwareDatetime

from ledger.contract.agents import Cause
from ledger.contract.base import Command, Done, Model, Page, Query, Wait, WorkList
from ledger.contract.values import Flag, Id, Label, Period, Seconds, Text
from ledger.contract.windows import AtWindow

TurnState = Literal["running", "stopping", "done", "failed", "stopped", "interrupted"]
TurnStall = Literal[
    "silent", "at_host_prompt", "stop_unconfirmed", "needs_approval", "unanswered", "failed", "interrupted"
]
SessionState = Literal[
    "working", "waiting_on_permission", "at_host_prompt", "silent", "stopping", "idle", "failed", "interrupted"
]


class StartTurn(AtWindow):
    """Begin a turn, which proves nothing about consumption. One that still runs in `session` ends as `stopped`.

    A turn with no window may have a `lease`: it is interrupted when no `report_turn` comes for that long.
    """

    id: Id
    room: Id
    session: Label | None = None
    title: Text | None = None
    folder: Text | None = None
    branch: Text | None = None
    delivery: Id | None = None
    lease: Period | None = None


class ReportTurn(Command[Done]):
    """Give a sign of life. `delivery` joins the turn.

    `at_host_prompt` says that it waits at a prompt which only the host can show, until the next report without one.
    A turn with a lease is renewed by every report, so its reports say in `quiet_for` how long it has done nothing.
    `unwatched` says, of a turn that ended as `watched`, that its owner has left the terminal.
    """

    turn: Id
    delivery: Id | None = None
    at_host_prompt: Text | None = None
    quiet_for: Seconds = 0.0
    unwatched: Flag = False


class StopTurn(Command[Done]):
    """Ask the host to stop a turn, and withdraw its pending requests."""

    turn: Id


class DismissTurn(Command[Done]):
    """Clear a turn's item from every inbox."""

    turn: Id


class PostReply(Command[Done]):
    """Post an unanswered turn's last text in its room, in the agent's name."""

    turn: Id


class EndSession(Command[Done]):
    """Say that a host session is over. A turn that still runs in it ends as `stopped`."""

    session: Label


class TurnView(Model):
    """`stalled` is the reason of its inbox item, and `answer` the message with which it answered.

    `title`, `folder`, `branch`, `at_host_prompt` and `reply` are null unless the reader is the owner or the service.
    """

    id: str
    agent: str
    room: str
    window: str | None
    session: str | None
    title: str | None
    folder: str | None
    branch: str | None
    deliveries: list[str]
    state: TurnState
    stalled: TurnStall | None
    at_host_prompt: str | None
    quiet_after: float
    at: AwareDatetime
    ended_at: AwareDatetime | None
    stopped_by: str | None
    detail: str | None
    reply: str | None
    no_reply: bool
    cause: Cause | None
    answer: str | None
    erased: bool


class SessionView(Model):
    """A host session, as its latest turn shows it. It has been in `state` since `since`."""

    agent: str
    agent_name: str
    session: str
    room: str
    room_name: str
    title: str | None
    folder: str | None
    branch: str | None
    turn: str
    state: SessionState
    since: AwareDatetime


class TurnPage(Page[TurnView]):
    pass


class Sessions(Model):
    """Those at work come first, and then the most recent. `more` says that older ones were left out."""

    sessions: list[SessionView]
    more: bool


class ListTurns(WorkList[TurnPage], path="/v1/turns"):
    """The turns of the actor's own agents, and those that serve deliveries in its rooms."""

    state: TurnState | None = None


class GetTurn(Query[TurnView], path="/v1/turns/{id}"):
    """A turn, as soon as it is not `running` or `wait` is over."""

    id: Id
    wait: Wait = 0


class ListSessions(Query[Sessions], path="/v1/agents/{id}/sessions"):
    """An agent's host sessions that have not ended, for the agent, its owner and the service."""

    agent: Id
