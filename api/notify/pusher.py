"""The loop that looks at the inboxes that commits concern, and hands the pushes that are due to the sender.

Every server runs one. What it holds is only when to look: all that must happen once is decided by the rules.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from math import inf

from api.notify.agenda import PEOPLE_AT_ONCE, Agenda
from api.notify.reports import due_reports
from api.notify.sender import THE_SERVER, PushSender
from api.server.push_settings import PushSettings
from api.server.service import Ledger
from ledger.contract.base import Command, Done
from ledger.contract.errors import Refusal
from ledger.contract.values import MAX_BATCH
from ledger.domain.model import Instant
from ledger.domain.rules.pushes import GiveNotice, TellBadge, plan
from ledger.domain.rules.rule import SERVICE, Actor
from ledger.domain.state.pushes import WAITING_PUSHES, Channel, Push
from ledger.domain.state.schedules import Schedule
from ledger.store.facts import StoredFacts
from ledger.store.sql import Session
from ledger.store.views import Changes
from projections import topics
from projections.pushes import query
from projections.pushes.falls import Fall, falls_in, people_with_fall

logger = logging.getLogger(__name__)

_SENDING_AT_ONCE = {"channel": 16, "webhook": 32}
_WAITING_SEEN = 200
_PAUSE = 0.05
"""After each step, so that a busy ledger costs a bounded number of them."""
_PAUSE_IN_A_BACKLOG = 0.002
_LONGEST_SLEEP = 15.0
"""While something is due, since the clock can jump."""
_FINISH_WITHIN = 1.0
_CHANNELS, _PUSHES, _REPORTS = "channels", "pushes", "reports"
_REPORTS_AGAIN_IN = 60.0


class Pusher:
    def __init__(self, ledger: Ledger, settings: PushSettings, sender: PushSender) -> None:
        self._ledger, self._settings, self._sender = ledger, settings, sender
        self._terms = settings.terms
        self._loop = asyncio.get_running_loop()
        self._signalled = asyncio.Event()
        self._stepping = asyncio.Lock()
        self._heard: set[str] | None = None
        """Topics since the last step. None means that anything may have changed."""
        self._with_channels: set[str] = set()
        self._agenda = Agenda()
        self._more_to_look_at = False
        self._backlog = 0
        """How many destinations have a push that is due, and waits for a free place."""
        self._falls: dict[Fall, int] = {}
        """Each with the position at which it last happened."""
        self._falls_at: Instant | None = None
        self._send_at: Instant | None = None
        self._reports_at: Instant | None = None
        self._sending: dict[str, dict[str, asyncio.Task[None]]] = {route: {} for route in _SENDING_AT_ONCE}

    def committed(self, changes: Changes | None) -> None:
        """On the writer's thread. With nobody to push to, this is all that pushes cost it."""
        if changes is None:
            self._loop.call_soon_threadsafe(self._hear, None)
            return
        heard = query.pushable_topics(changes) if self._with_channels or self._terms.webhook else set()
        for change in changes.of(Channel):
            heard |= {_CHANNELS, topics.account(change.after.account)}
        if changes.of(Schedule):
            heard.add(_REPORTS)
        if changes.of(Push):
            heard.add(_PUSHES)
        if heard:
            self._loop.call_soon_threadsafe(self._hear, heard)
        if self._terms.webhook and (falls := dict.fromkeys(falls_in(changes), changes.all[-1].record.position)):
            self._loop.call_soon_threadsafe(self._hear_falls, falls)

    def _hear_falls(self, falls: dict[Fall, int]) -> None:
        self._falls |= falls
        self._falls_at = self._falls_at or self._ledger.now() + self._settings.push_merge
        self._signalled.set()

    def _hear(self, heard: set[str] | None) -> None:
        if heard is None:
            self._heard = None
        elif self._heard is not None:
            self._heard |= heard
        self._signalled.set()

    async def run(self) -> None:
        while True:
            await self._sleep()
            began = time.monotonic()
            await self.step()
            if self._heard is None:
                await asyncio.sleep(1)
            elif self._backlog or self._more_to_look_at:
                await asyncio.sleep(_PAUSE_IN_A_BACKLOG)
            else:  # a huge inbox that keeps changing gets at most half of a core
                await asyncio.sleep(max(_PAUSE, min(time.monotonic() - began, 1)))

    async def _sleep(self) -> None:
        if self._signalled.is_set():
            return
        times = (self._agenda.next_look(with_crowd=self._has_room), self._send_at, self._falls_at, self._reports_at)
        due = min(at for at in times if at is not None)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(due - self._ledger.now(), _LONGEST_SLEEP) if due < inf else None):
                await self._signalled.wait()

    async def step(self) -> None:
        """Does what is due now. It never raises: after a failure, the next step starts afresh."""
        async with self._stepping:
            self._signalled.clear()
            heard, self._heard = self._heard, set()
            try:
                await self._schedule(heard)
                await self._give_notices()
                await self._tell_badges()
                if heard is None or _REPORTS in heard or (self._reports_at or inf) <= self._ledger.now():
                    await self._post_reports()
                if heard is None or _PUSHES in heard or (self._send_at or inf) <= self._ledger.now():
                    await self._dispatch()
            except Exception as error:
                if not (isinstance(error, Refusal) and error.status in (429, 503)):
                    logger.exception("Looking for pushes failed")
                self._hear(None)

    async def _schedule(self, heard: set[str] | None) -> None:
        """A person's inbox is looked at a little after it changes, so that a burst makes one push."""
        if heard is not None and heard <= {_PUSHES}:
            return
        served = self._with_channels
        if heard is None or _CHANNELS in heard:
            self._with_channels = await self._ledger.query(SERVICE, lambda s, _: query.people_with_channels(s))
            served = served | self._with_channels  # whoever removed their last channel has notices to end

        def concerned(session: Session, _: Instant) -> list[set[str]]:
            groups = [query.people_with_notices(session)] if heard is None else []
            if served or self._terms.webhook:
                found = topics.people_by_topic(session, query.open_topics(session) if heard is None else heard)
                groups += [people if self._terms.webhook else people & served for people in found.values()]
            return sorted(groups, key=len, reverse=True)

        for people in await self._ledger.query(SERVICE, concerned):
            now, merge = self._ledger.now(), self._settings.push_merge
            self._agenda.concern(people, now + merge)
            for person in people & self._ledger.looking.keys():
                if self._ledger.looking[person]:  # sooner, since another server does not know that they are
                    self._agenda.look_by(person, now + merge / 2)

    @property
    def _has_room(self) -> bool:
        """A crowd's pushes are queued only as fast as they leave, so that another's is never far back."""
        return self._backlog < PEOPLE_AT_ONCE

    async def _give_notices(self) -> None:
        people = self._agenda.take_due(self._ledger.now(), with_crowd=self._has_room)
        self._more_to_look_at = len(people) == PEOPLE_AT_ONCE
        if not people:
            return
        commands, again_at = await self._ledger.read(THE_SERVER, partial(self._look, people))
        for person, at in again_at.items():
            self._agenda.look_by(person, at)
        await self._run(commands)

    async def _tell_badges(self) -> None:
        if self._falls_at is None or self._falls_at > self._ledger.now():
            return
        falls = sorted(self._falls.items(), key=lambda each: each[1])

        def fallen(session: Session, now: Instant) -> dict[str, int]:
            return {person: at for fall, at in falls for person in people_with_fall(session, now, fall)}

        commands = [TellBadge(account=id, fell=at) for id, at in (await self._ledger.query(SERVICE, fallen)).items()]
        for start in range(0, len(commands), MAX_BATCH):
            await self._run(commands[start : start + MAX_BATCH])
        self._falls = dict(self._falls.items() - falls)
        self._falls_at = self._ledger.now() + self._settings.push_merge if self._falls else None

    async def _post_reports(self) -> None:
        """A mistake in the price file holds these back, and no push."""
        self._reports_at = None
        try:
            await self._run(
                await self._ledger.read(THE_SERVER, lambda facts, _: due_reports(facts, self._terms.webhook))
            )
        except Refusal as refusal:
            logger.warning("Monday's reports wait: %s", refusal.detail)
            self._reports_at = self._ledger.now() + _REPORTS_AGAIN_IN

    async def _run(self, commands: Sequence[Command[Done]]) -> None:
        for outcome in await self._ledger.run_all(SERVICE, commands) if commands else ():
            if isinstance(outcome, Refusal):
                raise outcome

    def _look(self, people: list[str], facts: StoredFacts, _: Actor) -> tuple[list[GiveNotice], dict[str, Instant]]:
        commands, again_at = [], {}
        for person in people:
            standing = query.standing_items(facts.session, person, facts.now)
            items, terms = standing.began, self._terms
            planned = plan(facts, person, items, terms)
            if planned.changes_something:
                looking = self._ledger.looking[person] > 0
                commands.append(
                    GiveNotice(account=person, seen=facts.position, standing=items, terms=terms, looking=looking)
                )
                # What is due next depends on what the rule makes of it, here or on another server.
                again_at[person] = facts.now + self._settings.push_merge
            elif times := [at for at in (planned.again_at, standing.again_at) if at is not None]:
                again_at[person] = min(times)
        return commands, again_at

    async def _dispatch(self) -> None:
        waiting = await self._ledger.read(
            THE_SERVER,
            lambda facts, _: {route: facts.find(WAITING_PUSHES, route, _WAITING_SEEN) for route in _SENDING_AT_ONCE},
        )
        now = self._ledger.now()
        self._send_at = min((p.due_at for pushes in waiting.values() for p in pushes if p.due_at > now), default=None)
        left = set()
        for route, pushes in waiting.items():
            sending = self._sending[route]
            resting = {p.queued.channel for p in pushes if p.due_at > now and p.failure and p.failure.asked_to_wait}
            due = [each for each in pushes if each.due_at <= now and each.queued.channel not in resting]
            for push in sorted(due, key=lambda each: each.queued.account in self._agenda.crowd):
                # One at a time to each destination, so that a slow one takes only one place.
                line = push.queued.channel or push.queued.account
                if line not in sending and len(sending) < _SENDING_AT_ONCE[route]:
                    sending[line] = asyncio.create_task(self._send(route, line, push))
                elif line not in sending:
                    left.add(line)
        self._backlog = len(left)

    async def _send(self, route: str, line: str, push: Push) -> None:
        try:
            await self._sender.try_once(push)
        except Exception:
            logger.exception("Push %s could not be tried", push.id)
            await asyncio.sleep(_LONGEST_SLEEP)
        finally:
            del self._sending[route][line]
            self._hear({_PUSHES})

    @property
    def tries_under_way(self) -> list[asyncio.Task[None]]:
        return [task for sending in self._sending.values() for task in sending.values()]

    async def finish(self) -> None:
        """Gives the tries under way a moment to record their outcomes."""
        if tries := self.tries_under_way:
            _, unfinished = await asyncio.wait(tries, timeout=_FINISH_WITHIN)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)
