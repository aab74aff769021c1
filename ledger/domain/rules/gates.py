"""The gates: whether a lane may ring, and which window. Claims, the inbox and the audit all ask here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ledger.contract.agents import Hold
from ledger.domain.model import Facts, Instant, Tally
from ledger.domain.state.availability import Availability, availability_of
from ledger.domain.state.deliveries import HOLDING_LANE, SPENT_BY_AGENT, Delivery
from ledger.domain.state.lanes import Lane, lane_id
from ledger.domain.state.policies import PolicySet, all_paused, policy_of
from ledger.domain.state.wakes import QUEUED_BY_PEOPLE, Wake
from ledger.domain.state.windows import ASSIGNMENTS, ONLINE_WINDOWS, Assignment, Window

BUDGET_PERIOD = 24 * 3600.0


class Routing:
    """Which of an agent's online windows rings for each room."""

    def __init__(self, online: Iterable[Window], assignments: Iterable[Assignment]) -> None:
        self._online = {window.id: window for window in online}
        self._assigned = {each.room: each.window for each in assignments if each.window}
        taken = {window for room, window in self._assigned.items() if room}
        free = (window for window in self._online.values() if window.id not in taken)
        self._fallback = self._assigned_to(None) or min(
            free, key=lambda window: (window.kind != "attended", window.opened), default=None
        )

    def _assigned_to(self, room: str | None) -> Window | None:
        return self._online.get(self._assigned.get(room, ""))

    def window_for(self, room: str) -> Window | None:
        return self._assigned_to(room) or self._fallback


class LaneFacts(NamedTuple):
    """`withheld` says that a card's budget holds the wakes in question: one wake, or all that the lane has queued."""

    lane: Lane
    holding: Sequence[Delivery]
    person_queued: bool
    withheld: bool = False


class Gate(NamedTuple):
    """What bears on all of one agent's lanes. `spent` tallies its deliveries within the budget period."""

    all_paused: bool
    policy: PolicySet
    routing: Routing
    spent: Tally
    availability: Availability
    now: Instant

    def hold(self, facts: LaneFacts) -> Hold | None:
        """The first hold that applies, or None if a queued wake would be due."""
        lane, policy = facts.lane, self.policy
        if self.all_paused or policy.paused:
            return "paused"
        if self.availability.holds(lane.room):
            return "agent_unavailable"
        if facts.withheld:
            return "card_budget"
        if any(delivery.in_flight for delivery in facts.holding):
            return "in_flight"
        window = self.routing.window_for(lane.room)
        if window is None:
            return "no_window"
        if any((each.claim.window, each.claim.epoch) == (window.id, window.epoch) for each in facts.holding):
            return "behind_blocked"
        if lane.pace.agent_streak >= policy.loop_limit and not facts.person_queued:
            return "agent_loop"
        if self.spent.size >= policy.daily_deliveries:
            return "over_budget"
        if self.now < lane.backoff_until:
            return "backoff"
        if self.now < self._debounced_until(lane):
            return "debounce"
        return None

    def is_due_for(self, window: Window, facts: LaneFacts) -> bool:
        rung = self.routing.window_for(facts.lane.room)
        return rung is not None and rung.id == window.id and self.hold(facts) is None

    def hold_ends_at(self, facts: LaneFacts) -> Instant | None:
        """When to look again, for the holds that end without an event."""
        match self.hold(facts):
            case "over_budget" if self.spent.lowest is not None:
                return self.spent.lowest + BUDGET_PERIOD
            case "backoff":
                return facts.lane.backoff_until
            case "debounce":
                return self._debounced_until(facts.lane)
            case _:
                return None

    def _debounced_until(self, lane: Lane) -> Instant:
        return lane.pace.claimed_at + self.policy.debounce if lane.pace.delivery else 0.0


def routing_of(facts: Facts, agent: str) -> Routing:
    return Routing(facts.find(ONLINE_WINDOWS, agent), facts.find(ASSIGNMENTS, agent))


def gate_of(facts: Facts, agent: str) -> Gate:
    spent = facts.tally(SPENT_BY_AGENT, agent, above=facts.now - BUDGET_PERIOD)
    policy, routing = policy_of(facts, agent), routing_of(facts, agent)
    return Gate(all_paused(facts), policy, routing, spent, availability_of(facts, agent), facts.now)


def lane_facts(facts: Facts, agent: str, room: str) -> LaneFacts:
    id = lane_id(agent, room)
    person_queued = facts.lowest(QUEUED_BY_PEOPLE, id) is not None
    return LaneFacts(facts.get(Lane, id) or Lane(id), facts.find(HOLDING_LANE, id), person_queued)


def wake_facts(facts: Facts, wake: Wake) -> LaneFacts:
    return lane_facts(facts, wake.agent, wake.room)._replace(withheld=wake.withheld_by is not None)
