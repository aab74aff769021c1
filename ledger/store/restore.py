"""Restoring an export: the ledger starts paused, and says what its operator has to look at."""

import time
from collections.abc import Sequence
from typing import IO, NamedTuple

from ledger.domain.rules.restoring import hold_after_restore
from ledger.domain.state.pushes import CHANNELS_OF, Channel
from ledger.domain.state.sign_in import OPEN_SIGN_INS
from ledger.domain.state.tokens import Token
from ledger.store.archive import loaded
from ledger.store.channel_keys import ChannelKeys
from ledger.store.upkeep import Progress
from ledger.store.views import View
from ledger.store.world import StoredWorld

_TOKENS_ISSUED = "SELECT stream FROM log WHERE stream > 'token/' AND stream < 'token0' AND version = 1 ORDER BY stream"


class Restored(NamedTuple):
    """`tokens` and `channels` are those that work. `without_key` counts the channels that cannot be decrypted here."""

    events: int
    last_event_at: float
    tokens: list[Token]
    channels: list[Channel]
    without_key: int


def restore(where: str, views: Sequence[View], files: Sequence[tuple[IO[str], str]], progress: Progress) -> Restored:
    """Fills an empty ledger from an export and its increments, each with its name, wholly or not at all."""
    with loaded(where, views, files, progress) as (log, session):
        events, last_event_at = log.head(session), log.last_time(session)
        world = StoredWorld(log, session, events, max(round(time.time(), 6), last_event_at))
        hold_after_restore(world, world.index.branches(session, OPEN_SIGN_INS.name))
        log.append(session, [change.record for change in world.changes])
        world.write_derived(views)

        issued = world.get_all(Token, [stream.partition("/")[2] for (stream,) in session.query(_TOKENS_ISSUED)])
        people = world.index.branches(session, CHANNELS_OF.name)
        channels = [channel for person in people for channel in world.find(CHANNELS_OF, person)]
        keys = ChannelKeys()
        without_key = sum(keys.decrypt(each.account, each.added.encrypted_url) is None for each in channels)
        return Restored(
            events, last_event_at, [each for each in issued if each.is_valid(world.now)], channels, without_key
        )
