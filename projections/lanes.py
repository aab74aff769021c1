"""What waits in each lane, and the facts that its gate needs, in a form that one statement can return."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from ledger.domain.model import Aggregate, Instant, Tally
from ledger.domain.rules.gates import BUDGET_PERIOD, Gate, LaneFacts, Routing
from ledger.domain.state.availability import Availability
from ledger.domain.state.deliveries import SPENT_BY_AGENT, Delivery
from ledger.domain.state.lanes import Lane, lane_id
from ledger.domain.state.policies import DEFAULT_POLICY, Policy, Switch
from ledger.domain.state.wakes import Wake
from ledger.domain.state.windows import Assignment, Window
from ledger.store.sql import BulkStatement, Row, Session, Table
from ledger.store.views import Changes, View
from projections.lists import WAITING, WAKES

# One sender's queued or delivering wakes in one lane. `oldest` is the position of the first, and `since` its time.
LANE_SHARES = Table(
    "lane_shares",
    "agent TEXT, room TEXT, sender TEXT, person BOOLEAN, waiting BIGINT, queued BIGINT, overdue BIGINT,"
    " withheld BIGINT, oldest BIGINT, since DOUBLE PRECISION",
    key=3,
    indexes=["(sender) WHERE person"],
    hot=True,
)
# Aggregates as JSON. An empty room means that it bears on all of the agent's lanes; an empty agent, on all agents.
GATE_FACTS = Table("gate_facts", "agent TEXT, room TEXT, kind TEXT, id TEXT, state TEXT", key=4, hot=True)
# Deliveries that count toward the daily budget, by the hour, so that a gate need count only one hour's singly.
SPENT_HOURS = Table("spent_hours", "agent TEXT, start BIGINT, deliveries BIGINT", key=2, hot=True)

_HOUR = 3600
_ADD_TO_HOURS = SPENT_HOURS.merging("deliveries = spent_hours.deliveries + excluded.deliveries")
_ADD_TO_SHARES = LANE_SHARES.merging("""
    waiting = lane_shares.waiting + excluded.waiting, queued = lane_shares.queued + excluded.queued,
    overdue = lane_shares.overdue + excluded.overdue, withheld = lane_shares.withheld + excluded.withheld
