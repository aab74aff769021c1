"""The usage view. It holds tokens and never money, so it is the same whatever a server's prices."""

from ledger.store.sql import Session
from ledger.store.views import Changes, View
from projections.usage import activity, budgets, calls, cards, stints, sums


def fold(session: Session, changes: Changes) -> None:
    activity.fold(session, changes)
    moved = cards.fold(session, changes)
    calls.fold(session, changes, stints.fold(session, changes, moved))


VIEWS = (
    View("usage", 1, (activity.ACTIVITY, cards.CARDS, stints.STINTS, calls.CALLS, sums.SUMS), fold, budgets.react),
)
