"""An agent's policy, windows and lanes, and which lanes are due for a window."""

from typing import NamedTuple

from msgspec.structs import asdict

from ledger.contract.agents import AgentView, BudgetView, GetAgent, LaneView, PolicyView, Unavailability
from ledger.contract.errors import not_found
from ledger.contract.values import as_time
from ledger.contract.windows import AssignmentView, WindowView
from ledger.domain.model import Facts, Instant
from ledger.domain.rules.leases import check_epoch
from ledger.domain.rules.rights import existing, existing_agent
from ledger.domain.rules.rule import Actor
from ledger.domain.state.agent_budgets import AgentBudget
from ledger.domain.state.availability import Availability
from ledger.domain.state.directory import Account, Room
from ledger.domain.state.windows import ASSIGNMENTS, OFFLINE_WINDOWS, ONLINE_WINDOWS, Window
from ledger.store.sql import Session
from projections.lanes import agent_lanes
from projections.queries import Reading, answers
from projections.usage.meter import COST, UNPRICED, Meter
from projections.usage.money import dollars
from projections.usage.prices import usable_prices

_OFFLINE_WINDOWS_SHOWN = 20


def _sees_agent(reader: Actor, agent: Account) -> bool:
    return reader is None or reader.id in (agent.id, agent.owner)


def _window_view(window: Window) -> WindowView:
    return WindowView(
        id=window.id,
        kind=window.kind,
        state=window.state,
        online=window.state == "online",
        epoch=window.epoch,
        lease=window.lease,
        consume_within=window.consume_within,
        opened_at=as_time(window.opened_at),
        session=window.session,
    )


def own_agent(facts: Reading, id: str) -> Account:
    if _sees_agent(facts.actor, agent := existing_agent(facts, id)):
        return agent
    raise not_found("agent", id)


def _unavailability(lost: Availability) -> Unavailability | None:
    since = lost.passed.at if lost.over_budget else lost.since
    return lost.reason and Unavailability(cause=lost.reason, since=as_time(since), retry_at=as_time(lost.ends_at))


def budget_view(facts: Reading, agent: str) -> BudgetView | None:
    if (budget := facts.get(AgentBudget, agent)) is None or (terms := budget.terms).limit_usd is None:
        return None
    since, until = terms.period(facts.now).bounds
    spent = Meter(facts.session, usable_prices(facts.price_file)).of_agent(agent, since, until)
    return BudgetView(
        **asdict(terms), spent_usd=dollars(spent[COST]), unpriced_calls=spent[UNPRICED], until=as_time(until)
    )


@answers
def get_agent(facts: Reading, query: GetAgent) -> AgentView:
    id, agent = query.id, own_agent(facts, query.id)
    gates, lanes = agent_lanes(facts.session, id, facts.now, queued_only=False)
    gate = gates.gate(id)
    windows = [*facts.find(ONLINE_WINDOWS, id), *facts.find(OFFLINE_WINDOWS, id, _OFFLINE_WINDOWS_SHOWN)]
    rooms = facts.get_all(Room, [lane.facts.lane.room for lane in lanes])
    return AgentView(
        id=id,
        name=agent.display_name,
        owner=agent.owner or "",
        all_paused=gate.all_paused,
        policy=PolicyView(**asdict(gate.policy)),
        unavailable=_unavailability(gate.availability),
        budget=budget_view(facts, id),
        windows=[_window_view(window) for window in windows],
        assignments=[
            AssignmentView(room=each.room, window=each.window, revision=each.revision)
            for each in facts.find(ASSIGNMENTS, id)
        ],
        lanes=[
            LaneView(
                room=room.id,
                room_name=room.display_name,
                queued=lane.queued,
                hold=gate.hold(lane.facts),
                window=window.id if (window := gate.routing.window_for(room.id)) else None,
            )
            for room, lane in sorted(zip(rooms, lanes, strict=True), key=lambda pair: pair[0].id)
        ],
    )


def visible_window(facts: Facts, reader: Actor, id: str, epoch: int) -> Window:
    window = existing(facts, Window, id)
    if not _sees_agent(reader, existing(facts, Account, window.agent)):
        raise not_found("window", id)
    return check_epoch(window, epoch)


class DueLanes(NamedTuple):
    rooms: list[str]
    look_again_at: Instant | None


def due_lanes(session: Session, window: Window, now: Instant) -> DueLanes:
    gates, lanes = agent_lanes(session, window.agent, now, queued_only=True)
    gate = gates.gate(window.agent)
    present = next((each for each in gates.online(window.agent) if each.id == window.id), None)
    check_epoch(present or Window(window.id, epoch=window.epoch), window.epoch)
    ends = [end for lane in lanes if (end := gate.hold_ends_at(lane.facts)) is not None]
    rooms = [lane.facts.lane.room for lane in lanes if gate.is_due_for(window, lane.facts)]
    return DueLanes(rooms, min(ends, default=None))
