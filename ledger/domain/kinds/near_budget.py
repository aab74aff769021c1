"""An agent that has spent most of its budget for the period."""

from decimal import Decimal

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.model import Facts
from ledger.domain.rules.rights import Who, owns
from ledger.domain.state.agent_budgets import AgentBudget
from ledger.domain.state.directory import Account


def trouble(budget: AgentBudget) -> Trouble | None:
    if budget.warning is None or budget.dismissed:
        return None
    owner, spent = Who(budget.agent, ""), f"${Decimal(budget.warning.spent_usd):.2f} / ${budget.terms.limit_usd}"
    actions = {"set_agent_budget": owner, "dismiss_item": owner}
    return Trouble(owner, budget.position, budget.at, None, actions, owner_preview=spent)


def _sees(facts: Facts, account: Account, budget: AgentBudget) -> bool:
    return owns(facts, account, budget.agent)


KIND = FiledKind(AgentBudget, trouble, _sees, urgent=False)
