import asyncio
import base64
import time

import pytest
from standardwebhooks import Webhook

from tests.support.in_process import InProcess
from tests.support.receivers import HttpReceiver


class Pushing(InProcess):
    """A ledger whose pusher keeps step with the test's clock."""

    def flush(self):
        """Waits until every push that is due has been tried."""

        async def settle():
            pusher = self.app.state.pusher
            while True:
                await pusher.step()
                if not (tries := pusher.tries_under_way):
                    return
                await asyncio.wait(tries)

        for _ in range(2):  # the first may queue a push, of which the pusher hears only afterwards
            self.settle()
            self.http.portal.call(settle)

    def wait(self, seconds):
        """Lets time pass: by the second at first, when most happens."""
        end = time.time() + seconds
        self.flush()
        for step in (1, 1, 1, seconds - 6, 1, 1, 1):
            if (step := min(step, end - time.time())) > 0:
                self.advance(step)
                self.flush()
        self.advance(end - time.time())
        self.flush()

    def ask(self, id="p1", agent="nova", room="ops", **fields):
        fields = {"tool": "Bash", "input": {"command": "deploy --key hunter2"}, **fields}
        self.do("request_permission", agent, id=id, room=room, **fields)

    def outcomes(self):
        return [each.event for each in self.events() if each.event.TYPE in ("push.sent", "push.failed", "push.dropped")]


@pytest.fixture
def receiver():
    with HttpReceiver() as running:
        yield running


@pytest.fixture
def webhook_secret():
    return "whsec_" + base64.b64encode(b"a sample key, for tests alone.").decode()


@pytest.fixture
def settings(monkeypatch, receiver):
    """Sets variables for the next start. Only the test's own receiver is allowed."""

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"ATTENTION_{name.upper()}", str(value))

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    set_all(push_allow=receiver.address, public_url="https://attention.example")
    return set_all


@pytest.fixture
def team(database, clock, settings):
    with Pushing(database, clock) as running:
        yield running.given_a_team()


@pytest.fixture
def phone(team, receiver):
    """ana has a channel. This gives the titles that it has received."""
    team.do("add_channel", "ana", id="phone", url=f"ntfy://{receiver.address}/secret-topic")
    team.wait(3)
    return lambda: [each.json["title"] for each in receiver.received]


@pytest.fixture
def platform(team, settings, receiver, webhook_secret):
    """Turns the webhook on, and gives what it has received, each checked against its signature."""

    def start():
        settings(webhook_url=f"http://{receiver.address}/hooks", webhook_secret=webhook_secret, push_allow="none")
        team.restart()
        return lambda: [Webhook(webhook_secret).verify(each.body, each.headers) for each in receiver.received]

    return start
