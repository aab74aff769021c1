"""The items of the filed kinds, each under every part of its audience.

Those parts are named as topics are, and are matched to people when the inbox is read. So a change of owner, role or
membership rewrites nothing here.
"""

import zlib
from functools import partial
from typing import Any

import msgspec

from ledger.contract.inbox import ITEM_KINDS
from ledger.domain.kinds import FILED
from ledger.domain.state.snoozes import Snooze
from ledger.store.sql import Row, Session, Table
from ledger.store.views import Changes, View
from projections.topics import audience_topics

RANK: dict[str, int] = {name: rank for rank, name in enumerate(ITEM_KINDS)}

ITEMS = Table(
    "inbox_items",
    "audience TEXT, item TEXT, rank BIGINT, ref TEXT, room TEXT, agent TEXT, since DOUBLE PRECISION, position BIGINT,"
    " began BIGINT, reason TEXT, size BIGINT, preview TEXT, wake BIGINT, sender TEXT, actions TEXT,"
    " owner_preview TEXT, pushed BOOLEAN, waits_for_agent BOOLEAN, without_deciders BOOLEAN",
    key=2,
    indexes=["(agent) WHERE waits_for_agent"],
)
SNOOZES = Table(
    "snoozes", "account TEXT, item TEXT, until DOUBLE PRECISION, position BIGINT", key=2, indexes=["(account, until)"]
)


def _rows(kind: str, subject: Any) -> list[Row]:
    if (trouble := FILED[kind].trouble(subject)) is None:
        return []
    audience, preview = trouble.audience, trouble.preview() if trouble.preview else None
    row = (
        f"{kind}/{subject.id}", RANK[kind], subject.id, audience.room, audience.agent, trouble.since, subject.position,
        trouble.began, trouble.reason, trouble.size, preview, trouble.wake, trouble.sender,
        msgspec.json.encode(trouble.actions).decode(), trouble.owner_preview, trouble.pushed, trouble.waits_for_agent,
        audience.without_deciders,
    )  # fmt: skip
    return [(topic, *row) for topic in audience_topics(audience)]


def _snooze_rows(snooze: Snooze) -> list[Row]:
    return [(snooze.account, snooze.item, snooze.until, snooze.position)] if snooze.until else []


def fold(session: Session, changes: Changes) -> None:
    for name, kind in FILED.items():
        changes.mirror(session, kind.aggregate, ITEMS, partial(_rows, name))
    changes.mirror(session, Snooze, SNOOZES, _snooze_rows)


# Ranks are stored, so a change to the list of kinds must fold the view again.
VIEW = View(f"inbox-{zlib.crc32(repr(ITEM_KINDS).encode())}", 2, (ITEMS, SNOOZES), fold)
