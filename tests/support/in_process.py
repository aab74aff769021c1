"""The whole server inside the test's process, on a real database, under a clock that the test moves."""

import threading
import time
from datetime import UTC, datetime

import freezegun
import freezegun.api
from starlette.testclient import TestClient

from api.settings import Settings
from api.wiring import create_app
from ledger.store.setup import open_log
from projections.catalog import VIEWS
from tests.support.driver import SERVICE_TOKEN, Driver

_APP = []
_ON_REAL_TIME = [
    "psycopg", "psycopg_pool", "eventsourcing", "filelock", "pytest_timeout", "_pytest", "pydantic",
    "ledger.store.pump",  # it times the writer's thread, and would take a jump for a stall
]  # fmt: skip
# freezegun gives real time to any caller with `threading` a few frames up, which the writer's thread has.
freezegun.api.call_stack_inspection_limit = 1


def frozen_clock():
    shared_app()
    return freezegun.freeze_time("2026-09-30T09:00:00Z", ignore=_ON_REAL_TIME, real_asyncio=True)


class InProcess(Driver):
    def __init__(self, database, clock, app=None):
        self.database, self.clock = database, clock
        self.app = app or shared_app()
        super().__init__(None)

    def __enter__(self):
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
        done = threading.Event()
        self.service.pump.submit([], lambda _: done.set())
        done.wait()

    def advance(self, seconds):
        """Lets time pass with the ledger running, so that each deadline is met on time."""
        end = time.time() + seconds
        self.settle()
        while (due := self.service.writer.next_deadline) is not None and due <= end:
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
