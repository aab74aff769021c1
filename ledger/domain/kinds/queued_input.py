"""A lane with wakes that wait. It sums up many aggregates, so `projections.inbox.statement` finds it."""

from collections.abc import Iterator

from ledger.domain.model import Facts
from ledger.domain.rules.rights import owns, sees_room
from ledger.domain.state.directory import Account, Member, member_id
from ledger.domain.state.wakes import QUEUED_IN_LANE, WITHHELD_IN_LANE, Wake

_WAKES_NAMED = 200


class QueuedInput:
    urgent = True

    def could_show(self, facts: Facts, account: Account, subject: str) -> bool:
        agent, _, room = subject.partition("/")
        lane_exists = facts.get(Member, member_id(room, agent)) is not None
        return lane_exists and (sees_room(facts, account, room) or owns(facts, account, agent))

    def streams(self, facts: Facts, account: Account, subject: str) -> Iterator[str]:
        for lookup in (QUEUED_IN_LANE, WITHHELD_IN_LANE):
            for wake in facts.find(lookup, subject, _WAKES_NAMED):
                if wake.overdue and (wake.made.sender == account.id or owns(facts, account, wake.agent)):
                    yield Wake.stream(wake.id)


KIND = QueuedInput()
