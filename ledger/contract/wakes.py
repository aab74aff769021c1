"""Wakes, their deliveries, and the evidence that an agent took them into a turn."""

from typing import Literal

from pydantic import AwareDatetime

from ledger.contract.base import Command, Done, Model, Page, Query, WorkList
from ledger.contract.directory import AccountKind
from ledger.contract.values import Count, Flag, Id, Text

WakeReason = Literal["mention", "message", "request", "card"]
WakeState = Literal["queued", "delivering", "blocked", "consumed", "cancelled"]
CardOccasion = Literal["assigned", "lapsed", "children_finished"]
DeliveryState = Literal["claimed", "accepted", "refused", "blocked", "resent", "dismissed", "consumed"]
BlockReason = Literal["uncertain", "unreported", "not_consumed", "turn_failed"]
ReportOutcome = Literal["accepted", "refused", "uncertain"]
Outcome = Literal["done", "failed"]
Resolution = Literal["resend", "dismiss"]


class WakeView(Model):
    """One reason to wake an agent. `text` is empty once its message is retracted."""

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


class DeliveryView(Model):
    """One attempt to hand wakes to an agent's host. `reason` says why it is blocked."""

    id: str
    agent: str
    room: str
    room_name: str
    window: str
    epoch: int
    state: DeliveryState
    reason: BlockReason | None
    report: ReportOutcome | None
    turn: Outcome | None
    route: str | None
    host_session: str | None
    at: AwareDatetime
    wakes: list[WakeView]


class RequestWake(Command[Done]):
    """Wake an agent in a room, without posting a message."""

    id: Id
    room: Id
    agent: Id
    text: Text
    card: Id | None = None


class CancelWake(Command[Done]):
    """Cancel a wake that is still queued."""

    wake: Id


class Claimed(Done):
    delivery: DeliveryView | None


class ClaimWakes(Command[Claimed]):
    """Take the due lane with the oldest wake as a delivery. Ring only a `claimed` delivery, and only once."""

    id: Id
    window: Id
    epoch: Count
    room: Id | None = None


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
    """Say how the turn ended. `done` proves consumption; `failed` blocks the delivery."""

    delivery: Id
    outcome: Outcome
    detail: Text | None = None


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
