"""Registering channels, and deciding under the one lock what is pushed, and by which server.

The server reads a person's inbox and does the sending. It sends the commands defined here to itself.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal, not_found
from ledger.contract.pushes import (
    MAX_CHANNELS,
    AddChannel,
    FailureCause,
    RemoveChannel,
    SetChannelLanguage,
    TestChannel,
    Tested,
)
from ledger.domain.kinds import KINDS
from ledger.domain.model import Facts, Instant, World
from ledger.domain.rules.rights import existing, require
from ledger.domain.rules.rule import Actor, Subject, by_account, by_either, by_service, check_repeat
from ledger.domain.state.directory import Account
from ledger.domain.state.pushes import (
    CHANNELS_OF,
    NEWEST_BY_WEBHOOK,
    NEWEST_ON_CHANNEL,
    NEWEST_TO_PERSON,
    OPEN_NOTICES,
    Channel,
    ChannelAdded,
    ChannelLanguageSet,
    ChannelRemoved,
    DropCause,
    Notice,
    NoticeEnded,
    NoticeGiven,
    NoticeRepeated,
    Push,
    PushDropped,
    PushFailed,
    PushQueued,
    PushSent,
    PushTried,
    key_id_of,
)
from ledger.domain.state.snoozes import Snooze

_BETWEEN_TRIALS = 5.0


class EncryptedAddChannel(AddChannel):
    """What the server makes of `add_channel`: `url` is blank, and `encrypted` holds it under each of its keys."""

    encrypted: tuple[str, ...]


EncryptedAddChannel.NAME = AddChannel.NAME


def _has_url(channel: Channel, command: EncryptedAddChannel) -> bool:
    stored = channel.added.encrypted_url
    if key_id_of(stored) not in map(key_id_of, command.encrypted):
        raise Refusal(
            "id_conflict",
            "This server lacks the key to your channel '{channel}', so it cannot compare the two URLs. Ask "
            "the operator to give it that key in ATTENTION_CHANNEL_KEY, or remove that channel first.",
            channel=channel.id,
        )
    return stored in command.encrypted


def add_channel(world: World, actor: Account, command: AddChannel) -> None:
    assert isinstance(command, EncryptedAddChannel), "a URL is never stored in clear"
    require(not actor.is_agent, "Only a person has channels. Act as the agent's owner.")
    added = ChannelAdded(actor.id, command.label, command.language, command.encrypted[0])
    if channel := world.get(Channel, command.id):
        alike = replace(channel.added, encrypted_url=added.encrypted_url) == added
        check_repeat("channel", command.id, alike and not channel.removed and _has_url(channel, command))
        return
    channels = world.find(CHANNELS_OF, actor.id)
    if twin := next((each for each in channels if _has_url(each, command)), None):
        raise Refusal(
            "id_conflict", "This URL is already your channel '{twin}'. Remove that to change it.", twin=twin.id
        )
    if len(channels) >= MAX_CHANNELS:
        raise Refusal(
            "too_large", "A person has at most {max_channels} channels. Remove one first.", max_channels=MAX_CHANNELS
        )
    world.record(Channel, command.id, added)


def _visible_channel(facts: Facts, actor: Actor, id: str) -> Channel:
    if (channel := facts.get(Channel, id)) and (actor is None or actor.id == channel.account):
        return channel
    raise not_found("channel", id)


def _present_channel(facts: Facts, actor: Actor, id: str) -> Channel:
    if (channel := _visible_channel(facts, actor, id)).removed:
        raise not_found("channel", id)
    return channel


def set_channel_language(world: World, actor: Account, command: SetChannelLanguage) -> None:
    if _present_channel(world, actor, command.channel).added.language != command.language:
        world.record(Channel, command.channel, ChannelLanguageSet(command.language))


def remove_channel(world: World, actor: Actor, command: RemoveChannel) -> None:
    if not _visible_channel(world, actor, command.channel).removed:
        world.record(Channel, command.channel, ChannelRemoved())


def last_push(facts: Facts, channel: Channel) -> Push | None:
    return next(iter(facts.find(NEWEST_ON_CHANNEL, channel.id, 1)), None)


def test_channel(world: World, actor: Account, command: TestChannel) -> Tested:
    channel = _present_channel(world, actor, command.channel)
    push = last_push(world, channel)
    recent = push and (push.state in ("waiting", "sending") or world.now < push.at + _BETWEEN_TRIALS)
    if not (push and push.is_trial and recent):
        push = world.record(Push, world.new_id(Push), PushQueued(actor.id, channel.id))
    return Tested(position=world.position, push=push.id)


class PushTerms(NamedTuple):
    """The operator's settings: whether there is a webhook, the least time between two pushes to a person, and the
    time after which they are reminded, if at all."""

    webhook: bool
    gap: float
    remind_after: float | None


class Plan(NamedTuple):
    """The items to tell of, to remind of and to forget now, and when there may be more with no event."""

    news: list[str]
    reminders: list[str]
    ended: list[str]
    again_at: Instant | None

    @property
    def changes_something(self) -> bool:
        return bool(self.news or self.reminders or self.ended)


def destinations(facts: Facts, account: str, terms: PushTerms) -> list[str | None]:
    """A person's channels, and None for the webhook."""
    return [*(channel.id for channel in facts.find(CHANNELS_OF, account)), *([None] if terms.webhook else [])]


