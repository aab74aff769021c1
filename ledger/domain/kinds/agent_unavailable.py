"""An agent that can take no turn. `projections.inbox.statement` also shows it to the people whose wakes wait."""

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.model import Facts
from ledger.domain.rules.rights import Who, knows_agent
from ledger.domain.state.availability import Availability
from ledger.domain.state.directory import Account


def trouble(lost: Availability) -> Trouble | None:
    if lost.over_budget:
        owner = Who(lost.agent, "")
        return Trouble(owner, lost.passed.position, lost.passed.at, "budget", {"set_agent_budget": owner})
    if lost.cause is None:
        return None
    owner = Who(lost.agent, lost.room)
    return Trouble(owner, lost.position, lost.since, lost.cause, {"resume_agent": owner}, owner_preview=lost.detail)


def _sees(facts: Facts, account: Account, lost: Availability) -> bool:
    return knows_agent(facts, account, lost.agent)


KIND = FiledKind(Availability, trouble, _sees)
