"""What can happen to a card."""

from typing import Any, ClassVar, Literal

from ledger.contract.cards import CardState, Stall
from ledger.contract.directory import AccountKind
from ledger.domain.model import Event, Instant
from ledger.domain.state.clock import TimersSetBack

FinishCause = Literal["asked", "lapsed", "parent_finished"]


class CardCreated(Event, frozen=True):
    """A card was made. `wake` is the wake of its assignee, if one was made, and `top` a sub-card's highest ancestor."""

    TYPE = "card.created"
    room: str
    title: str
    parent: str | None
    creator_kind: AccountKind
    assignee: str | None
    wake: str | None
    top: str | None = None


class CardAssigned(Event, frozen=True):
    """A card is queued for an account, or for nobody. It stalls if not started `start_within` after its last wake."""

    TYPE = "card.assigned"
    assignee: str | None
    assignee_kind: AccountKind | None
    start_within: float | None


class CardStarted(Event, frozen=True):
    """Work began under a new epoch."""

    TYPE = "card.started"
    assignee: str
    assignee_kind: AccountKind
    holder: str
    epoch: int
    lease: float
    lost_after: float


class CardHeartbeat(Event, frozen=True):
    """The holder of a lost card showed that work goes on. Format 1 holds every other heartbeat too."""

    TYPE = "card.heartbeat"


class CardLost(Event, frozen=True):
    """No heartbeat came for `lost_after`. The lease runs from `heartbeat_at`."""

    TYPE = "card.lost"
    heartbeat_at: Instant | None = None


class CardLapsed(Event, frozen=True):
    """The lease ran out, and the card is queued again."""

    TYPE = "card.lapsed"


class CardNotStarted(Event, frozen=True):
    """Its agent has no wake left for the card, and has not started it in time."""

    TYPE = "card.not_started"


class CardTimersStopped(Event, frozen=True):
    """A timer came due while the card waits for a permission, a sub-card or a wake, so its timers stand still."""

    TYPE = "card.timers_stopped"


class CardTimersRestarted(Event, frozen=True):
    """The card's wait ended, or a timer ran out while the ledger was away."""

    TYPE = "card.timers_restarted"


class CardFinished(Event, frozen=True):
    """The card reached a final state."""

    TYPE = "card.finished"
    state: Literal["done", "failed", "cancelled"]
    cause: FinishCause
    note: str | None = None


class CardDismissed(Event, frozen=True):
    """A person cleared the card's stalled item, or its assignee the news that it is theirs."""

    TYPE = "card.dismissed"


class CardRecorded(Event, frozen=True):
    """A transition on the platform's own board. One older than the last is history only.

    `stall` says that it needs a person, and `stall_note` why. `by` made the transition."""

    TYPE = "card.recorded"
    room: str
    title: str
    state: CardState
    assignee: str | None
    parent: str | None
    holder: str | None
    happened_at: Instant | None
    assignee_kind: AccountKind | None = None
    by: str | None = None
    stall: Stall | None = None
    stall_note: str | None = None


class CardWorkEnded(Event, frozen=True):
    """A mirrored card was finished or changed hands, so the wakes made for it so far are void."""

    TYPE = "card.work_ended"


class CardTitleErased(Event, frozen=True):
    """The card's title was erased."""

    TYPE = "card.title_erased"
    ERASES: ClassVar[dict[str, Any]] = {"title": "", "stall_note": None}


class CardNoteErased(Event, frozen=True):
    """The note with which the card was finished was erased."""

    TYPE = "card.note_erased"
    ERASES: ClassVar[dict[str, Any]] = {"note": None}


class CardBudgetSet(Event, frozen=True):
    """A limit in dollars for the card and its sub-cards, or None for no limit."""

    TYPE = "card.budget_set"
    limit_usd: str | None


class CardBudgetPassed(Event, frozen=True):
    """They had cost `spent_usd`, at the prices of the server that noticed. `agent` is the card's assignee if that is an
    agent, and otherwise the agent that made the latest call."""

    TYPE = "card.budget_passed"
    spent_usd: str
    agent: str


class CardBudgetCleared(Event, frozen=True):
    """The card is within its budget again: the limit was raised or lifted, or usage was moved away."""

    TYPE = "card.budget_cleared"


class CardUnpriced(Event, frozen=True):
    """The card has a budget, and calls that count for nothing toward it. With no `agent`, it has none any more."""

    TYPE = "card.unpriced"

    agent: str | None


class UnpricedDismissed(Event, frozen=True):
    """A person knows of the card's unpriced calls."""

    TYPE = "card.unpriced_dismissed"


CardEvent = (
    CardCreated | CardAssigned | CardStarted | CardHeartbeat | CardLost | CardLapsed | CardNotStarted
    | CardTimersStopped | CardTimersRestarted | CardFinished | CardDismissed | CardRecorded
    | CardBudgetSet | CardBudgetPassed | CardBudgetCleared | CardUnpriced | UnpricedDismissed | CardWorkEnded
    | CardTitleErased | CardNoteErased
    | TimersSetBack
)  # fmt: skip