def _is_urgent(item: str) -> bool:
    return KINDS[item.partition("/")[0]].urgent


def plan(facts: Facts, account: str, standing: Mapping[str, int], terms: PushTerms) -> Plan:
    """`standing` are the items in the person's inbox that call for a push, each with where its trouble began."""
    if not destinations(facts, account, terms):
        standing = {}
    notices = {notice.item: notice for notice in facts.find(OPEN_NOTICES, account)}
    missing = sorted(notices.keys() - standing.keys())
    later_troubles = [item for item, began in standing.items() if item in notices and began > notices[item].changed]
    snoozes = {each.item: each for each in facts.get_all(Snooze, [f"{account}/{i}" for i in missing + later_troubles])}
    # A snoozed item is only hidden, and is no news when it shows again.
    hidden = {item: snoozes[item].until for item in missing if item in snoozes and snoozes[item].until > facts.now}
    for item in later_troubles:
        # One more overdue wake in a lane is news only if it has ended a snooze.
        snoozed_at = snoozes[item].position if item in snoozes else 0
        if not item.startswith("queued_input/") or notices[item].changed < snoozed_at < standing[item]:
            del notices[item]
    remind_at = {
        item: notices[item].given_at + terms.remind_after
        for item in standing
        if terms.remind_after is not None and item in notices and notices[item].state == "given" and _is_urgent(item)
    }
    news = [item for item in standing if item not in notices]
    reminders = [item for item, at in remind_at.items() if at <= facts.now]
    later = [at for at in (*remind_at.values(), *hidden.values()) if at > facts.now]
    newest = facts.lowest(NEWEST_TO_PERSON, account) if news or reminders else None
    if newest is not None and (quiet_until := terms.gap - newest) > facts.now:
        news, reminders, later = [], [], [*later, quiet_until]
    return Plan(news, reminders, [item for item in missing if item not in hidden], min(later, default=None))


class GiveNotice(Command[Done]):
    """Bring a person's notices in line with their inbox, as it stood at position `seen`.

    `looking` says that they have the panel before their eyes.
    """

    account: str
    seen: int
    standing: dict[str, int]
    terms: PushTerms
    looking: bool = False


def _its_person(command: GiveNotice) -> list[str]:
    """Each push's report reads the account. A crowd's are loaded together here, and not one by one then."""
    return [Account.stream(command.account)]


