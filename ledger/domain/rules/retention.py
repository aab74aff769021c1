"""Erasing texts that have been kept long enough."""

from typing import Any

from ledger.contract.permissions import Erased, ErasePermissionInputs
from ledger.domain.model import Event, Instant, Lookup, World
from ledger.domain.rules.cascades import WORK_AT_ONCE
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.state.permissions import HOLDING_INPUT, PermissionErased
from ledger.domain.state.turn_events import TurnErased
from ledger.domain.state.turns import HOLDING_TEXT


def _erase_some(world: World, lookup: Lookup[Any], event: Event, until: Instant) -> bool:
    """Whether more are due. The lookup ranks them by time."""

    def one_is_due() -> bool:
        oldest = world.lowest(lookup, "")
        return oldest is not None and oldest <= until

    # Each erasure reads and rewrites its stream, which costs many times what an event does.
    enough = world.work + WORK_AT_ONCE // 10
    while world.work < enough and one_is_due():
        (oldest,) = world.find(lookup, "", 1)
        world.record(type(oldest), oldest.id, event)
    return one_is_due()


def erase_permission_inputs(world: World, command: ErasePermissionInputs) -> Erased:
    until = world.now - command.older_than
    more = _erase_some(world, HOLDING_INPUT, PermissionErased(), until)
    more = more or _erase_some(world, HOLDING_TEXT, TurnErased(), until)
    return Erased(position=world.position, more=more)


SUBJECT = Subject(internal=(by_service(ErasePermissionInputs, erase_permission_inputs),))
