"""What came of wakes, deliveries and requests in each quarter of an hour."""

from collections import defaultdict

from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.permissions import Permission
from ledger.domain.state.wakes import Wake
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes
from projections.standing_rules.view import waited_for

_QUARTER = 900
"""Every time zone in use is offset by a multiple of this."""

COUNTS = ("requested", "deliveries", "consumed", "blocked", "allowed_by_rules", "denied_by_rules", "asked", "waited_ms")
ACTIVITY = Table(
    "usage_activity",
    f"start BIGINT, room TEXT, agent TEXT, {', '.join(f'{name} BIGINT' for name in COUNTS)}",
    key=3,
    hot=True,
)
_ADD = ACTIVITY.merging(", ".join(f"{name} = usage_activity.{name} + excluded.{name}" for name in COUNTS))
_PLACE_OF_STATE = {"claimed": 1, "consumed": 2, "blocked": 3}


def fold(session: Session, changes: Changes) -> None:
    counts: dict[Row, list[int]] = defaultdict(lambda: [0] * len(COUNTS))
    for record, was, wake in changes.of(Wake):
        if was is None:
            counts[int(record.at // _QUARTER) * _QUARTER, wake.made.room, wake.made.agent][0] += 1
    for record, before, delivery in changes.of(Delivery):
        if (before is None or before.state != delivery.state) and (place := _PLACE_OF_STATE.get(delivery.state)):
            counts[int(record.at // _QUARTER) * _QUARTER, delivery.room, delivery.agent][place] += 1
    for record, pending, settled in changes.of(Permission):
        if pending and pending.state != settled.state:
            row = counts[int(record.at // _QUARTER) * _QUARTER, settled.room, settled.agent]
            by_rules = settled.answer.decision if settled.answer and settled.answer.rules else None
            row[{"approved": 4, "denied": 5}.get(by_rules or "", 6)] += 1
            row[7] += round(1000 * waited_for(settled))
    session.write(_ADD, [(*key, *each) for key, each in counts.items()])
