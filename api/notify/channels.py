"""A person's channels: their URLs on the way in and out of the log, and how they are shown, never with a URL."""

import logging

from api.locale import chosen_language
from api.notify.services import service_of
from api.server.push_settings import PushSettings
from ledger.contract.errors import Refusal
from ledger.contract.pushes import AddChannel, ChannelPage, ChannelView, ListChannels, PushView, SetChannelLanguage
from ledger.contract.reports import ScheduleReport
from ledger.contract.values import as_time
from ledger.domain.model import Facts
from ledger.domain.rules.pushes import EncryptedAddChannel, last_push
from ledger.domain.rules.rule import Actor, Caller
from ledger.domain.state.pushes import CHANNELS_OF, Channel, Push
from ledger.store.channel_keys import VARIABLE, ChannelKeys, key_file
from ledger.store.database import CannotOpen
from ledger.store.facts import StoredFacts
from projections.pushes.query import people_with_channels
from projections.queries import Reading, answers

logger = logging.getLogger(__name__)


def check_language(_: Caller, command: SetChannelLanguage | ScheduleReport) -> SetChannelLanguage | ScheduleReport:
    chosen_language(command.language)
    return command


def check_and_encrypt(settings: PushSettings, caller: Caller, command: AddChannel) -> EncryptedAddChannel:
    """Not for the event loop: the first call imports Apprise."""
    from api.notify.destinations import destination

    chosen_language(command.language)
    destination(command.url, settings)
    account = caller.acting_as(command.actor) or ""
    try:
        encrypted = ChannelKeys(create=True).encrypt(account, command.url)
    except CannotOpen as error:
        logger.error("%s", error)
        raise Refusal("internal", "The server cannot use its channel key. Its log has the cause.") from None
    return EncryptedAddChannel(**dict(command) | {"url": ""}, encrypted=tuple(encrypted))


def url_of(channel: Channel) -> str | None:
    """None if this server lacks the key. The keys are read each time, so one that is put back counts at once."""
    try:
        return ChannelKeys().decrypt(channel.account, channel.added.encrypted_url)
    except CannotOpen as error:
        logger.error("%s", error)
        return None


def log_missing_key(channels: list[str]) -> None:
    logger.error(
        "This server lacks the key to %d channel(s), such as '%s', and cannot push to them. Nothing is lost: "
        "add the key from your backup, or from the server that made it, to %s or as a line of %s.",
        len(channels),
        channels[0],
        VARIABLE,
        key_file(),
    )


def check_keys(facts: StoredFacts, _: Actor) -> None:
    """For `Ledger.read`, at the server's start."""
    keys = ChannelKeys()
    found = (
        channel for person in sorted(people_with_channels(facts.session)) for channel in facts.find(CHANNELS_OF, person)
    )
    if missing := [each.id for each in found if keys.decrypt(each.account, each.added.encrypted_url) is None]:
        log_missing_key(missing)


def _push_view(push: Push) -> PushView:
    cause, status = (push.failure.cause, push.failure.status) if push.failure else (None, None)
    return PushView(id=push.id, state=push.state, cause=cause, status=status, at=as_time(push.at))


def _channel_view(facts: Facts, channel: Channel) -> ChannelView:
    url, push = url_of(channel), last_push(facts, channel)
    service = service_of(url) if url else None
    return ChannelView(
        id=channel.id,
        label=channel.added.label,
        service=service.name if service else "unknown",
        language=channel.added.language,
        at=as_time(channel.at),
        last_push=_push_view(push) if push else None,
        key_missing=url is None,
    )


@answers
def list_channels(facts: Reading, query: ListChannels) -> ChannelPage:
    """They are few, so one page holds them all."""
    if facts.actor is None:
        raise Refusal("forbidden", "Channels belong to one person. Name them as actor.")
    found = reversed(facts.find(CHANNELS_OF, facts.actor.id))
    return ChannelPage(items=[_channel_view(facts, channel) for channel in found], next=None)
