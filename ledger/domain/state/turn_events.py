"""What can happen to a turn."""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from ledger.contract.agents import Cause
from ledger.contract.wakes import TurnOutcome
from ledger.domain.model import Event
from ledger.domain.state.clock import TimersSetBack


class Asked(Struct, frozen=True, gc=False):
    """A person's message that waits for an answer. `wake` is the position of its wake."""

    wake: int
    delivery: str
    person: str
    message: str


class TurnStarted(Event, frozen=True, omit_defaults=True):
    """An agent began a turn: for `delivery`, or without one because a person typed it. `owner` owned it then."""

    TYPE = "turn.started"
    SECRET = ("title",)
    agent: str
    room: str
    quiet_after: float
    answer_within: float
    window: str | None = None
    epoch: int | None = None
    session: str | None = None
    title: str | None = None
    folder: str | None = None
    branch: str | None = None
    delivery: str | None = None
    lease: float | None = None
    owner: str | None = None


class TurnJoined(Event, frozen=True):
    """The turn serves a delivery. `first_wake` is the position of its oldest wake, and `people` sent its wakes."""

    TYPE = "turn.joined"
    delivery: str
    first_wake: int
    people: tuple[str, ...]
    asked: tuple[Asked, ...]


class TurnPrompted(Event, frozen=True):
    """The turn waits at a prompt that only its host can show."""

    TYPE = "turn.prompted"
    SECRET = ("prompt",)
    prompt: str


class TurnPromptClosed(Event, frozen=True):
    """The host's prompt is no longer shown."""

    TYPE = "turn.prompt_closed"


class TurnSilent(Event, frozen=True):
    """No sign of life came for `quiet_after`."""

    TYPE = "turn.silent"


class TurnTimerStopped(Event, frozen=True):
    """The turn's timer came due while it waits for a permission, so it stands still."""

    TYPE = "turn.timer_stopped"


class TurnResumed(Event, frozen=True):
    """The turn's timer starts over: it gave a sign of life after a silence, its wait ended, or the ledger was away."""

    TYPE = "turn.resumed"


class TurnAwaitsApproval(Event, frozen=True):
    """A request of the turn is overdue, and `deciders` are some who can answer it. With none, that has ended."""

    TYPE = "turn.awaits_approval"
    deciders: tuple[str, ...]
    names: str = ""


class TurnStopRequested(Event, frozen=True):
    """A person asked the host to stop the turn."""

    TYPE = "turn.stop_requested"


class TurnStopUnconfirmed(Event, frozen=True):
    """The host has not confirmed the stop in time."""

    TYPE = "turn.stop_unconfirmed"


class TurnEnded(Event, frozen=True, omit_defaults=True):
    """The turn is over. `overtaken` says that its host never said so, and its session went on or ended."""

    TYPE = "turn.ended"
    SECRET = ("reply",)
    outcome: TurnOutcome
    detail: str | None = None
    reply: str | None = None
    cause: Cause | None = None
    watched: bool = False
    overtaken: bool = False


class TurnInterrupted(Event, frozen=True):
    """The turn's window or lease ended while it ran."""

    TYPE = "turn.interrupted"


class TurnAnswered(Event, frozen=True):
    """The agent posted `message`, the room's `number`th, after it had been handed the turn's deliveries."""

    TYPE = "turn.answered"
    message: str
    number: int


class TurnExcused(Event, frozen=True):
    """The wakes at these positions need no answer: the agent chose silence, or their message was retracted."""

    TYPE = "turn.excused"
    wakes: tuple[int, ...]
    cause: Literal["no_reply", "message_retracted"]


class TurnUnanswered(Event, frozen=True):
    """The turn is done, and `answer_within` has passed with nothing posted."""

    TYPE = "turn.unanswered"


class TurnDismissed(Event, frozen=True):
    """A person cleared the turn's item."""

    TYPE = "turn.dismissed"


class TurnUnwatched(Event, frozen=True):
    """Its owner has left the terminal at which the turn ended."""

    TYPE = "turn.unwatched"


class TurnFollowed(Event, frozen=True):
    """The turn's session began its next turn."""

    TYPE = "turn.followed"


class TurnSessionEnded(Event, frozen=True):
    """The turn was the last of a session that has ended."""

    TYPE = "turn.session_ended"


class TurnErased(Event, frozen=True):
    """An ended turn's texts, which can hold secrets, were erased."""

    TYPE = "turn.erased"
    ERASES: ClassVar[dict[str, Any]] = dict.fromkeys(("title", "folder", "branch", "reply", "detail")) | {"prompt": ""}


class TurnNamesErased(Event, frozen=True):
    """The names of those who could answer its request were erased."""

    TYPE = "turn.names_erased"
    ERASES: ClassVar[dict[str, Any]] = {"names": ""}


TurnEvent = (
    TurnStarted | TurnJoined | TurnPrompted | TurnPromptClosed | TurnSilent | TurnTimerStopped | TurnResumed
    | TurnAwaitsApproval | TurnStopRequested | TurnStopUnconfirmed | TurnEnded | TurnInterrupted | TurnAnswered
    | TurnExcused | TurnUnanswered | TurnDismissed | TurnUnwatched | TurnFollowed | TurnSessionEnded | TurnErased
    | TurnNamesErased | TimersSetBack
)  # fmt: skip
