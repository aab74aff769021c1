"""Erasing texts that have been kept long enough. The server sends these commands to itself."""

from collections.abc import Callable
from typing import Any

from ledger.contract.base import Command, Done
from ledger.domain.model import Event, Instant, Lookup, World
from ledger.domain.rules.cascades import WORK_AT_ONCE
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.state.messages import Message, MessageErased
from ledger.domain.state.permissions import HOLDING_INPUT, PermissionErased
from ledger.domain.state.retention import TEXTS, Sweep, TextsSwept
from ledger.domain.state.session_titles import TITLED, SessionTitleErased
from ledger.domain.state.turn_events import TurnErased
from ledger.domain.state.turns import HOLDING_TEXT
from ledger.domain.state.wakes import OUTLIVED, Wake, WakeErased, WakeOutlived

# Each erasure reads and rewrites its stream, which costs many times what an event does.
_WORK = WORK_AT_ONCE // 10
_WORTH_AN_EVENT = 1000
"""A shorter stretch with no text is looked at again, or the sweep's own events would keep it going for ever."""


class Erased(Done):
    more: bool


class ErasePermissionInputs(Command[Erased]):
    """Erase the texts of some requests and turns that ended over `older_than` seconds ago."""

    older_than: float


class EraseOldTexts(Command[Erased]):
    """Erase the texts of some messages and wakes that were last written over `older_than` seconds ago."""

    older_than: float


def _erase_some(world: World, lookup: Lookup[Any], erase: Callable[[Any], object], highest: float) -> bool:
    """Whether more are due."""

    def one_is_due() -> bool:
        lowest = world.lowest(lookup, "")
        return lowest is not None and lowest <= highest

    enough = world.work + _WORK
    while world.work < enough and one_is_due():
        erase(world.find(lookup, "", 1)[0])
    return one_is_due()


def erase_permission_inputs(world: World, command: ErasePermissionInputs) -> Erased:
    def some(lookup: Lookup[Any], event: Event) -> bool:
        until: Instant = world.now - command.older_than
        return _erase_some(world, lookup, lambda oldest: world.record(type(oldest), oldest.id, event), until)

    more = (
        some(HOLDING_INPUT, PermissionErased())
        or some(HOLDING_TEXT, TurnErased())
        or some(TITLED, SessionTitleErased())
    )
    return Erased(position=world.position, more=more)


def _erase_when_settled(world: World, thing: Message | Wake) -> None:
    wakes = [thing] if isinstance(thing, Wake) else world.get_all(Wake, thing.wakes)
    if unsettled := next((wake for wake in wakes if not wake.settled), None):
        if not unsettled.outlived:
            world.record(Wake, unsettled.id, WakeOutlived())
    else:
        world.record(type(thing), thing.id, WakeErased() if isinstance(thing, Wake) else MessageErased())


def _written(thing: Message | Wake) -> int | None:
    """The position of its latest text, if it has one of its own."""
    if isinstance(thing, Wake):
        return thing.position if thing.made.text else None
    return (thing.edits[-1] if thing.edits else thing).position if thing.has_text else None


def erase_old_texts(world: World, command: EraseOldTexts) -> Erased:
    def erase_settled(wake: Wake) -> None:
        world.record(Wake, wake.id, WakeErased())
        message = world.get(Message, wake.made.message) if wake.made.message else None
        if message and (_written(message) or swept + 1) <= swept:
            _erase_when_settled(world, message)

    swept = reached = (world.get(Sweep, TEXTS) or Sweep(TEXTS)).upto
    start, more = world.position, _erase_some(world, OUTLIVED, erase_settled, world.position)
    events, _ = world.search(swept, start)
    enough = world.work + 4 * _WORK
    old = [each for each in events if each[1] <= world.now - command.older_than]
    for position, _, stream in old:
        if world.work >= enough or position > reached + 1:
            break
        reached = position
        if stream.startswith((Message.stream(""), Wake.stream(""))):
            thing = world.aggregate(stream)
            if _written(thing) == position:
                _erase_when_settled(world, thing)
    caught_up = reached == start or len(old) < len(events)
    if advanced := reached > swept and (world.position > start or not caught_up or reached - swept >= _WORTH_AN_EVENT):
        world.record(Sweep, TEXTS, TextsSwept(reached))
    return Erased(position=world.position, more=more or advanced)


SUBJECT = Subject(
    (Sweep,),
    internal=(by_service(ErasePermissionInputs, erase_permission_inputs), by_service(EraseOldTexts, erase_old_texts)),
)
