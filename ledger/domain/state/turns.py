"""Turns: each is one run of an agent, followed to its answer."""

from collections.abc import Iterator
from typing import Self, assert_never

from msgspec.structs import replace

from ledger.contract.turns import TurnStall, TurnState
from ledger.domain.model import Aggregate, Entry, Instant, Lookup, Stamp, deadline
from ledger.domain.state import turn_events as events
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.lanes import lane_id
from ledger.domain.state.usage import session_id

CONFIRM_STOP_WITHIN = 30.0


class Turn(Aggregate, frozen=True):
    KIND = "turn"
    EVENTS = events.TurnEvent

    start: events.TurnStarted = events.TurnStarted("", "", 0.0, 0.0)
    position: int = 0
    at: Instant = 0.0
    state: TurnState = "running"
    timer_from: Instant | None = None
    deliveries: tuple[str, ...] = ()
    first_wake: int | None = None
    people: tuple[str, ...] = ()
    prompt: str | None = None
    silent: bool = False
    deciders: tuple[str, ...] = ()
    decider_names: str = ""
    named: tuple[str, ...] = ()
    """Everyone whose name is in its stream."""
    stopped_by: str | None = None
    stop_unconfirmed: bool = False
    end: events.TurnEnded | None = None
    ended_at: Instant | None = None
    owes_post: bool = False
    """Whether the agent has posted nothing since it was handed the latest of the deliveries."""
    awaited: tuple[events.Asked, ...] = ()
    answer: str | None = None
    no_reply: bool = False
    unanswered: bool = False
    watched: bool = False
    followed: bool = False
    session_ended: bool = False
    dismissed: bool = False
    changed_by: int = 0
    """The position of the event that began its present state or trouble."""
    changed_at: Instant = 0.0
    erased: bool = False

    @property
    def agent(self) -> str:
        return self.start.agent

    @property
    def room(self) -> str:
        return self.start.room

    @property
    def active(self) -> bool:
        return self.state in ("running", "stopping")

    @property
    def typed(self) -> bool:
        return not self.deliveries

    @property
    def askers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.person for each in self.awaited))

    @property
    def is_latest(self) -> bool:
        """Whether its session has neither gone on nor ended."""
        return not (self.followed or self.session_ended)

    @property
    def trouble(self) -> TurnStall | None:
        """Even if it was dismissed. A failure with a cause, or one that blocks a delivery, has another kind of item."""
        match self.state:
            case "stopping" if self.stop_unconfirmed:
                return "stop_unconfirmed"
            case "running" if self.prompt is not None:
                return "at_host_prompt"
            case "running" if self.silent:
                return "silent"
            case "running" if self.deciders and self.people:
                return "needs_approval"
            case "done" if self.unanswered and self.awaited:
                return "unanswered"
            case "failed" | "interrupted" if self.typed and not self.followed and not (self.end and self.end.cause):
                return self.state
        return None

    @property
    def stall(self) -> TurnStall | None:
        return None if self.dismissed else self.trouble

    @property
    def timer(self) -> float | None:
        """The length of its next timer, if it has one."""
        match self.state:
            case "running" if self.prompt is None:
                return self.start.lease or (None if self.silent else self.start.quiet_after)
            case "stopping" if not self.stop_unconfirmed:
                return CONFIRM_STOP_WITHIN
            case "done" if self.awaited and not self.unanswered:
                return self.start.answer_within
        return None

    def evolve(self, event: events.TurnEvent, stamp: Stamp) -> Self:
        turn = self._after(event, stamp)
        same = (turn.state, turn.trouble) == (self.state, self.trouble)
        if same and not isinstance(event, events.TurnPrompted):
            return turn
        return replace(turn, changed_by=stamp.position, changed_at=stamp.at, dismissed=False)

    def _after(self, event: events.TurnEvent, stamp: Stamp) -> Self:
        at = stamp.at
        match event:
            case events.TurnStarted():
                turn = type(self)(self.id, event, stamp.position, at, timer_from=at)
                return replace(turn, changed_by=stamp.position, changed_at=at)
            case events.TurnJoined():
                people, first_wake = tuple(dict.fromkeys(self.people + event.people)), self.first_wake
                turn = replace(self, deliveries=(*self.deliveries, event.delivery), people=people, owes_post=True)
                return replace(turn, first_wake=first_wake or event.first_wake, awaited=self.awaited + event.asked)
            case events.TurnPrompted():
                return replace(self, prompt=event.prompt, silent=False)
            case events.TurnPromptClosed():
                return replace(self, prompt=None, timer_from=at)
            case events.TurnSilent():
                return replace(self, silent=True, timer_from=at)
            case events.TurnTimerStopped():
                return replace(self, timer_from=None)
            case events.TurnResumed():
                return replace(self, silent=False, timer_from=at)
            case events.TurnAwaitsApproval():
                named = tuple(dict.fromkeys(self.named + event.deciders))
                return replace(self, deciders=event.deciders, decider_names=event.names, named=named)
            case events.TurnNamesErased():
                return replace(self, decider_names="", named=())
            case events.TurnStopRequested():
                return replace(self, state="stopping", stopped_by=stamp.actor, timer_from=at)
            case events.TurnStopUnconfirmed():
                return replace(self, stop_unconfirmed=True)
            case events.TurnEnded():
                turn = replace(self, state=event.outcome, end=event, ended_at=at, timer_from=at)
                return replace(turn, watched=event.watched, erased=False)
            case events.TurnInterrupted():
                return replace(self, state="interrupted", ended_at=at)
            case events.TurnAnswered():
                return replace(self, owes_post=False, awaited=(), answer=event.message)
            case events.TurnExcused():
                awaited = tuple(each for each in self.awaited if each.wake not in event.wakes)
                return replace(self, awaited=awaited, no_reply=self.no_reply or event.cause == "no_reply")
            case events.TurnUnanswered():
                return replace(self, unanswered=True)
            case events.TurnDismissed():
                return replace(self, dismissed=True)
            case events.TurnUnwatched():
                return replace(self, watched=False)
            case events.TurnFollowed():
                return replace(self, followed=True)
            case events.TurnSessionEnded():
                return replace(self, session_ended=True)
            case events.TurnErased():
                end, prompt = self.end and replace(self.end, reply=None, detail=None), self.prompt and ""
                start = replace(self.start, title=None, folder=None, branch=None)
                return replace(self, start=start, end=end, prompt=prompt, erased=True)
            case TimersSetBack():
                timer_from, ended_at = (time and min(time, at) for time in (self.timer_from, self.ended_at))
                return replace(self, timer_from=timer_from, ended_at=ended_at, changed_at=min(self.changed_at, at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        start, lane = self.start, lane_id(self.agent, self.room)
        is_open_session = start.session is not None and self.is_latest
        if self.timer is not None and self.timer_from is not None:
            yield deadline(self.timer_from + self.timer)
        if self.active:
            yield ACTIVE_TURNS.entry(self.agent, self.position)
            if self.deliveries:
                yield SERVING_LANE.entry(lane, self.position)
        elif self.ended_at is not None and not self.erased:
            yield HOLDING_TEXT.entry("", self.ended_at)
        # An interrupted turn may yet be reported as done.
        if (self.active and self.owes_post) or (self.awaited and self.state in ("done", "interrupted")):
            yield OWING_A_POST.entry(lane, self.position)
        if start.window and (self.active or is_open_session):
            yield TURNS_AT_WINDOW.entry(start.window, self.position)
        if is_open_session:
            yield OPEN_SESSIONS.entry(self.agent, -self.position)
        if is_open_session or (start.session and self.typed and not self.followed and self.stall):
            yield LATEST_IN_SESSION.entry(session_id(self.agent, start.session), self.position)


ACTIVE_TURNS: Lookup[Turn] = Lookup("active_turns")
SERVING_LANE: Lookup[Turn] = Lookup("lane_turns")
OWING_A_POST: Lookup[Turn] = Lookup("owing_turns")
TURNS_AT_WINDOW: Lookup[Turn] = Lookup("window_turns")
OPEN_SESSIONS: Lookup[Turn] = Lookup("sessions")
LATEST_IN_SESSION: Lookup[Turn] = Lookup("session_turns")
HOLDING_TEXT: Lookup[Turn] = Lookup("ended_turns")
