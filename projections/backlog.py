"""How much is waiting across the whole ledger, for the operator."""

from typing import NamedTuple

from ledger.contract.inbox import ITEM_KINDS
from ledger.domain.model import Instant
from ledger.store.sql import Session
from projections.lists import WAITING


class Backlog(NamedTuple):
    position: int
    queued_wakes: int
    oldest_queued_wake_seconds: float
    pending_permissions: int
    blocked_deliveries: int


# Each item is filed under its agent's owner exactly once.
_FILED = "SELECT count(*) FROM inbox_items WHERE audience > 'owner/' AND audience < 'owner0' AND kind = {}"
_BACKLOG = f"""
    SELECT (SELECT coalesce(max(position), 0) FROM log), count(*), :now - coalesce(min(at), :now),
           ({_FILED.format(ITEM_KINDS.index("pending_permission"))}),
           ({_FILED.format(ITEM_KINDS.index("blocked_delivery"))})
    FROM wakes WHERE {WAITING} AND agent > '' AND state = 'queued'
"""


def backlog(session: Session, now: Instant) -> Backlog:
    return Backlog(*session.query(_BACKLOG, {"now": now})[0])
