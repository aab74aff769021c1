"""The write path: a group of commands or deadlines is decided under the one lock, and committed with its views.

Each such commit is a turn, and is cut short once it has done enough work. What throws is undone, and fails alone.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Any, TypeVar

from ledger.contract.base import Command
from ledger.contract.errors import Refusal
from ledger.domain.model import DEADLINE, Instant
from ledger.domain.rules import registry
from ledger.domain.rules.cascades import ContinueCascades
from ledger.domain.rules.clock import set_back
from ledger.domain.rules.rule import Caller
from ledger.domain.rules.sources import Numbering
from ledger.domain.state.clock import ClockSetBack
from ledger.store.allowance import DailyAllowance
from ledger.store.clock import LedgerClock
from ledger.store.deadlines import Due, PutOff
from ledger.store.jobs import Job, Outcome, Request, Unfinished
from ledger.store.log import Log
from ledger.store.scan import fitting
from ledger.store.schema import write_meta
from ledger.store.sql import Outage, Session
from ledger.store.views import Changes, Reaction, View
from ledger.store.world import StoredWorld

logger = logging.getLogger(__name__)

T = TypeVar("T")
Listener = Callable[[Changes | None], None]
"""Told of every commit, by any server, once it is durable. None means that anything may have changed."""

_FOREIGN_EVENTS_AT_ONCE = 5000
_STREAMS_PREFETCHED = 1000
_DEADLINES_AT_ONCE = 250
_TURN_WORK = 2000
_TURN_SECONDS = 0.025
"""For deciding. Work stands for the saving that follows, which cannot be cut short."""
_COMMAND_WORK = 8000
"""For an account's token: about 16 MB, or 40,000 small things."""
_BYTES_PER_NUMBER = 1000
"""A numbered command leaves an event even if it is refused."""
_PARKED_FOR = 60.0


def unavailable() -> Refusal:
    return Refusal("unavailable", "The database is not answering, so the outcome is unknown. Repeat the request.")


def internal() -> Refusal:
    return Refusal("internal", "The ledger failed on this request and changed nothing. Its log has the cause.")


