"""Erasing an account or a room: its name, and every text that it wrote or holds."""

from collections.abc import Iterator

from ledger.contract.directory import EraseAccount, EraseRoom
from ledger.contract.errors import Refusal
from ledger.domain.model import Aggregate, Event, World
from ledger.domain.rules.answers import message_retracted
from ledger.domain.rules.cascades import Action, Search, cascade
from ledger.domain.rules.rights import existing
from ledger.domain.rules.rule import Subject, by_service
from ledger.domain.rules.wakes import cancel_if_queued
from ledger.domain.state.availability import Availability, AvailabilityErased
from ledger.domain.state.card_events import CardNoteErased, CardTitleErased
from ledger.domain.state.cards import Card
from ledger.domain.state.cascades import Loop
from ledger.domain.state.deliveries import Delivery, DeliveryErased
from ledger.domain.state.directory import Account, AccountErased, Room, RoomErased
from ledger.domain.state.messages import Message, MessageErased
from ledger.domain.state.permissions import Permission, PermissionErased, PermissionNotesErased
from ledger.domain.state.pushes import Channel, ChannelErased
from ledger.domain.state.session_titles import SessionTitle, SessionTitleErased
from ledger.domain.state.standing_rules import RuleErased, StandingRule
from ledger.domain.state.turn_events import TurnErased, TurnNamesErased
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import QUOTING_CARD, Wake, WakeErased

_WITH_TEXTS = {
    kind.KIND
    for kind in (Message, Wake, Delivery, Turn, Permission, Card, Availability, Channel, SessionTitle, StandingRule)
}


def _all_texts(thing: Aggregate) -> Iterator[Event]:
    """The events that would erase what is left of them."""
    match thing:
        case Message(has_text=True):
            yield MessageErased()
        case Wake() if thing.made.text:
            yield WakeErased()
        case Delivery(erased=False) if thing.report or thing.last_check or thing.finish:
            yield DeliveryErased()
        case Turn(erased=False):
            yield TurnErased()
        case Permission():
            yield from [] if thing.erased else [PermissionErased()]
            yield from [PermissionNotesErased()] if thing.request.cwd or (thing.answer and thing.answer.message) else []
        case Card():
            yield from [CardTitleErased()] if thing.title else []
            yield from [CardNoteErased()] if thing.finish and thing.finish.note else []
        case Availability() if thing.detail:
            yield AvailabilityErased()
        case SessionTitle() if thing.title:
            yield SessionTitleErased()
        case StandingRule() if thing.terms.pattern or thing.terms.folder:
            yield RuleErased()


def _written_by(thing: Aggregate, account: str) -> Iterator[Event]:
    match thing:
        case Message() if thing.author == account:
            yield from _all_texts(thing)
        case Wake() if thing.made.sender == account and thing.made.reason == "request":
            yield from _all_texts(thing)
        case Delivery() | Turn() | Permission() | Availability() if thing.agent == account:
            yield from _all_texts(thing)
        case Turn():
            yield from _all_texts(thing) if thing.start.owner == account and thing.start.delivery is None else []
            yield from [TurnNamesErased()] if account in thing.named else []
        case Permission() if thing.answer and thing.decided_by == account:
            yield from [PermissionErased()] if thing.answer.updated_input or thing.answer.answers else []
            yield from [PermissionNotesErased()] if thing.answer.message else []
        case Card():
            yield from [CardTitleErased()] if thing.creator == account and thing.title else []
            yield from [CardNoteErased()] if thing.finished_by == account and thing.note else []
        case SessionTitle() if account in (thing.agent, thing.owner):
            yield from _all_texts(thing)
        case StandingRule() if account in (thing.terms.agent, thing.owner):
            yield from _all_texts(thing)
        case Channel() if thing.account == account and thing.added.label:
            yield ChannelErased()


def erase_wake(world: World, wake: Wake, _: str = "") -> None:
    cancel_if_queued(world, world.record(Wake, wake.id, WakeErased()), "erased")


_ERASE_QUOTES = Action("erase_card_wakes", QUOTING_CARD, erase_wake)


def _erase(world: World, thing: Aggregate, events: Iterator[Event]) -> Iterator[Loop]:
    for event in events:
        if isinstance(thing, Wake):
            erase_wake(world, thing)
            continue
        world.record(type(thing), thing.id, event)
        if isinstance(event, CardTitleErased):
            yield _ERASE_QUOTES.on(thing.id)
        for wake in world.get_all(Wake, thing.wakes) if isinstance(thing, Message) else ():
            cancel_if_queued(world, wake, "erased")
            message_retracted(world, wake)


def _of_account(world: World, stream: str, account: str) -> Iterator[Loop]:
    if stream.partition("/")[0] in _WITH_TEXTS:
        thing = world.aggregate(stream)
        yield from _erase(world, thing, _written_by(thing, account))


def _of_room(world: World, stream: str, room: str) -> Iterator[Loop]:
    if stream.partition("/")[0] in _WITH_TEXTS:
        thing = world.aggregate(stream)
        if isinstance(thing, Availability) or getattr(thing, "room", None) == room:
            yield from _erase(world, thing, _all_texts(thing))


_ERASE_ACCOUNT = Search("erase_account", _of_account)
_ERASE_ROOM = Search("erase_room", _of_room)


def erase_account(world: World, command: EraseAccount) -> None:
    account = existing(world, Account, command.account)
    if account.active:
        raise Refusal("still_in_use", "Deactivate '{account}' before you erase it.", account=account.id)
    if not account.erased:
        world.record(Account, account.id, AccountErased())
        cascade(world, [_ERASE_ACCOUNT.on(account.id, before=world.position)])


def erase_room(world: World, command: EraseRoom) -> None:
    room = existing(world, Room, command.room)
    if not room.terms.archived:
        raise Refusal("still_in_use", "Archive room '{room}' before you erase it.", room=room.id)
    if not room.erased:
        world.record(Room, room.id, RoomErased())
        cascade(world, [_ERASE_ROOM.on(room.id, before=world.position)])


SUBJECT = Subject(rules=(by_service(EraseAccount, erase_account), by_service(EraseRoom, erase_room)))
