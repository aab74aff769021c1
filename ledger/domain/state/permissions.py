"""Permission requests."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal, Self, assert_never

from msgspec import field
from msgspec.structs import replace

from ledger.contract.permissions import Decision, PermissionKind, PermissionState, TakesNote, TerminalAnswer
from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp, deadline
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.lanes import lane_id

WithdrawCause = Literal[
    "withdrawn", "window_ended", "agent_removed", "card_finished", "card_reassigned", "turn_stopped", "turn_ended",
    "room_archived",
]  # fmt: skip


class PermissionRequested(Event, frozen=True):
    """An agent asked for a person's decision. One with a `turn` is overdue after `overdue_after`.
    `by_owner` says that the agent's owner alone began that turn."""

    TYPE = "permission.requested"
    agent: str
    room: str
    kind: PermissionKind
    tool: str
    input: dict[str, Any]
    window: str | None = None
    epoch: int | None = None
    card: str | None = None
    cwd: str | None = None
    expires_in: float = 0.0
    takes_note: TakesNote = "always"
    terminal_only: bool = False
    turn: str | None = None
    subagent: str | None = None
    overdue_after: float | None = None
    real_path: str | None = None
    follows_rules: bool = False
    by_owner: bool = False


class PermissionDecided(Event, frozen=True):
    """A person answered, or else the standing `rules` did."""

    TYPE = "permission.decided"
    decision: Decision
    message: str | None
    updated_input: dict[str, Any] | None
    answers: dict[str, Any] | None
    rules: tuple[str, ...] = ()


class PermissionOverdue(Event, frozen=True):
    """A turn's request has been pending for `overdue_after`."""

    TYPE = "permission.overdue"


class PermissionExpired(Event, frozen=True):
    """Nobody answered in time."""

    TYPE = "permission.expired"


class PermissionWithdrawn(Event, frozen=True):
    """Nobody waits for the answer any more."""

    TYPE = "permission.withdrawn"
    cause: WithdrawCause


class PermissionAnsweredAtTerminal(Event, frozen=True):
    """The host followed an answer given at its own prompt, and not any decision made here."""

    TYPE = "permission.answered_at_terminal"
    answer: TerminalAnswer


class PermissionErased(Event, frozen=True):
    """A settled request's input and answers, which can hold secrets, were erased."""

    TYPE = "permission.erased"
    ERASES: ClassVar[dict[str, Any]] = {"input": {}, "real_path": None, "updated_input": None, "answers": None}


class PermissionNotesErased(Event, frozen=True):
    """A settled request's folder, and the note with which it was answered, were erased."""

    TYPE = "permission.notes_erased"
    ERASES: ClassVar[dict[str, Any]] = {"cwd": None, "message": None}


PermissionEvent = (
    PermissionRequested | PermissionDecided | PermissionExpired | PermissionWithdrawn | PermissionAnsweredAtTerminal
    | PermissionOverdue | PermissionErased | PermissionNotesErased | TimersSetBack
)  # fmt: skip


class Permission(Aggregate, frozen=True):
    KIND = "permission"
    EVENTS = PermissionEvent
    SNAPSHOTS = False

    request: PermissionRequested = field(default_factory=lambda: PermissionRequested("", "", "tool", "", {}))
    position: int = 0
    at: Instant = 0.0
    state: PermissionState = "pending"
    answer: PermissionDecided | None = None
    decided_by: str | None = None
    settled_at: Instant | None = None
    erased: bool = False
    terminal_answer: TerminalAnswer | None = None
    overdue: bool = False
    withdrawn_because: WithdrawCause | None = None

    @property
    def agent(self) -> str:
        return self.request.agent

    @property
    def room(self) -> str:
        return self.request.room

    @property
    def expires_at(self) -> Instant:
        return self.at + self.request.expires_in

    def evolve(self, event: PermissionEvent, stamp: Stamp) -> Self:
        match event:
            case PermissionRequested():
                return type(self)(self.id, event, stamp.position, stamp.at)
            case PermissionDecided():
                by = None if event.rules else stamp.actor
                return replace(self, state="decided", answer=event, decided_by=by, settled_at=stamp.at)
            case PermissionExpired():
                return replace(self, state="expired", settled_at=stamp.at)
            case PermissionWithdrawn():
                return replace(self, state="withdrawn", settled_at=stamp.at, withdrawn_because=event.cause)
            case PermissionOverdue():
                return replace(self, overdue=True)
            case PermissionAnsweredAtTerminal():
                return replace(self, terminal_answer=event.answer)
            case PermissionErased():
                answer = self.answer and replace(self.answer, updated_input=None, answers=None)
                return replace(
                    self, request=replace(self.request, input={}, real_path=None), answer=answer, erased=True
                )
            case PermissionNotesErased():
                answer = self.answer and replace(self.answer, message=None)
                return replace(self, request=replace(self.request, cwd=None), answer=answer)
            case TimersSetBack() if self.settled_at is None:
                return replace(self, at=min(self.at, stamp.at))
            case TimersSetBack():
                return replace(self, settled_at=min(self.settled_at, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.state == "pending":
            overdue_after = None if self.overdue else self.request.overdue_after
            yield deadline(min(self.expires_at, self.at + (overdue_after or self.request.expires_in)))
            if self.request.turn:
                yield PENDING_IN_TURN.entry(self.request.turn, self.position)
                if self.overdue:
                    yield OVERDUE_IN_TURN.entry(self.request.turn, self.position)
            yield PENDING_IN_LANE.entry(lane_id(self.agent, self.room), self.position)
            if self.request.window:
                yield PENDING_AT_WINDOW.entry(self.request.window, self.position)
            if self.request.card:
                yield PENDING_ON_CARD.entry(self.request.card, self.position)
        elif self.settled_at is not None and not self.erased:
            yield HOLDING_INPUT.entry("", self.settled_at)


HOLDING_INPUT: Lookup[Permission] = Lookup("settled_permissions")
PENDING_IN_LANE: Lookup[Permission] = Lookup("lane_permissions")
PENDING_AT_WINDOW: Lookup[Permission] = Lookup("window_permissions")
PENDING_IN_TURN: Lookup[Permission] = Lookup("turn_permissions")
OVERDUE_IN_TURN: Lookup[Permission] = Lookup("overdue_permissions")
PENDING_ON_CARD: Lookup[Permission] = Lookup("card_permissions")
