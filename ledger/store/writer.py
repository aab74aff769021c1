"""The write path: a group of commands is decided under the one lock, and committed with its views."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.domain.model import DEADLINES, Instant
from ledger.domain.rules import book
from ledger.domain.rules.rule import Caller
from ledger.store.log import Log
from ledger.store.schema import write_meta
from ledger.store.sql import Outage, Session
from ledger.store.views import Changes, View
from ledger.store.world import StoredWorld

logger = logging.getLogger(__name__)

Request = tuple[Caller, Command[Any]]
Outcome = Done | Refusal
Listener = Callable[[Changes | None], None]
"""Told of every commit, by any server, once it is durable. None means that anything may have changed."""

_DEADLINES_AT_ONCE = 1000
_FOREIGN_EVENTS_AT_ONCE = 5000


def unavailable() -> Refusal:
    return Refusal("unavailable", "The database is not answering, so the outcome is unknown. Repeat the request.")


def internal() -> Refusal:
    return Refusal("internal", "The ledger failed on this request and changed nothing. Its log has the cause.")


class Writer:
    """For one thread at a time."""

    def __init__(self, log: Log, views: Sequence[View], listener: Listener) -> None:
        self._log, self._views, self._listener = log, views, listener
        self._world: StoredWorld | None = None
        self.next_deadline: Instant | None = None
        self.last_time: Instant = 0.0
        self.healthy = True
        self._written = 0
        """The log's head after this server's last commit that wrote, and so waited for any synchronous standby."""

    def now(self) -> Instant:
        """The clock, but never behind the last event. In whole microseconds, as times are shown."""
        return max(round(time.time(), 6), self.last_time)

    def commit(self, requests: Sequence[Request]) -> list[Outcome]:
        """Meets the deadlines that are due, then decides the requests in order. It never raises."""
        try:
            while (outcomes := self._try_commit(requests)) is None:
                pass
        except Exception as error:
            self._failed(error, alone=not requests)
            if isinstance(error, Outage):
                return [unavailable() for _ in requests]
            # One bad command must not fail the others.
            return [self.commit([each])[0] for each in requests] if len(requests) > 1 else [internal()] * len(requests)
        if not self.healthy:
            logger.info("The ledger takes commands again")
        self.healthy = True
        return outcomes

    def look(self) -> None:
        """Takes in other servers' commits, and meets the deadlines that are due. It takes the lock only for those."""
        if self._log.database.shared and self.healthy:
            try:
                with self._log.database.reading(snapshot=True) as session:
                    self.next_deadline = self._enter(session).lowest(DEADLINES, "")
            except Exception as error:
                self._failed(error, alone=True)
        if not self.healthy or self._world is None or self._deadline_is_due(self.now()):
            self.commit([])
        self._log.clear_erased()

    def _deadline_is_due(self, now: Instant) -> bool:
        return self.next_deadline is not None and self.next_deadline <= now

    def _failed(self, error: Exception, alone: bool) -> None:
        if not isinstance(error, Outage):
            logger.error("A commit failed", exc_info=error)
        elif self.healthy:
            logger.warning("The database is unavailable: %s", error)
        self._world = None
        self.healthy = self.healthy and not (alone or isinstance(error, Outage))

    def _enter(self, session: Session) -> StoredWorld:
        """The cached world, brought up to the log's head."""
        world, log = self._world, self._log
        if world and not log.database.shared:
            world.session = session
            return world
        head = log.head(session)
        if world is None or not 0 <= head - world.position <= _FOREIGN_EVENTS_AT_ONCE:
            world = self._world = StoredWorld(log, session, head, 0.0)
            self.last_time = max(self.last_time, log.last_time(session))
            self._listener(None)
        world.session = session
        if head > world.position:
            records = log.read(world.position, head - world.position)
            world.replay(records)
            self.last_time = max(self.last_time, records[-1].at)
            self._listener(world.take_changes())
        return world

    def _try_commit(self, requests: Sequence[Request]) -> list[Outcome] | None:
        """None means that deadlines filled this commit, and the requests have yet to be decided."""
        with self._log.database.writing() as session:
            world = self._enter(session)
            world.now = self.now()
            outcomes = None
            if self._meet_deadlines(world):
                world.fetch([stream for _, command in requests for stream in book.needs(command)])
                outcomes = [self._decide(world, caller, command) for caller, command in requests]
            changes = self._save(world)
            world.actor = None
            for view in self._views:
                if view.react and changes.all:
                    view.react(world, session, changes)
            if world.changes:
                changes = Changes([*changes.all, *self._save(world).all])
            # A commit that writes nothing succeeds even on a full disk. Nor does it wait for a standby, so it could
            # acknowledge the repeat of a command that only the primary has.
            unproven = self._log.database.shared and requests and world.position != self._written
            proving = not self.healthy or (unproven and not changes.all)
            if proving:
                write_meta(session, recovered_at=str(world.now))
        if proving or changes.all:
            self._written = world.position
        if changes.all:
            self.last_time = world.now
            self._listener(changes)
        return outcomes

    def _save(self, world: StoredWorld) -> Changes:
        self.next_deadline = world.lowest(DEADLINES, "")
        self._log.append(world.session, [change.record for change in world.changes])
        return world.write_derived(self._views)

    def _meet_deadlines(self, world: StoredWorld) -> bool:
        """Whether all that are due were met."""
        world.actor = None
        for _ in range(_DEADLINES_AT_ONCE):
            self.next_deadline = world.lowest(DEADLINES, "")
            if not self._deadline_is_due(world.now):
                return True
            book.meet_deadline(world, world.find(DEADLINES, "", 1)[0])
        return False

    def _decide(self, world: StoredWorld, caller: Caller, command: Command[Any]) -> Outcome:
        position = world.position
        try:
            actor = book.admit(world, caller, command)
            world.actor = actor.id if actor else None
            return book.decide(world, actor, command)
        except Refusal as refusal:
            world.undo_after(position)
            return refusal.with_traceback(None)
