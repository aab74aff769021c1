"""A room with unread messages. It sums up many aggregates, so `projections.inbox.statement` finds it."""

from ledger.domain.model import Facts
from ledger.domain.rules.rights import sees_room
from ledger.domain.state.directory import Account


class Unread:
    urgent = False

    def could_show(self, facts: Facts, account: Account, subject: str) -> bool:
        return sees_room(facts, account, subject)

    def streams(self, facts: Facts, account: Account, subject: str) -> list[str]:
        """It is pushed only for an agent's answer, which ends the audit of a wake."""
        return []


KIND = Unread()
