"""The running ledger, as every way in sees it: authenticate, run commands, read, and watch."""

import asyncio
import hmac
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from api.server.limits import Limits
from api.server.metrics import Metrics
from api.server.requests import current_request
from api.server.settings import Settings
from api.server.signals import Signals, Subscription
from api.server.workers import Workers
from ledger.contract.base import Command, R_co
from ledger.contract.errors import Refusal
from ledger.domain.model import Instant
from ledger.domain.rules.rights import active_account
from ledger.domain.rules.rule import SERVICE, Actor, Caller
from ledger.domain.rules.sources import Unusable
from ledger.domain.state.tokens import Token, digest_of
from ledger.store.jobs import Outcome
from ledger.store.log import Log
from ledger.store.sql import Outage, Session
from ledger.store.views import Changes
from ledger.store.writer import Listener, Writer, unavailable
from ledger.store.writer_thread import WriterThread
from projections.catalog import VIEWS
from projections.directory import check_token, token_holder
from projections.queries import Reading
from projections.usage.budgets import BudgetJudge

T = TypeVar("T")

_TOKENS_KEPT = 10_000
_TICK = 15.0


class Reader(NamedTuple):
    """A caller, and the account that it reads as. The service token with no actor has none."""

    caller: Caller
    account: str | None

    @classmethod
    def of(cls, caller: Caller, actor: str | None = None) -> "Reader":
        return cls(caller, caller.acting_as(actor))

    def require_service(self) -> None:
        if self.account is not None:
            raise Refusal("forbidden", "Only the service token, with no actor, may use this.")

    def require_account(self) -> str:
        if self.account is None:
            raise Refusal("forbidden", "This belongs to an account. Add actor=ACCOUNT.")
        return self.account


class Look(NamedTuple, Generic[T]):
    """What a watcher saw, the topics that could change it, and when it may change with no event."""

    value: T
    topics: Iterable[str] = ()
    again_at: Instant | None = None


