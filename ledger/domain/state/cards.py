"""Cards, both those that the ledger runs and those that it mirrors."""

from collections.abc import Iterator
from typing import Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from ledger.contract.cards import CardState, Stall
from ledger.contract.directory import AccountKind
from ledger.domain.model import Aggregate, Entry, Instant, Lookup, Stamp, deadline
from ledger.domain.state.card_events import (
    CardAssigned,
    CardBudgetCleared,
    CardBudgetPassed,
    CardBudgetSet,
    CardCreated,
    CardDismissed,
    CardEvent,
    CardFinished,
    CardHeartbeat,
    CardLapsed,
    CardLost,
    CardNoteErased,
    CardNotStarted,
    CardRecorded,
    CardStarted,
    CardTimersRestarted,
    CardTimersStopped,
    CardTitleErased,
    CardUnpriced,
    CardWorkEnded,
    UnpricedDismissed,
)
from ledger.domain.state.clock import TimersSetBack
from ledger.domain.state.lanes import lane_id


class Budget(Struct, frozen=True, gc=False):
    limit_usd: str | None = None
    set_by: str | None = None
    passed: CardBudgetPassed | None = None
    passed_at: Instant = 0.0
    unpriced_by: str | None = None
    unpriced_dismissed: bool = False


class Card(Aggregate, frozen=True):
    KIND = "card"
    EVENTS = CardEvent

    room: str = ""
    title: str = ""
    parent: str | None = None
    position: int = 0
    at: Instant = 0.0
    state: CardState = "queued"
    created: CardCreated | None = None
    creator: str | None = None
    assignee: str | None = None
    assignee_kind: AccountKind | None = None
    term: int = 0
    holder: str | None = None
    epoch: int = 0
    lease: float = 0.0
    lost_after: float = 0.0
    start_within: float | None = None
    timers_from: Instant | None = None
    lost: bool = False
    lapses: int = 0
    stall: Stall | None = None
    stall_at: Instant = 0.0
    stalled_by: int = 0
    """The position of the event that began its present trouble."""
    finish: CardFinished | None = None
    finished_by: str | None = None
    present_record: CardRecorded | None = None
    last_record: CardRecorded | None = None
    recorded_at: Instant | None = None
    budget: Budget = Budget()
    handed: Stamp | None = None
    """When and by whom it was assigned to a person, for as long as that is news to them."""

    @property
    def agent(self) -> str | None:
        """Its assignee, under the name that wakes, deliveries and permissions use for theirs."""
        return self.assignee

    @property
    def person_who_made_it(self) -> str | None:
        return self.creator if self.created and self.created.creator_kind == "person" else None

    @property
    def note(self) -> str | None:
        return self.finish.note if self.finish else self.present_record.stall_note if self.present_record else None

    @property
    def mirrored(self) -> bool:
        return self.created is None

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "working")

    @property
    def over_budget(self) -> bool:
        return self.budget.passed is not None and not self.finished

    @property
    def spender(self) -> str | None:
        """The agent whose owner answers for a passed budget."""
        caller = self.budget.passed.agent if self.budget.passed else self.budget.unpriced_by
        return caller if caller and self.assignee_kind != "agent" else self.assignee

    @property
    def stalled(self) -> Stall | None:
        """A passed budget comes first, since nothing else can be mended while the card's wakes are held."""
        is_unpriced = self.budget.unpriced_by and not (self.budget.unpriced_dismissed or self.finished)
        return "over_budget" if self.over_budget else self.stall or ("unpriced" if is_unpriced else None)

    @property
    def timer(self) -> float | None:
        """The length of its next timer, if it has one."""
        if self.assignee_kind != "agent" or self.finished or self.mirrored:
            return None
        if self.state == "queued":
            return self.start_within
        return self.lease if self.lost else min(self.lease, self.lost_after)

    def is_older(self, record: CardRecorded) -> bool:
        return record.happened_at is not None and self.recorded_at is not None and record.happened_at < self.recorded_at

    def evolve(self, event: CardEvent, stamp: Stamp) -> Self:
        card = self._after(event, stamp)
        # A lease that runs out after the heartbeats stopped is the same trouble.
        same = card.stalled == self.stalled or (self.stalled, card.stalled) == ("lost", "lapsed")
        return card if same else replace(card, stalled_by=stamp.position)

    def _after(self, event: CardEvent, stamp: Stamp) -> Self:
        at = stamp.at
        match event:
            case CardCreated():
                card = type(self)(self.id, event.room, event.title, event.parent, stamp.position, at)
                return replace(card, created=event, creator=stamp.actor)
            case CardAssigned():
                card = replace(self._queued(), assignee=event.assignee, assignee_kind=event.assignee_kind, lapses=0)
                if event.assignee_kind == "person" and stamp.actor != event.assignee:
                    card = replace(card, handed=Stamp(stamp.position, at, stamp.actor))
                return replace(card, term=self.term + 1, start_within=event.start_within, timers_from=at)
            case CardStarted():
                card = replace(self._queued(), assignee=event.assignee, assignee_kind=event.assignee_kind)
                card = replace(card, holder=event.holder, lease=event.lease, lost_after=event.lost_after)
                return replace(card, state="working", epoch=event.epoch, timers_from=at)
            case CardHeartbeat():
                return replace(self, timers_from=at, lost=False, stall=None)
            case CardLost():
                since = event.heartbeat_at or self.timers_from
                return replace(self, lost=True, stall="lost", stall_at=at, timers_from=since)
            case CardLapsed():
                return replace(self._queued(), lapses=self.lapses + 1, stall="lapsed", stall_at=at)
            case CardNotStarted():
                return replace(self, start_within=None, stall="not_started", stall_at=at)
            case CardTimersStopped():
                return replace(self, timers_from=None)
            case CardTimersRestarted():
                return replace(self, timers_from=at)
            case CardFinished():
                card = replace(self, state=event.state, finish=event, finished_by=stamp.actor, lost=False, handed=None)
                stalls = event.state == "failed" and self.assignee_kind == "agent"
                return replace(card, stall="failed" if stalls else None, stall_at=at)
            case CardDismissed():
                return replace(self, stall=None, handed=None)
            case CardRecorded():
                return replace(self, last_record=event) if self.is_older(event) else self._mirror(event, stamp)
            case CardWorkEnded():
                return replace(self, term=self.term + 1)
            case CardTitleErased():
                present, last = (
                    each and replace(each, **event.ERASES) for each in (self.present_record, self.last_record)
                )
                created = self.created and replace(self.created, title="")
                return replace(self, title="", created=created, present_record=present, last_record=last)
            case CardNoteErased():
                return replace(self, finish=self.finish and replace(self.finish, note=None))
            case CardBudgetSet():
                return replace(self, budget=replace(self.budget, limit_usd=event.limit_usd, set_by=stamp.actor))
            case CardBudgetPassed():
                return replace(self, budget=replace(self.budget, passed=event, passed_at=at))
            case CardUnpriced():
                budget = replace(self.budget, unpriced_by=event.agent, unpriced_dismissed=False)
                return replace(self, budget=budget if budget.passed else replace(budget, passed_at=at))
            case UnpricedDismissed():
                return replace(self, budget=replace(self.budget, unpriced_dismissed=True))
            case CardBudgetCleared():
                return replace(self, budget=replace(self.budget, passed=None))
            case TimersSetBack():
                return self._set_back(at)
            case _:
                assert_never(event)

    def _set_back(self, now: Instant) -> Self:
        card = replace(self, timers_from=self.timers_from and min(self.timers_from, now))
        if self.recorded_at and self.present_record and self.present_record.happened_at is None:
            card = replace(card, recorded_at=min(self.recorded_at, now))
        budget = replace(self.budget, passed_at=min(self.budget.passed_at, now))
        return replace(card, stall_at=min(self.stall_at, now), budget=budget)

    def _queued(self) -> Self:
        return replace(self, state="queued", holder=None, lost=False, stall=None, start_within=None, handed=None)

    def _mirror(self, record: CardRecorded, stamp: Stamp) -> Self:
        position, at = (self.position, self.at) if self.position else (stamp.position, stamp.at)
        last = self.present_record
        same_trouble = last is not None and (last.stall, last.assignee) == (record.stall, record.assignee)
        return replace(
            type(self)(self.id, record.room, record.title, record.parent, position, at, record.state),
            assignee=record.assignee,
            assignee_kind=record.assignee_kind,
            term=self.term,
            stall=self.stall if same_trouble else record.stall,
            stall_at=self.stall_at if same_trouble else stamp.at,
            holder=record.holder,
            budget=self.budget,
            stalled_by=self.stalled_by,
            present_record=record,
            last_record=record,
            recorded_at=stamp.at if record.happened_at is None else record.happened_at,
        )

    def entries(self) -> Iterator[Entry]:
        if self.parent:
            yield CHILDREN.entry(self.parent, self.position)
        if self.budget.limit_usd is not None and not self.finished:
            yield BUDGETED.entry("", self.position)
        if self.budget.unpriced_by and not self.finished:
            yield WITH_UNPRICED.entry("", self.position)
        if self.over_budget:
            yield OVER_BUDGET.entry("", self.position)
        if self.created and self.created.top:
            yield IN_TREE.entry(self.created.top, self.position)
        if self.mirrored or self.finished:
            return
        yield OPEN_CARDS_MADE_BY.entry(self.creator or "", self.position)
        if self.parent:
            yield OPEN_CHILDREN.entry(self.parent, self.position)
        if self.parent and self.assignee:
            yield OPEN_CHILDREN_BY_ASSIGNEE.entry(f"{self.parent}/{self.assignee}", self.position)
        if self.assignee:
            yield OPEN_CARDS_IN_LANE.entry(lane_id(self.assignee, self.room), self.position)
        if self.timer is not None and self.timers_from is not None:
            yield deadline(self.timers_from + self.timer)


BUDGETED: Lookup[Card] = Lookup("budgeted")
OVER_BUDGET: Lookup[Card] = Lookup("over_budget")
WITH_UNPRICED: Lookup[Card] = Lookup("unpriced")
CHILDREN: Lookup[Card] = Lookup("children")
IN_TREE: Lookup[Card] = Lookup("tree")
OPEN_CARDS_MADE_BY: Lookup[Card] = Lookup("open_cards")
OPEN_CHILDREN: Lookup[Card] = Lookup("open_children")
OPEN_CHILDREN_BY_ASSIGNEE: Lookup[Card] = Lookup("delegated")
OPEN_CARDS_IN_LANE: Lookup[Card] = Lookup("lane_cards")
