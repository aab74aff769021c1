"""Folding some views again while other servers go on writing."""

import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from math import inf
from typing import TYPE_CHECKING

from ledger.domain.rules.registry import EVENTS
from ledger.store.index import LOOKUP
from ledger.store.log import Log, Versioned
from ledger.store.records import decode
from ledger.store.scan import stretch
from ledger.store.sql import Session
from ledger.store.views import View
from ledger.store.world import StoredWorld

if TYPE_CHECKING:
    from ledger.store.postgres_switch import Switch

_EVENTS_AT_ONCE = 20_000
_FEW = 500
"""Writes wait for the last round, so it follows one that was this short, or no shorter than the one before."""
_ERASURES = ", ".join(f"'{event.TYPE}'" for event in EVENTS.values() if event.ERASES)
_ERASED = f"SELECT DISTINCT stream FROM log WHERE position > :after AND topic IN ({_ERASURES})"


def _with_what_they_read(wanted: Sequence[View], views: Sequence[View]) -> list[View]:
    needed: list[View] = []
    for view in reversed(views):
        if view in wanted or any(table in each.reads for each in needed for table in view.tables):
            needed.insert(0, view)
    return needed


def _catch_up(log: Log, switch: "Switch", views: Sequence[View], after: int, now: Session, then: Session) -> int:
    """Folds what follows a position, as the log is `now`, and gives the position reached.

    An erasure blanks earlier events, and a fold writes only what differs. So what was erased since the last round is
    loaded as it was `then`, or its text would stay in the tables.
    """
    world, head = StoredWorld(log, now, after, 0.0), log.head(now)
    erased = {stream for (stream,) in now.query(_ERASED, {"after": after})} if after else set()
    as_folded: dict[str, Versioned] = log.load(then, erased, after).found
    while rows := stretch(now, world.position, head, _EVENTS_AT_ONCE):
        world.remember(as_folded)
        world.replay([decode(*row) for row in rows])
        if any(LOOKUP in view.reads for view in views):
            world.index.write(switch.session)
        changes = world.take_changes()
        for view in views:
            view.fold(switch.session, changes)
        switch.session.send_held()
        as_folded |= {each.stream: (each.version, state) for each, _, state in changes.all if each.stream in erased}
    return head


def replace_views(
    log: Log, switch: "Switch", changed: Sequence[View], views: Sequence[View], old: Collection[str]
) -> None:
    """The tables named `old` give way to those of the `changed` views."""
    needed = _with_what_they_read(changed, views)
    for table in (LOOKUP, *(table for view in needed for table in view.tables)):
        switch.session.create(table)
    position, last_round = 0, inf
    with ExitStack() as held:
        then = held.enter_context(switch.snapshot())
        while True:
            with ExitStack() as opening:
                now = opening.enter_context(switch.snapshot())
                reached = _catch_up(log, switch, needed, position, now, then)
                held.close()
                held.push(opening.pop_all())
            is_near = not _FEW < reached - position < last_round
            position, last_round, then = reached, reached - position, now
            if is_near and switch.hold_writes(old):
                break
            time.sleep(1 if is_near else 0)
        _catch_up(log, switch, needed, position, switch.session, then)
    switch.complete(old, [table.name for view in changed for table in view.tables])
