"""How many wakes were made, and how many deliveries claimed, consumed and blocked, in each quarter of an hour."""

from collections import defaultdict

from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.wakes import Wake
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes

_QUARTER = 900
"""Every time zone in use is offset by a multiple of this."""

COUNTS = ("requested", "deliveries", "consumed", "blocked")
ACTIVITY = Table(
    "usage_activity",
    f"start BIGINT, room TEXT, agent TEXT, {', '.join(f'{name} BIGINT' for name in COUNTS)}",
    key=3,
    hot=True,
)
_ADD = ACTIVITY.merging(", ".join(f"{name} = usage_activity.{name} + excluded.{name}" for name in COUNTS))
_PLACE_OF_STATE = {"claimed": 1, "consumed": 2, "blocked": 3}


def fold(session: Session, changes: Changes) -> None:
    counts: dict[Row, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for record, was, wake in changes.of(Wake):
        if was is None:
            counts[int(record.at // _QUARTER) * _QUARTER, wake.made.room, wake.made.agent][0] += 1
    for record, before, delivery in changes.of(Delivery):
        if (before is None or before.state != delivery.state) and (place := _PLACE_OF_STATE.get(delivery.state)):
            counts[int(record.at // _QUARTER) * _QUARTER, delivery.room, delivery.agent][place] += 1
    session.write(_ADD, [(*key, *each) for key, each in counts.items()])
