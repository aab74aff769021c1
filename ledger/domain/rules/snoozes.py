"""Hiding an inbox item for a while, and clearing one that is only news."""

from ledger.contract.errors import Refusal, not_found
from ledger.contract.inbox import DismissItem, SnoozeItem
from ledger.domain.kinds import FILED, KINDS
from ledger.domain.model import Event, Facts, World
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import Subject, by_account
from ledger.domain.state.agent_budgets import BudgetWarningDismissed
from ledger.domain.state.directory import Account
from ledger.domain.state.schedules import ReportDone
from ledger.domain.state.snoozes import ItemSnoozed, Snooze


def known_item(facts: Facts, account: Account, item: str) -> tuple[str, str]:
    """An item's kind and subject."""
    name, _, subject = item.partition("/")
    if name in KINDS and KINDS[name].could_show(facts, account, subject):
        return name, subject
    raise not_found("inbox item", item[:500])


def snooze_item(world: World, actor: Account, command: SnoozeItem) -> None:
    known_item(world, actor, command.item)
    id = f"{actor.id}/{command.item}"
    snooze = world.get(Snooze, id)
    if command.seconds or (snooze and snooze.until > world.now):
        world.record(Snooze, id, ItemSnoozed(command.seconds))


_DISMISSALS: dict[str, Event] = {"near_budget": BudgetWarningDismissed(), "weekly_report": ReportDone()}


def dismiss_item(world: World, actor: Account, command: DismissItem) -> None:
    name, id = known_item(world, actor, command.item)
    if name not in _DISMISSALS:
        raise Refusal("invalid", "item: this kind is not dismissed so. Use one of its actions.")
    kind = FILED[name]
    if kind.trouble(existing(world, kind.aggregate, id)):
        world.record(kind.aggregate, id, _DISMISSALS[name])


SUBJECT = Subject((Snooze,), (by_account(SnoozeItem, snooze_item), by_account(DismissItem, dismiss_item)))