""")
_SHARE = "agent TEXT, room TEXT, sender TEXT"
_DROP_EMPTY = BulkStatement(_SHARE, f"{LANE_SHARES.delete.sql} AND waiting = 0")
_FIND_OLDEST = BulkStatement(
    _SHARE,
    f"""UPDATE lane_shares SET (oldest, since) = (
        SELECT position, at FROM wakes w
        WHERE w.agent = given.agent AND w.room = given.room AND w.sender = given.sender AND {WAITING}
        ORDER BY position LIMIT 1)
    FROM given WHERE lane_shares.agent = given.agent AND lane_shares.room = given.room
        AND lane_shares.sender = given.sender""",
)
_GATE_KINDS = (Switch, Policy, Availability, Window, Assignment, Lane, Delivery)
_DECODERS = {kind.KIND: msgspec.json.Decoder(kind) for kind in _GATE_KINDS}


def _counts(wake: Wake | None) -> tuple[int, int, int, int]:
    if wake is None or wake.state not in ("queued", "delivering"):
        return 0, 0, 0, 0
    queued = wake.state == "queued"
    return 1, int(queued), int(wake.overdue), int(queued and wake.withheld_by is not None)


def _fold_shares(session: Session, changes: Changes) -> None:
    shares: dict[Row, list[Any]] = {}
    reordered: set[Row] = set()

    def add(wake: Wake, old: Sequence[int], new: Sequence[int], *, reorders: bool) -> None:
        made = wake.made
        key = (made.agent, made.room, made.sender)
        if reorders:
            reordered.add(key)
        share = shares.setdefault(key, [made.sender_kind == "person", 0, 0, 0, 0, wake.position, wake.at])
        for n in range(4):
            share[n + 1] += new[n] - old[n]

    for before, wake in changes.net(Wake):
        old, new = _counts(before), _counts(wake)
        if before and before.agent != wake.agent:
            add(before, old, _counts(None), reorders=True)
            add(wake, _counts(None), new, reorders=True)
        elif before and before.at != wake.at and new[0]:
            add(wake, old, new, reorders=True)
        elif old != new:
            # A new wake is the oldest only of a new share. Any other coming or going may change which one is.
            add(wake, old, new, reorders=before is not None and old[0] != new[0])
    session.write(_ADD_TO_SHARES, [(*key, *share) for key, share in shares.items()])
    session.write(_DROP_EMPTY, list(reordered))
    session.write(_FIND_OLDEST, list(reordered))


def _hour_of(at: Instant) -> int:
    return int(at // _HOUR) * _HOUR


def _fold_spent(session: Session, changes: Changes) -> None:
    hours: dict[Row, int] = defaultdict(int)
    for _, before, delivery in changes.of(Delivery):
        if before is None:
            hours[delivery.agent, _hour_of(delivery.at)] += 1
        elif before.is_spent != delivery.is_spent:
            hours[delivery.agent, _hour_of(before.at)] += delivery.is_spent - before.is_spent
    session.write(_ADD_TO_HOURS, [(*key, added) for key, added in hours.items()])


def _fact(agent: str, room: str, aggregate: Aggregate, bears: object = True) -> list[Row]:
    # A lane's id only repeats its agent and room, and four long ids would not fit in a key on PostgreSQL.
    id = "" if isinstance(aggregate, Lane) else aggregate.id
    return [(agent, room, aggregate.KIND, id, msgspec.json.encode(aggregate).decode())] if bears else []


def _delivery_fact(delivery: Delivery) -> list[Row]:
    # Without its wakes and evidence, which can be long and which no gate reads.
    claim = msgspec.structs.replace(delivery.claim, wakes=(), senders=(), people=())
    brief = Delivery(delivery.id, claim, state=delivery.state, reason=delivery.reason)
    return _fact(delivery.agent, delivery.room, brief, delivery.in_flight or delivery.bars_its_window)


def fold(session: Session, changes: Changes) -> None:
    _fold_shares(session, changes)
    _fold_spent(session, changes)
    changes.mirror(session, Switch, GATE_FACTS, lambda switch: _fact("", "", switch))
    changes.mirror(session, Policy, GATE_FACTS, lambda policy: _fact(policy.id, "", policy))
    changes.mirror(session, Availability, GATE_FACTS, lambda each: _fact(each.agent, "", each, each.reason))
    changes.mirror(session, Window, GATE_FACTS, lambda each: _fact(each.agent, "", each, each.state == "online"))
    changes.mirror(session, Assignment, GATE_FACTS, lambda each: _fact(each.agent, "", each, each.window))
    changes.mirror(session, Lane, GATE_FACTS, lambda lane: _fact(lane.agent, lane.room, lane))
    changes.mirror(session, Delivery, GATE_FACTS, _delivery_fact)


VIEW = View("lanes", 4, (LANE_SHARES, GATE_FACTS, SPENT_HOURS), fold, reads=(WAKES,))

_SPENT = f"FROM lookup l WHERE l.name = '{SPENT_BY_AGENT.key('')}' || g.agent AND l.rank > :day_ago"
GATE_ROWS = f"""
    SELECT f.kind AS kind, f.agent AS agent, f.room AS room, f.state AS state, CAST(0 AS BIGINT) AS size,
           CAST(NULL AS DOUBLE PRECISION) AS lowest
    FROM (SELECT agent, room FROM gated UNION ALL SELECT DISTINCT agent, '' FROM gated UNION ALL SELECT '', '') g
    CROSS JOIN gate_facts f WHERE f.agent = g.agent AND f.room = g.room
    UNION ALL
    SELECT 'spent', g.agent, '', NULL,
           (SELECT count(*) {_SPENT} AND l.rank < :first_hour) + (
               SELECT CAST(coalesce(sum(deliveries), 0) AS BIGINT) FROM spent_hours h
               WHERE h.agent = g.agent AND h.start >= :first_hour),
           (SELECT min(l.rank) {_SPENT})
    FROM (SELECT DISTINCT agent FROM gated) g
"""
"""The gates' facts for the lanes in a CTE `gated(agent, room)`, given `gate_params`. `Gates` reads its rows."""


