"""Hiding an inbox item for a while."""

from ledger.contract.errors import not_found
from ledger.contract.inbox import SnoozeItem
from ledger.domain.kinds import KINDS
from ledger.domain.model import Facts, World
from ledger.domain.rules.rule import Subject, by_account
from ledger.domain.state.directory import Account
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


SUBJECT = Subject((Snooze,), (by_account(SnoozeItem, snooze_item),))