class Writer:
    """For one thread at a time."""

    def __init__(self, log: Log, views: Sequence[View], listener: Listener, react: Reaction | None = None) -> None:
        self._log, self._views, self._listener, self._react = log, views, listener, react
        self._world: StoredWorld | None = None
        self._allowance = DailyAllowance()
        self.clock = LedgerClock()
        self.now = self.clock.now
        self.healthy = True
        self._causes_logged: set[str] = set()
        self.parked = 0
        """How many deadlines have failed, and wait for another try."""
        self._written = 0
        """The log's head after this server's last commit that wrote, and so waited for any synchronous standby."""

    @property
    def next_deadline(self) -> Instant:
        """No deadline comes before this."""
        return self._world.deadlines.next if self._world else 0.0

    def commit(self, requests: Sequence[Request]) -> list[Outcome]:
        """Decides requests in order, in as many turns as they take, for a caller who shares the writer with nobody."""
        job = Job(requests)
        while job.waiting:
            for outcome in self.take_turn(list(job.waiting)):
                if job.waiting:
                    job.take(outcome)
        return job.outcomes

    def take_turn(self, requests: Sequence[Request]) -> Sequence[Outcome | Unfinished]:
        """Meets some deadlines that are due, then decides at least the first request. It never raises."""
        try:
            if (outcomes := self._decide_some(requests, deadlines_first=True)) is None:
                self._meet_deadlines()
                return self._decide_some(requests, deadlines_first=False) or ()
        except Exception as error:
            self._failed(error)
            if isinstance(error, Outage):
                return [unavailable() for _ in requests]
            # Saving failed, and that does not say for whose command. One bad command must not fail the others.
            return self.take_turn(requests[: len(requests) // 2]) if len(requests) > 1 else [internal()]
        return outcomes

    def look(self) -> None:
        """Takes in other servers' commits, and meets some deadlines that are due. It takes the lock only for those."""
        try:
            if self.healthy:
                with self._log.database.reading(snapshot=True) as session:
                    self._look_ahead(self._enter(session))
            if not self.healthy or self._is_behind():
                self._meet_deadlines()
        except Exception as error:
            self._failed(error)
            self.healthy = False
        self._log.clear_erased()

    def _is_behind(self) -> bool:
        return self.next_deadline <= self.now() or self.clock.went_back

    def _look_ahead(self, world: StoredWorld) -> None:
        world.deadlines.look_ahead(world.session)
        self.parked = world.deadlines.parked

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, Outage):
            logger.error("A commit failed", exc_info=error)
        elif str(error) not in self._causes_logged:
            self._causes_logged.add(str(error))
            logger.warning("The database is unavailable: %s", error)
        self._world = None
        self.healthy = self.healthy and not isinstance(error, Outage)

    def _enter(self, session: Session) -> StoredWorld:
        """The cached world, brought up to the log's head."""
        world, log = self._world, self._log
        if world and not log.database.shared:
            world.session = session
            return world
        head = log.head(session)
        if world is None or not 0 <= head - world.position <= _FOREIGN_EVENTS_AT_ONCE:
            world = self._world = StoredWorld(log, session, head, 0.0)
            self.clock.latest = max(log.last_time(session), world.deadlines.last_put_off(session))
            self._look_ahead(world)
            self._listener(None)
        world.session = session
        while head > world.position:
            records = log.read(world.position, fitting(session, world.position, head, head - world.position))
            world.replay(records)
            for record in records:
                if isinstance(record.event, ClockSetBack):
                    self.clock.follow(record.at)
            self.clock.latest = max(self.clock.latest, records[-1].at)
            self._listener(world.take_changes())
        return world

    @contextmanager
    def _turn(self, *, answers: bool) -> Iterator[StoredWorld]:
        """A transaction under the lock. Leaving it saves what was recorded, commits, and tells the listener."""
        with self._log.database.writing() as session:
            world = self._enter(session)
            world.now, world.work = self.now(), 0
            world.begin()
            if world.now < self.clock.latest:
                logger.warning("The clock went back by %.0f seconds. Timers start over.", self.clock.latest - world.now)
                set_back(world, self.clock.latest)
                world.deadlines.set_back(session, world.now)
            yield world
            put_off = bool(world.deadlines.put_off)
            changes = self._save(world)
            world.begin()
            if self._react:
                self._react(world, session, changes)
            if world.changes:
                changes = Changes([*changes.all, *self._save(world).all])
            if not answers:
                self._look_ahead(world)
            # A commit that writes nothing succeeds even on a full disk. Nor does it wait for a standby, so it could
            # acknowledge the repeat of a command that only the primary has.
            unproven = self._log.database.shared and answers and world.position != self._written
            proving = not self.healthy or (unproven and not changes.all)
            if proving:
                write_meta(session, recovered_at=str(world.now))
        if proving or changes.all:
            self._written = world.position
        if put_off or changes.all:
            self.clock.latest = world.now
        if not self.healthy:
            logger.info("The ledger takes commands again")
            self._causes_logged.clear()
        self.healthy = True
        if changes.all:
            self._listener(changes)

    def _save(self, world: StoredWorld) -> Changes:
        self._log.append(world.session, [change.record for change in world.changes])
        return world.write_derived(self._views)

    def _meet_deadlines(self, limit: int = _DEADLINES_AT_ONCE) -> None:
        taken: list[Due] = []
        try:
            with self._turn(answers=False) as world:
                taken = world.deadlines.due(world.session, world.now, limit)
                world.prefetch([each.stream for each in taken])
                for each in _within_turn(world, taken):
                    _meet(world, each)
        except Exception as error:
            if isinstance(error, Outage) or not taken:
                raise
            self._failed(error)
            if len(taken) > 1:
                self._meet_deadlines(len(taken) // 2)
            else:
                with self._turn(answers=False) as world:
                    _park(world, taken[0])

    def _decide_some(self, requests: Sequence[Request], *, deadlines_first: bool) -> list[Outcome | Unfinished] | None:
        """None means that deadlines are due, and nothing was decided."""
        if deadlines_first and self._world and self._is_behind():
            return None
        outcomes: list[Outcome | Unfinished] = []
        with self._turn(answers=True) as world:
            if deadlines_first and self.next_deadline <= world.now:
                return None
            numbering = Numbering(world)
            for caller, command in _within_turn(world, _prefetched(world, requests)):
                world.cascades = []
                if caller.numbered:
                    outcome = numbering.once(caller, *caller.numbered, partial(self._decide, world, caller, command))
                else:
                    outcome = self._decide(world, caller, command)
                if world.cascades and not isinstance(outcome, Refusal):
                    rest = ContinueCascades(actor=world.actor, cascades=tuple(world.cascades))
                    outcomes.append(Unfinished(outcome, (Caller(trace=caller.trace), rest)))
                    break  # its caller's next command must wait for the rest
                outcomes.append(outcome)
            world.begin()
            numbering.record()
        return outcomes

    def _decide(self, world: StoredWorld, caller: Caller, command: Command[Any]) -> Outcome:
        mark, recorded = world.mark(), world.bytes_recorded
        world.begin()
        world.most_work = world.work + _COMMAND_WORK if caller.account else inf
        try:
            if caller.account and caller.numbered:
                self._allowance.spend(caller.account, _BYTES_PER_NUMBER, world.now)
            actor = registry.admit(world, caller, command)
            world.begin(actor.id if actor else None, caller.trace)
            result = registry.decide(world, actor, command)
            if caller.account:
                self._allowance.spend(caller.account, world.bytes_recorded - recorded, world.now)
        except Refusal as refusal:
            world.undo(mark)
            return refusal.with_traceback(None)
        except Outage:
            raise
        except Exception:
            logger.exception("The command %s failed", command.NAME, extra={"trace": caller.trace})
            world.undo(mark)
            return internal()
        finally:
            world.most_work = inf
        return result


def _within_turn(world: StoredWorld, tasks: Iterable[T]) -> Iterator[T]:
    """The first, and then more while the turn lasts."""
    end = time.perf_counter() + _TURN_SECONDS
    for task in tasks:
        yield task
        if world.work >= _TURN_WORK or time.perf_counter() >= end:
            return


def _prefetched(world: StoredWorld, requests: Sequence[Request]) -> Iterator[Request]:
    """Loads the streams that they name ahead of them, many at a time."""
    streams: list[str] = []
    start = 0
    for end, (_, command) in enumerate(requests, 1):
        streams += registry.needs(command)
        if len(streams) >= _STREAMS_PREFETCHED or end == len(requests):
            world.prefetch(streams)
            yield from requests[start:end]
            streams, start = [], end


def _meet(world: StoredWorld, deadline: Due) -> None:
    mark = world.mark()
    world.begin()
    try:
        aggregate = world.aggregate(deadline.stream)
        # One that was met earlier in this turn may have ended or moved it.
        if (DEADLINE, deadline.due) in aggregate.entries():
            registry.meet_deadline(world, aggregate, deadline.at)
            if world.mark() == mark:
                raise RuntimeError("A deadline was left as it was.")
    except Outage:
        raise
    except Exception:
        logger.exception("A deadline failed")
        world.undo(mark)
        _park(world, deadline)


def _park(world: StoredWorld, deadline: Due) -> None:
    logger.error("The deadline of %s is parked, and is tried again each minute", deadline.stream)
    world.deadlines.put_off.append(PutOff(deadline.stream, deadline.due, world.now + _PARKED_FOR, world.now, True))
