"""A person's channels, as any way in shows them: never with their URLs."""

from api.notify.services import service_of
from ledger.contract.errors import Refusal
from ledger.contract.pushes import ChannelPage, ChannelView, PushView
from ledger.contract.values import as_time
from ledger.domain.model import Facts
from ledger.domain.rules.pushes import last_push
from ledger.domain.rules.rule import Actor
from ledger.domain.state.pushes import CHANNELS_OF, Channel, Push


def _push_view(push: Push) -> PushView:
    cause, status = (push.failure.cause, push.failure.status) if push.failure else (None, None)
    return PushView(id=push.id, state=push.state, cause=cause, status=status, at=as_time(push.at))


def _channel_view(facts: Facts, channel: Channel) -> ChannelView:
    service, push = service_of(channel.added.url), last_push(facts, channel)
    return ChannelView(
        id=channel.id,
        label=channel.added.label,
        service=service.name if service else "unknown",
        language=channel.added.language,
        at=as_time(channel.at),
        last_push=_push_view(push) if push else None,
    )


def channels(facts: Facts, actor: Actor) -> ChannelPage:
    """For `Ledger.read`. They are few, so one page holds them all."""
    if actor is None:
        raise Refusal("forbidden", "Channels belong to one person. Name them as actor.")
    found = reversed(facts.find(CHANNELS_OF, actor.id))
    return ChannelPage(items=[_channel_view(facts, channel) for channel in found], next=None)