def gate_params(now: Instant) -> dict[str, float]:
    return {"day_ago": now - BUDGET_PERIOD, "first_hour": _hour_of(now - BUDGET_PERIOD) + _HOUR}


_ONLY_WITHHELD, _AN_AGENTS, _A_PERSONS = 1, 2, 3
QUEUE_PRIORITY = f"""max(CASE WHEN s.queued > s.withheld THEN CASE WHEN s.person THEN {_A_PERSONS} ELSE {_AN_AGENTS} END
    WHEN s.queued > 0 THEN {_ONLY_WITHHELD} ELSE 0 END)"""
"""Over a lane's shares `s`: the strongest reason to ring among its queued wakes. `Gates.lane` reads it."""


class Gates:
    """The SQL form of `gate_of` and `lane_facts`."""

    def __init__(self, rows: Iterable[Row], now: Instant) -> None:
        self._now = now
        self._facts: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
        self._spent: dict[str, Tally] = {}
        self._gates: dict[str, Gate] = {}
        for kind, agent, room, state, size, lowest in rows:
            if kind == "spent":
                self._spent[agent] = Tally(size, lowest)
            else:
                self._facts[agent, room, kind].append(_DECODERS[kind].decode(state))

    def online(self, agent: str) -> list[Window]:
        return self._facts[agent, "", Window.KIND]

    def gate(self, agent: str) -> Gate:
        if agent not in self._gates:
            facts = self._facts
            self._gates[agent] = Gate(
                all_paused=any(switch.paused for switch in facts["", "", Switch.KIND]),
                policy=next((policy.terms for policy in facts[agent, "", Policy.KIND]), DEFAULT_POLICY),
                routing=Routing(self.online(agent), facts[agent, "", Assignment.KIND]),
                spent=self._spent.get(agent, Tally(0, None)),
                availability=next(iter(facts[agent, "", Availability.KIND]), Availability(agent)),
                now=self._now,
            )
        return self._gates[agent]

    def lane(self, agent: str, room: str, priority: int) -> LaneFacts:
        lanes = self._facts.get((agent, room, Lane.KIND))
        holding = self._facts.get((agent, room, Delivery.KIND), ())
        lane = lanes[0] if lanes else Lane(lane_id(agent, room))
        return LaneFacts(lane, holding, priority == _A_PERSONS, priority == _ONLY_WITHHELD)


class AgentLane(NamedTuple):
    facts: LaneFacts
    queued: int


_QUEUED_LANES = f"""
    SELECT s.agent AS agent, s.room AS room, CAST(sum(s.queued) AS BIGINT) AS queued, {QUEUE_PRIORITY} AS priority,
           min(s.oldest) AS oldest
    FROM lane_shares s WHERE s.agent = :agent GROUP BY s.agent, s.room HAVING sum(s.queued) > 0
"""
_ALL_LANES = f"""
    SELECT m.account AS agent, m.room AS room, CAST(coalesce(sum(s.queued), 0) AS BIGINT) AS queued,
           {QUEUE_PRIORITY} AS priority, coalesce(min(s.oldest), 0) AS oldest
    FROM members m LEFT JOIN lane_shares s ON s.agent = m.account AND s.room = m.room
    WHERE m.account = :agent GROUP BY m.account, m.room
"""


def agent_lanes(session: Session, agent: str, now: Instant, *, queued_only: bool) -> tuple[Gates, list[AgentLane]]:
    """An agent's gate and lanes in one statement, the lane with the oldest wake first."""
    sql = f"""
        WITH lanes AS MATERIALIZED ({_QUEUED_LANES if queued_only else _ALL_LANES}),
        gated AS MATERIALIZED (SELECT agent, room FROM lanes UNION ALL SELECT :agent, '/')
        SELECT *, 0 FROM ({GATE_ROWS}) facts
        UNION ALL SELECT 'queue', agent, room, NULL, queued, oldest, priority FROM lanes
    """
    rows = session.query(sql, {"agent": agent, **gate_params(now)})
    gates = Gates([row[:6] for row in rows if row[0] != "queue"], now)
    queues = sorted((row[5], row[2], row[4], row[6]) for row in rows if row[0] == "queue")
    return gates, [AgentLane(gates.lane(agent, room, priority), queued) for _, room, queued, priority in queues]
