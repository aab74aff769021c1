"""How much is waiting across the whole ledger, for the operator."""

from typing import NamedTuple

from ledger.domain.model import Instant
from ledger.store.sql import Session
from projections.inbox.items import RANK
from projections.lists import WAITING


class Backlog(NamedTuple):
    position: int
    queued_wakes: int
    oldest_queued_wake_seconds: float
    pending_permissions: int
    blocked_deliveries: int


# Each item is filed under its agent's owner exactly once.
_FILED = "SELECT count(*) FROM inbox_items WHERE audience > 'agent/' AND audience < 'agent0' AND rank = {}"
_BACKLOG = f"""
    SELECT (SELECT coalesce(max(position), 0) FROM log), count(*), :now - coalesce(min(at), :now),
           ({_FILED.format(RANK["pending_permission"])}),
           ({_FILED.format(RANK["blocked_delivery"])})
    FROM wakes WHERE {WAITING} AND agent > '' AND state = 'queued'
"""


def backlog(session: Session, now: Instant) -> Backlog:
    return Backlog(*session.query(_BACKLOG, {"now": now})[0])
