"""The whole server inside the test's process, on a real database, under a clock that the test moves."""

import threading
import time
from concurrent.futures import Future
from datetime import UTC, datetime

import freezegun
import freezegun.api
from starlette.testclient import TestClient

from api.server.settings import Settings
from api.server.wiring import create_app
from ledger.contract.directory import RevokeToken
from ledger.domain.rules.registry import RULES
from ledger.domain.rules.rule import SERVICE
from ledger.store.setup import open_log
from projections.catalog import VIEWS
from tests.support.driver import SERVICE_TOKEN, Driver

_APP = []
_NOTHING = RevokeToken(id="no such token")
_ON_REAL_TIME = [
    "psycopg", "psycopg_pool", "eventsourcing", "filelock", "pytest_timeout", "_pytest", "pydantic",
    "ledger.store.writer_thread",  # it times the writer's thread, and would take a jump for a stall
]  # fmt: skip
# freezegun gives real time to any caller with `threading` a few frames up, which the writer's thread has.
freezegun.api.call_stack_inspection_limit = 1


def _parsed(command, **fields):
    return RULES[command].command(**fields)


def frozen_clock():
    shared_app()
    return freezegun.freeze_time("2026-09-30T09:00:00Z", ignore=_ON_REAL_TIME, real_asyncio=True)


class InProcess(Driver):
    def __init__(self, database, clock, app=None):
        self.database, self.clock = database, clock
        self.app = app or shared_app()
        super().__init__(None)

    def __enter__(self):
        self.app.state.settings = Settings(service_token=SERVICE_TOKEN)
        self.app.state.log = open_log(self.database, VIEWS)
        self.http = TestClient(self.app, raise_server_exceptions=False).__enter__()
        self.service = self.app.state.ledger
        return self

    def __exit__(self, *_):
        self.http.__exit__(None, None, None)

    def restart(self, *, away=0):
        """Stops the server, lets `away` seconds pass, and starts it again."""
        self.__exit__()
        self.clock.tick(away)
        self.__enter__()

    def settle(self):
        """Waits until the writer has met the deadlines that are due."""
        writer = self.service.writer
        while True:
            # Asked on the writer's own thread, where no commit is half done.
            idle = Future()
            self.service.writer_thread.submit(
                [(SERVICE, _NOTHING)],
                lambda _, idle=idle: idle.set_result(writer.next_deadline > writer.now() or not writer.healthy),
            )
            if idle.result():
                return

    def arrive_together(self, *batches, meanwhile=lambda: None):
        """The outcomes of (caller, commands) pairs that came, in this order, while the writer was busy."""
        writer_thread, busy, release = self.service.writer_thread, threading.Event(), threading.Event()
        writer_thread.submit([(SERVICE, _NOTHING)], lambda _: (busy.set(), release.wait()))
        busy.wait()
        answers = [Future() for _ in batches]
        try:
            for (caller, commands), answer in zip(batches, answers, strict=True):
                writer_thread.submit([(caller, _parsed(**fields)) for fields in commands], answer.set_result)
            meanwhile()
        finally:
            release.set()
        return [answer.result(200) for answer in answers]

    def advance(self, seconds):
        """Lets time pass with the ledger running, so that each deadline is met on time."""
        end = time.time() + seconds
        self.settle()
        while (due := self.service.writer.next_deadline) <= end:
            # Rounded up, since the frozen clock counts whole microseconds.
            self.clock.move_to(datetime.fromtimestamp(max(due, time.time()), UTC))
            if time.time() < due:
                self.clock.tick(1e-6)
            self.settle()
        self.clock.move_to(datetime.fromtimestamp(max(end, time.time()), UTC))

    @property
    def position(self):
        self.settle()
        with self.service.log.database.reading() as session:
            return self.service.log.head(session)

    def events(self, after=0):
        """The log's records after a position."""
        self.settle()
        with self.service.log.database.reading():
            return self.service.log.read(after, 1_000_000)

    def refused(self, command, actor=None, /, **fields):
        before = self.position
        code = super().refused(command, actor, **fields)
        assert self.position == before, "a refused command appended events"
        return code

    def repeat(self, command, actor=None, /, **fields):
        """Runs a command that must succeed and append nothing."""
        before = self.position
        result = self.do(command, actor, **fields)
        assert self.position == before, "a repeat appended events"
        return result


def shared_app():
    """Building the routes takes longer than most tests, so they share one app, one after another."""
    if not _APP:
        _APP.append(create_app(Settings(service_token=SERVICE_TOKEN)))
    return _APP[0]
