"""Wakes, their deliveries, and the evidence that an agent took them into a turn."""

from typing import Literal, Self

from pydantic import AwareDatetime, model_validator
from pydantic_core import PydanticCustomError

from ledger.contract.agents import Cause
from ledger.contract.base import Command, Done, Model, Page, Query, WorkList
from ledger.contract.directory import AccountKind
from ledger.contract.values import Count, Flag, Id, Text, Time

WakeReason = Literal["mention", "message", "request", "card"]
WakeState = Literal["queued", "delivering", "blocked", "consumed", "cancelled"]
CardOccasion = Literal["assigned", "lapsed", "children_finished", "child_failed"]
DeliveryState = Literal["claimed", "accepted", "refused", "blocked", "resent", "dismissed", "consumed"]
BlockReason = Literal["uncertain", "unreported", "not_consumed", "turn_failed", "interrupted"]
ReportOutcome = Literal["accepted", "refused", "uncertain"]
Outcome = Literal["done", "failed"]
TurnOutcome = Literal["done", "failed", "stopped"]
ReplyMode = Literal["never", "if_private", "always"]
Resolution = Literal["resend", "dismiss"]


class WakeView(Model):
    """One reason to wake an agent. `text` is as it was handed over, and empty once it is retracted or erased.

    `from_owner` says that the agent's present owner wrote the text.
    """

    id: str
    agent: str
    room: str
    reason: WakeReason
    sender: str
    sender_name: str
    sender_kind: AccountKind
    text: str
    message: str | None
    card: str | None
    occasion: CardOccasion | None
    state: WakeState
    delivery: str | None
    overdue: bool
    at: AwareDatetime
    thread: str | None = None
    from_owner: bool = False


class DeliveryView(Model):
    """One attempt to hand wakes to an agent's host. `reason` says why it is blocked, and `turn` how it ended."""

    id: str
    agent: str
    room: str
    room_name: str
    window: str
    epoch: int
    state: DeliveryState
    reason: BlockReason | None
    report: ReportOutcome | None
    turn: TurnOutcome | None
    turn_id: str | None = None
    posts_reply: bool = False
    mirrored: bool = False
    reply_with: str | None = None
    route: str | None
    host_session: str | None
    at: AwareDatetime
    wakes: list[WakeView]


class RequestWake(Command[Done]):
    """Wake an agent in a room, without posting a message. While one with the same `key` is queued, it adds none."""

    id: Id
    room: Id
    agent: Id
    text: Text
    card: Id | None = None
    key: Id | None = None


class CancelWake(Command[Done]):
    """Cancel a wake that is still queued."""

    wake: Id


class Claimed(Done):
    delivery: DeliveryView | None


class ClaimWakes(Command[Claimed]):
    """Take the due lane with the oldest wake as a delivery. Ring only a `claimed` delivery, and only once.

    With `post_reply`, the last text of its turn is posted if the agent posts nothing. `if_private` does so only while
    the room holds nobody but the agent and its owner.
    """

    CAN_BE_ASKED_AGAIN = True

    id: Id
    window: Id
    epoch: Count
    room: Id | None = None
    post_reply: ReplyMode = "never"


class ReportDelivery(Command[Done]):
    """Say what the host answered: `accepted` (queued), `refused` (surely not received) or `uncertain`."""

    delivery: Id
    outcome: ReportOutcome
    detail: Text | None = None
    route: Text | None = None
    host_session: Text | None = None


class CheckConsumption(Command[Done]):
    """Give evidence that the agent did, or did not yet, take a delivery into a turn."""

    delivery: Id
    consumed: Flag
    busy: Flag = False
    evidence: Text | None = None


class FinishTurn(Command[Done]):
    """End a turn, and each delivery that it serves. `failed` blocks them, and the other outcomes prove consumption.

    `reply` is the agent's last text, and `no_reply` says that it chose silence. A `cause` makes the agent unavailable;
    with `nothing_done` as well, no tool ran, so the wakes are queued again. `watched` holds back the push about a typed
    turn, since its owner may be at the terminal.
    """

    turn: Id | None = None
    delivery: Id | None = None
    outcome: TurnOutcome
    detail: Text | None = None
    reply: Text | None = None
    no_reply: Flag = False
    cause: Cause | None = None
    retry_at: Time | None = None
    nothing_done: Flag = False
    watched: Flag = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.turn is None) == (self.delivery is None):
            raise PydanticCustomError("turn", "give either turn or delivery")
        if (self.cause and self.outcome != "failed") or (not self.cause and (self.retry_at or self.nothing_done)):
            raise PydanticCustomError("cause", "only a failed turn has a cause, which retry_at and nothing_done need")
        return self


class NoReply(Command[Done]):
    """Say that a delivery needs no reply, so that nobody is told that it went unanswered."""

    delivery: Id


class ResolveDelivery(Command[Done]):
    """Settle a blocked delivery. A resend can make the agent do the work twice."""

    delivery: Id
    action: Resolution


class WakePage(Page[WakeView]):
    pass


class DeliveryPage(Page[DeliveryView]):
    pass


class ListWakes(WorkList[WakePage], path="/v1/wakes"):
    """The wakes of the actor's rooms, and of the agents that it owns."""

    state: WakeState | None = None


class GetWake(Query[WakeView], path="/v1/wakes/{id}"):
    """A wake, for the room's members and the agent's owner."""

    id: Id


class ListDeliveries(WorkList[DeliveryPage], path="/v1/deliveries"):
    """The deliveries of the actor's rooms, and of the agents that it owns."""

    state: DeliveryState | None = None


class GetDelivery(Query[DeliveryView], path="/v1/deliveries/{id}"):
    """A delivery with its wakes, for the room's members and the agent's owner."""

    id: Id
