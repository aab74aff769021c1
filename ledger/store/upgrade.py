"""Bringing a log of an earlier format up to this release's.

Format 2 adds event types and fields, which need no change to old events, and keeps channel URLs encrypted.
"""

import msgspec

from ledger.domain.state.pushes import ChannelAdded
from ledger.store.channel_keys import ChannelKeys
from ledger.store.log import REWRITE, Log
from ledger.store.records import decode
from ledger.store.schema import FORMAT, read_meta, write_meta
from ledger.store.sql import Row, Session

_CHANNELS_ADDED = "SELECT * FROM log WHERE stream > 'channel/' AND stream < 'channel0' AND version = 1"


def upgraded(row: Row) -> Row:
    """A row of a log of any format, as this format holds it."""
    if row[3] != ChannelAdded.TYPE:
        return row
    decode(*row)  # so that a damaged one is named
    body = msgspec.json.decode(row[4])
    data = body["data"]
    if "url" not in data:
        return row
    url = data.pop("url")
    data["encrypted_url"] = url and ChannelKeys(create=True).encrypt(data["account"], url)[0]
    return (*row[:4], msgspec.json.encode(body))


def upgrade(log: Log, session: Session) -> None:
    """Changes nothing if the log is of this format. Hold `database.alone()` around its transaction."""
    if read_meta(session)["format"] == str(FORMAT):
        return
    log.database.admit_only_this_format(session)
    if rows := [upgraded(row) for row in session.query(_CHANNELS_ADDED)]:
        session.write(REWRITE, [(stream, version, state) for _, stream, version, _, state in rows])
        log.database.rewrite_log(session)
    write_meta(session, format=str(FORMAT))
