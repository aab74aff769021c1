"""Cards: units of work, mirrored from a platform's board or run here."""

from typing import Literal

from pydantic import AwareDatetime

from ledger.contract.base import Command, Done, Model, Page, Query, Woken, WorkList
from ledger.contract.values import Count, Dollars, Flag, Id, Period, Text, Time
from ledger.contract.wakes import Outcome
from ledger.contract.windows import Epoch

CardState = Literal["queued", "working", "done", "failed", "cancelled"]
Stall = Literal["lost", "lapsed", "not_started", "failed", "reported", "over_budget", "unpriced"]
GateReason = Literal["not_assignee", "not_working", "room_archived", "paused", "card_budget", "agent_budget"]


class RecordCard(Command[Woken]):
    """Report a transition on the platform's own board. An older `at` than the last only joins the history.

    With `wake`, a new agent assignee is woken in the name of `by`, or else of its owner. `stalled` says why the card
    needs a person.
    """

    card: Id
    room: Id
    title: Text
    state: CardState
    assignee: Id | None = None
    parent: Id | None = None
    holder: Text | None = None
    at: Time | None = None
    wake: Flag = False
    by: Id | None = None
    stalled: Text | None = None


class CreateCard(Command[Woken]):
    """Make a card. An agent assigned by someone else is woken."""

    CAN_BE_ASKED_AGAIN = True

    id: Id
    room: Id
    title: Text
    assignee: Id | None = None
    parent: Id | None = None


class AssignCard(Command[Woken]):
    """Hand a card to another member, or with null to nobody. Work under way on it is voided."""

    card: Id
    assignee: Id | None


class StartCard(Command[Epoch]):
    """Begin work on a card. `holder` names the host session that does the work."""

    card: Id
    holder: Text
    lease: Period = 300.0
    lost_after: Period = 180.0


class HeartbeatCard(Command[Done]):
    """Show that work goes on. On `stale_epoch` the lease is lost: stop working."""

    card: Id
    epoch: Count


class FinishCard(Command[Done]):
    """End work on a card. `failed` cancels its unfinished sub-cards."""

    card: Id
    epoch: Count
    outcome: Outcome
    note: Text | None = None


class CancelCard(Command[Done]):
    """Cancel a card and all its unfinished descendants."""

    card: Id


class DismissCard(Command[Done]):
    """Clear a card's stalled item from every inbox."""

    card: Id


class SetCardBudget(Command[Done]):
    """Limit what a card and its sub-cards may cost, or with null lift the limit. Past it, their wakes are held.

    With `raise_only`, it is refused if it would lower the present limit, or set one where there is none.
    """

    card: Id
    limit_usd: Dollars | None
    raise_only: Flag = False


class CardView(Model):
    id: str
    room: str
    title: str
    state: CardState
    lost: bool
    stalled: Stall | None
    assignee: str | None
    creator: str | None
    parent: str | None
    children: list[str]
    epoch: int
    holder: str | None
    lease: float | None
    lost_after: float | None
    note: str | None
    mirrored: bool
    budget_usd: str | None
    at: AwareDatetime


class CardGate(Model):
    """`open` is true only for the assignee of a working card that no pause or budget holds."""

    open: bool
    reason: GateReason | None = None


class CardPage(Page[CardView]):
    pass


class ListCards(WorkList[CardPage], path="/v1/cards"):
    """The cards of the actor's rooms, and of the agents that it owns. `agent` filters by assignee."""

    state: CardState | None = None


class GetCard(Query[CardView], path="/v1/cards/{id}"):
    """A card, for the room's members and its assignee's owner."""

    id: Id


class GetCardGate(Query[CardGate], path="/v1/cards/{id}/gate"):
    """Ask this before letting an agent ship anything."""

    id: Id