def give_notice(world: World, command: GiveNotice) -> None:
    account = command.account
    planned = plan(world, account, command.standing, command.terms)
    ids = [f"{account}/{item}" for item in (*planned.news, *planned.reminders, *planned.ended)]
    if any(notice.changed > command.seen for notice in world.get_all(Notice, ids)):
        return  # another server has acted on a later sight of this inbox
    events = (planned.news, NoticeGiven()), (planned.reminders, NoticeRepeated()), (planned.ended, NoticeEnded())
    for items, event in events:
        for item in items:
            world.record(Notice, f"{account}/{item}", event)
    news = [item for item in planned.news if _is_urgent(item) or not command.looking]
    if news or planned.reminders:
        for channel in destinations(world, account, command.terms):
            queued = PushQueued(account, channel, tuple(news), tuple(planned.reminders))
            world.record(Push, world.new_id(Push), queued)


class TellBadge(Command[Done]):
    """Tell the webhook of a person's badge, which fell at position `fell`."""

    account: str
    fell: int


def tell_badge(world: World, command: TellBadge) -> None:
    """A push reads the badge as it is sent, so any that was queued since will do."""
    if -(world.lowest(NEWEST_BY_WEBHOOK, command.account) or 0) < command.fell:
        world.record(Push, world.new_id(Push), PushQueued(command.account, None))


class Granted(Done):
    """`tries` counts this one. It is None if the try is another server's."""

    tries: int | None


class TryPush(Command[Granted]):
    """Take a due push's next try. Only the server that is granted it may send."""

    push: str
    claim: str


def try_push(world: World, command: TryPush) -> Granted:
    push = existing(world, Push, command.push)
    if push.state == "waiting" and push.due_at <= world.now and push.claim != command.claim:
        push = world.record(Push, push.id, PushTried(command.claim))
    granted = (push.state, push.claim) == ("sending", command.claim)
    return Granted(position=world.position, tries=push.tries if granted else None)


class SendResult(NamedTuple):
    """How a try ended: with no cause, it was sent. `retry_after` is the pause that the receiver asked for."""

    cause: FailureCause | DropCause | None = None
    status: int | None = None
    retry_after: float | None = None


class ReportPush(Command[Done]):
    """Say how a try ended, which of the push's items still stood, and when to try again if it failed."""

    push: str
    claim: str
    result: SendResult
    told: tuple[str, ...]
    retry_in: float | None


def _about(facts: Facts, account: str, items: Iterable[str]) -> Iterator[str]:
    person = existing(facts, Account, account)
    for kind, _, subject in (item.partition("/") for item in items):
        yield from KINDS[kind].streams(facts, person, subject)


def _end_try(world: World, push: Push, result: SendResult, told: Sequence[str], retry_in: float | None) -> None:
    account, items = push.queued.account, told or push.items
    common = (account, push.queued.channel, tuple(_about(world, account, items)), push.only_reminds(items))
    match result.cause:
        case None:
            world.record(Push, push.id, PushSent(*common))
        case "settled" | "destination_removed":
            world.record(Push, push.id, PushDropped(*common, result.cause))
        case _:
            world.record(
                Push, push.id, PushFailed(*common, result.cause, result.status, retry_in, bool(result.retry_after))
            )


def report_push(world: World, command: ReportPush) -> None:
    push = existing(world, Push, command.push)
    sent_after_all = push.failure is not None and push.failure.cause == "interrupted" and command.result.cause is None
    if push.claim == command.claim and (push.state == "sending" or sent_after_all):
        _end_try(world, push, command.result, command.told, command.retry_in)


def push_unreported(world: World, push: Push, due: Instant) -> None:
    """It may have been sent, so it is not tried again."""
    _end_try(world, push, SendResult("interrupted"), (), None)


SUBJECT = Subject(
    (Channel, Notice, Push),
    (
        by_account(AddChannel, add_channel),
        by_account(SetChannelLanguage, set_channel_language),
        by_either(RemoveChannel, remove_channel),
        by_account(TestChannel, test_channel),
    ),
    ((Push, push_unreported),),
    internal=(
        by_service(GiveNotice, give_notice, _its_person),
        by_service(TellBadge, tell_badge),
        by_service(TryPush, try_push),
        by_service(ReportPush, report_push),
    ),
)