class Ledger:
    """Make it, use it and close it on one event loop."""

    def __init__(self, log: Log, settings: Settings) -> None:
        self.log, self.settings = log, settings
        self.signals = Signals()
        self.limits = Limits(settings.token_rate)
        self.metrics = Metrics()
        self.checks: dict[str, Callable[[Caller, Any], Command[Any]]] = {}
        """By command name, checks that need this server's settings. One gives the command to decide, or refuses."""
        self.listeners: list[Listener] = []
        """Each is called on the writer's thread, so it must be quick and never raise."""
        self.looking: Counter[str] = Counter()
        """For each person, the panels that they have on screen through this server."""
        self.closing = False
        self._service_digest = digest_of(settings.service_token.get_secret_value())
        self._callers: dict[str, Caller] = {}
        self._loop = asyncio.get_running_loop()
        self.workers = Workers()
        self.writer = Writer(log, VIEWS, self._committed, BudgetJudge(settings.prices))
        self.writer_thread = WriterThread(self.writer, self.metrics.commit_seconds.observe)
        log.database.serve(self.writer_thread.hint)
        self.writer_thread.start()

    def now(self) -> Instant:
        return self.writer.now()

    def _committed(self, changes: Changes | None) -> None:
        if changes is None or changes.of(Token):
            self._callers = {}
        self.signals.publish(changes)
        for listener in self.listeners:
            listener(changes)

    def end_waits(self) -> None:
        self.closing = True
        self.signals.signal(None)

    async def close(self) -> None:
        self.end_waits()
        await asyncio.to_thread(self.writer_thread.stop)
        self.workers.close()
        self.log.close()

    async def authenticate(self, secret: str) -> Caller:
        """Whom a token stands for; call it once a request. Each command and read checks that it is still valid."""
        caller = await self.identify(secret)
        self.limits.count_request(caller)
        return caller

    async def identify(self, secret: str) -> Caller:
        digest = digest_of(secret)
        caller = SERVICE if hmac.compare_digest(digest, self._service_digest) else self._callers.get(digest)
        if caller is None:
            caller = await self.query(SERVICE, lambda session, now: token_holder(session, digest, now))
            if len(self._callers) >= _TOKENS_KEPT:
                self._callers = {}
            self._callers[digest] = caller
        return caller

    async def run_all(self, caller: Caller, commands: Sequence[Command[Any]]) -> list[Outcome]:
        """Runs commands in order, each on its own. A refusal is an outcome like any other."""
        with self.limits.holding(caller, "commands waiting", len(commands)):
            return await self.run_counted(caller, commands)

    async def run_counted(
        self, caller: Caller, commands: Sequence[Command[Any] | Refusal], numbered: tuple[str, int] | None = None
    ) -> list[Outcome]:
        """The same, for commands that the caller already holds as "commands waiting", or that were refused already.

        `numbered` is their source, and the number of the first.
        """
        checked = [
            await self.off_the_loop(caller, partial(self._check, caller, command))
            if not isinstance(command, Refusal) and command.NAME in self.checks
            else command
            for command in commands
        ]
        if (request := current_request.get()) and request.trace:
            caller = caller._replace(trace=request.trace)
        if numbered:
            checked = [Unusable(refusal=each) if isinstance(each, Refusal) else each for each in checked]
        requests = [
            (caller._replace(numbered=(numbered[0], numbered[1] + n)) if numbered else caller, each)
            for n, each in enumerate(checked)
            if not isinstance(each, Refusal)
        ]
        answer: asyncio.Future[list[Outcome]] = self._loop.create_future()
        self.writer_thread.submit(
            requests, lambda outcomes: self._loop.call_soon_threadsafe(_resolve, answer, outcomes)
        )
        with self.workers.sharing_the_interpreter() if caller.account else nullcontext():
            decided = iter(await answer)
        return [each if isinstance(each, Refusal) else next(decided) for each in checked]

    async def off_the_loop(self, caller: Caller, job: Callable[[], T]) -> T:
        """For slow work on a command. It has a queue of its own, so that the account's reads never hold it up."""
        return await self.workers.run(caller.account and f"{caller.account}/commands", job)

    def _check(self, caller: Caller, command: Command[Any]) -> Command[Any] | Refusal:
        try:
            return self.checks[command.NAME](caller, command)
        except Refusal as refusal:
            return refusal

    async def run(self, caller: Caller, command: Command[R_co]) -> R_co:
        outcome: Any = (await self.run_all(caller, [command]))[0]
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome  # type: ignore[no-any-return]

    async def _in_session(
        self, caller: Caller, ask: Callable[[Session, Instant], T], snapshot: bool
    ) -> tuple[T, Instant | None]:
        def work() -> tuple[T, Instant | None]:
            with self.log.database.reading(snapshot=snapshot) as session:
                now = self.now()
                expires_at = check_token(session, caller, now)
                return ask(session, now), expires_at

        if request := current_request.get():
            await request.take_slot()
        try:
            return await self.workers.run(caller.account, work)
        except Outage:
            raise unavailable() from None

    async def query(self, caller: Caller, ask: Callable[[Session, Instant], T], *, snapshot: bool = False) -> T:
        """For a read that checks its own rights. One statement needs no `snapshot`."""
        return (await self._in_session(caller, ask, snapshot))[0]

    def with_facts(self, reader: Reader, ask: Callable[[Reading, Actor], T]) -> Callable[[Session, Instant], T]:
        def in_session(session: Session, now: Instant) -> T:
            facts = Reading(self.log, session, self.log.head(session), now)
            facts.actor = None if reader.account is None else active_account(facts, reader.account)
            facts.caller, facts.price_file = reader.caller, self.settings.prices
            return ask(facts, facts.actor)

        return in_session

    async def read(self, reader: Reader, ask: Callable[[Reading, Actor], T]) -> T:
        """Reads aggregates and views as they stand at one moment."""
        return (await self._in_session(reader.caller, self.with_facts(reader, ask), snapshot=True))[0]

    @contextmanager
    def subscription(self, caller: Caller, topics: Iterable[str]) -> Iterator[Subscription]:
        """One of a caller's open streams and waits."""
        request = current_request.get()
        with (
            self.limits.holding(caller, "open streams and waits"),
            self.signals.subscription(topics) as subscription,
            subscription.ended_by(request.hung_up) if request else nullcontext(),
        ):
            yield subscription

    async def watch(
        self,
        caller: Caller,
        look: Callable[[Session, Instant], Look[T]],
        topics: Iterable[str] = (),
        *,
        seconds: float = float("inf"),
        snapshot: bool = False,
        pause: float = 0.0,
    ) -> AsyncGenerator[T | None, None]:
        """Yields what `look` sees, at once and whenever it may have changed, and None every so often in between.

        While it waits it holds no database connection, none of its account's slots, and nothing that it saw. It rests
        for `pause` after each look. It ends after `seconds` or at shutdown, and raises when the token ends or the
        client hangs up.
        """
        always = {*topics, Token.stream(caller.token or "")}
        end = self._loop.time() + seconds
        with self.subscription(caller, always) as subscription:
            while True:
                seen, expires_at = await self._in_session(caller, look, snapshot)
                stale = subscription.follow(always.union(seen.topics))
                again_at = min(at for at in (seen.again_at, expires_at, float("inf")) if at is not None)
                yield seen.value
                del seen
                if request := current_request.get():
                    request.free_slot()
                if pause:
                    await asyncio.sleep(pause)
                while not stale:
                    left = end - self._loop.time()
                    if self.closing or left <= 0:
                        return
                    stale = await subscription.wait(min(left, _TICK, again_at - self.now())) or again_at <= self.now()
                    if not stale:
                        yield None


def _resolve(answer: "asyncio.Future[list[Outcome]]", outcomes: list[Outcome]) -> None:
    if not answer.cancelled():
        answer.set_result(outcomes)
