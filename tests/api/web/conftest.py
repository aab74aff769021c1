import itertools

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.web.browser import SIZES, find_chromium, launch, sign_in
from tests.support.needs import need
from tests.support.process import ServerProcess
from tests.support.receivers import HttpReceiver

PATIENCE = 60_000
_numbers = itertools.count()


class Team:
    """One test's own corner of a shared server. ana owns nova; cho approves and is admin; ben only edits."""

    def __init__(self, server, mark=""):
        self.server, self.do, self.get, self.suffix = server, server.do, server.get, f"{mark}-{next(_numbers)}"
        self.ana, self.ben, self.cho, self.nova, self.window = map(self.id, ("ana", "ben", "cho", "nova", "desk"))
        for id in (self.ana, self.ben, self.cho):
            self.do("set_account", account=id, kind="person", name=id[:3].title() + mark)
        self.do("set_account", account=self.nova, kind="agent", name=f"Nova{mark}", owner=self.ana)
        self.room = self.add_room(f"Ops{mark}")

    def id(self, name):
        return name + self.suffix

    def add_room(self, name):
        room = self.id(name)
        self.do("set_room", room=room, name=name, mentions_only=True)
        for account in (self.ana, self.ben, self.nova):
            self.do("set_member", room=room, account=account)
        self.do("set_member", room=room, account=self.cho, role="admin", can_approve=True)
        return room

    def ask(self, name="p", **fields):
        fields = {"room": self.room, "tool": "Bash", "input": {"command": f"make {name}"}} | fields
        self.do("request_permission", self.nova, id=self.id(name), **fields)
        return self.id(name)

    def answer_to(self, id):
        return self.get(f"/v1/permissions/{id}", wait=60)

    def say(self, text="hello", name="m", **fields):
        self.do("post_message", self.ben, id=self.id(name), text=text, **{"room": self.room} | fields)

    def wake(self, text="deploy it", name="w", sender=None):
        self.do("request_wake", sender or self.ana, id=self.id(name), room=self.room, agent=self.nova, text=text)
        return self.id(name)

    def block(self, text="deploy it", detail=None):
        self.wake(text)
        epoch = self.do("open_window", self.nova, id=self.window, lease=3600)["epoch"]
        self.do("claim_wakes", self.nova, id=self.id("d"), window=self.window, epoch=epoch)
        self.do("report_delivery", self.nova, delivery=self.id("d"), outcome="uncertain", detail=detail)
        return self.id("d")

    def card(self, title="Ship it", name="c", parent=None, **timers):
        self.do("create_card", self.nova, id=self.id(name), room=self.room, title=title, parent=parent)
        self.do("start_card", self.nova, card=self.id(name), holder="h", **{"lease": 3600, "lost_after": 3600} | timers)
        return self.id(name)

    def spend(self, card, name="u", model="claude-opus-4-1"):
        """A million input tokens, which cost $15."""
        self.do("record_usage", self.nova, id=self.id(name), model=model, card=card, input=1_000_000)


@pytest.fixture(scope="session")
def push_receiver():
    with HttpReceiver() as running:
        yield running


@pytest.fixture(scope="session")
def panel_server(tmp_path_factory, push_receiver):
    home = tmp_path_factory.mktemp("panel")
    with ServerProcess(str(home / "ledger.db"), home, ATTENTION_PUSH_ALLOW=push_receiver.address) as running:
        yield running


@pytest.fixture
def make_team(panel_server):
    return lambda mark="", server=panel_server: Team(server, mark)


@pytest.fixture
def team(make_team):
    return make_team()


# Not for the session: Playwright holds this thread's event loop, which other modules' tests need.
@pytest.fixture(scope="module")
def browser():
    need(find_chromium(), "Chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_browser(browser):
    """Makes a page with cookies of its own. A script error or a breach of the content policy fails the test."""
    contexts, faults = [], []

    def make(size="desktop", **options):
        contexts.append(context := browser.new_context(**{"locale": "en-US"} | SIZES[size] | options))
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        context.faults = faults
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def signed_in(new_browser):
    def make(team, account=None, size="desktop", **options):
        return sign_in(new_browser(size, **options), team.server, account or team.ana)

    return make


@pytest.fixture(params=SIZES)
def size(request):
    return request.param
