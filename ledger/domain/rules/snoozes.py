"""Hiding an inbox item for a while."""

from ledger.contract.errors import not_found
from ledger.contract.inbox import SnoozeItem
from ledger.domain.model import Facts, World
from ledger.domain.rules.rights import may_decide, owns, sees_room, sees_work
from ledger.domain.rules.rule import Subject, by_account
from ledger.domain.state.cards import Card
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Member, member_id
from ledger.domain.state.permissions import Permission
from ledger.domain.state.snoozes import ItemSnoozed, Snooze


def _could_show(facts: Facts, actor: Account, item: str) -> bool:
    match item.split("/"):
        case ["pending_permission", id]:
            permission = facts.get(Permission, id)
            return permission is not None and may_decide(facts, actor, permission)
        case ["blocked_delivery" | "stalled_card" as kind, id]:
            work = facts.get(Card, id) if kind == "stalled_card" else facts.get(Delivery, id)
            return work is not None and sees_work(facts, actor, work)
        case ["queued_input", agent, room]:
            lane_exists = facts.get(Member, member_id(room, agent)) is not None
            return lane_exists and (sees_room(facts, actor, room) or owns(facts, actor, agent))
        case ["unread", room]:
            return sees_room(facts, actor, room)
        case _:
            return False


def snooze_item(world: World, actor: Account, command: SnoozeItem) -> None:
    if not _could_show(world, actor, command.item):
        raise not_found("inbox item", command.item[:500])
    id = f"{actor.id}/{command.item}"
    snooze = world.get(Snooze, id)
    if command.seconds or (snooze and snooze.until > world.now):
        world.record(Snooze, id, ItemSnoozed(command.seconds))


SUBJECT = Subject((Snooze,), (by_account(SnoozeItem, snooze_item),))
