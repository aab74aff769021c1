"""The usage view. It holds tokens and never money, so it is the same whatever a server's prices."""

from ledger.store.index import LOOKUP
from ledger.store.sql import Session
from ledger.store.views import Changes, View
from projections.usage import activity, calls, cards, sums, work_periods


def fold(session: Session, changes: Changes) -> None:
    activity.fold(session, changes)
    moved = cards.fold(session, changes)
    calls.fold(session, changes, work_periods.fold(session, changes, moved))


VIEWS = (
    View(
        "usage",
        1,
        (activity.ACTIVITY, cards.CARDS, work_periods.WORK_PERIODS, calls.CALLS, sums.FINE.table, sums.COARSE.table),
        fold,
        reads=(LOOKUP,),
    ),
)
