"""A lane's pace: what its past deliveries mean for the next one."""

from collections.abc import Iterator
from typing import Self, assert_never

from msgspec import Struct
from msgspec.structs import replace

from ledger.domain.model import Aggregate, Entry, Event, Instant, Lookup, Stamp
from ledger.domain.state.clock import TimersSetBack


class LaneRang(Event, frozen=True):
    """A delivery was claimed from a lane. `for_person` says whether it holds a person's wake, and `watched`
    that it holds only what the agent's own gatekeeper asked for."""

    TYPE = "lane.rang"
    delivery: str
    for_person: bool
    watched: bool = False


class LaneBackedOff(Event, frozen=True):
    """A delivery was refused, so it does not count, and the lane waits `seconds`."""

    TYPE = "lane.backed_off"
    delivery: str
    seconds: float


class LaneCleared(Event, frozen=True):
    """A lane's run of refusals ended."""

    TYPE = "lane.cleared"


LaneEvent = LaneRang | LaneBackedOff | LaneCleared | TimersSetBack


class Pace(Struct, frozen=True, gc=False):
    """The last delivery that counts, and how many in a row held only agents' wakes."""

    delivery: str | None = None
    claimed_at: Instant = 0.0
    agent_streak: int = 0

    def without(self, delivery: str | None) -> "Pace":
        """Only the last two deliveries are remembered, so where that is too few it errs toward ringing."""
        return replace(Pace() if delivery == self.delivery else self, agent_streak=max(0, self.agent_streak - 1))


def lane_id(agent: str, room: str) -> str:
    return f"{agent}/{room}"


class Lane(Aggregate, frozen=True):
    KIND = "lane"
    EVENTS = LaneEvent
    ID_PARTS = ("agent", "room")

    pace: Pace = Pace()
    pace_before: Pace = Pace()
    refusals: int = 0
    backoff_until: Instant = 0.0

    @property
    def agent(self) -> str:
        return self.id.partition("/")[0]

    @property
    def room(self) -> str:
        return self.id.partition("/")[2]

    def evolve(self, event: LaneEvent, stamp: Stamp) -> Self:
        match event:
            case LaneRang():
                streak = 0 if event.for_person else self.pace.agent_streak + (not event.watched)
                return replace(self, pace=Pace(event.delivery, stamp.at, streak), pace_before=self.pace)
            case LaneBackedOff():
                if event.delivery == self.pace.delivery:
                    pace, before = self.pace_before, self.pace_before.without(self.pace_before.delivery)
                else:  # a late refusal, after a newer delivery
                    pace, before = self.pace.without(event.delivery), self.pace_before.without(event.delivery)
                return type(self)(self.id, pace, before, self.refusals + 1, stamp.at + event.seconds)
            case LaneCleared():
                return replace(self, refusals=0, backoff_until=0.0)
            case TimersSetBack():
                paces = self.pace, self.pace_before
                pace, before = (replace(each, claimed_at=min(each.claimed_at, stamp.at)) for each in paces)
                return replace(self, pace=pace, pace_before=before, backoff_until=min(self.backoff_until, stamp.at))
            case _:
                assert_never(event)

    def entries(self) -> Iterator[Entry]:
        if self.refusals:
            yield REFUSED_LANES.entry(self.agent, 0)


REFUSED_LANES: Lookup[Lane] = Lookup("refused_lanes")
