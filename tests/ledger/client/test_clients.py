"""Each test runs both clients against a real server."""

import asyncio
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ledger.client import AsyncClient, Client, Refusal, reads
from ledger.contract.cards import CreateCard
from ledger.contract.directory import SetMember, SetRoom
from ledger.contract.messages import PostMessage
from ledger.contract.permissions import DecidePermission, RequestPermission
from ledger.contract.wakes import ClaimWakes
from ledger.contract.windows import AssignWindow, OpenWindow
from tests.support.driver import SERVICE_TOKEN
from tests.support.postgres import free_port
from tests.support.steps import DEPLOY, ask, say

HELLO = PostMessage(id="m1", room="ops", text="你好", actor="ben")


class Awaited:
    """An `AsyncClient`, called like a `Client`."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *arguments: self.runner.run(getattr(self.client, name)(*arguments))

    def acting_as(self, actor):
        return Awaited(self.client.acting_as(actor), self.runner)

    def stream(self, call):
        events = self.client.stream(call)

        async def following():
            return await anext(events)

        while True:
            yield self.runner.run(following())


@pytest.fixture(params=["sync", "async"])
def connect(request):
    made = []

    def connect(url, token=SERVICE_TOKEN, **options):
        sync = request.param == "sync"
        made.append(Client(url, token, **options) if sync else Awaited(AsyncClient(url, token, **options), runner))
        return made[-1]

    with asyncio.Runner() as runner:
        yield connect
        for client in made:
            client.close()


@pytest.fixture
def flaky(local_server):
    """A proxy for commands. Each request meets the next of its `faults`: a status, or `lost` after it took effect."""

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = proxy.faults.pop(0) if proxy.faults else None
            status, kind, content = fault, "text/html", b"<p>Not a ledger"
            if fault in (None, "lost"):
                answer = local_server.request("POST", self.path, content=body)
                status, kind, content = answer.status_code, answer.headers["content-type"], answer.content
            if fault != "lost":
                self.send_response_only(status)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.faults, proxy.url = [], f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        yield proxy
        proxy.shutdown()


def refusal_of(call, *arguments):
    with pytest.raises(Refusal) as raised:
        call(*arguments)
    return raised.value


def test_commands_and_reads_give_typed_answers(local_server, connect):
    service = connect(local_server.url)
    nova, ana = service.acting_as("nova"), connect(local_server.url, local_server.token_for("ana"))
    odd = "运维 ?#%2F&"

    (woken,) = service.send(HELLO).wakes
    epoch = nova.send(OpenWindow(id=odd)).epoch
    assert nova.read(reads.due(odd, epoch, wait=5)).rooms == ["ops"]
    delivery = nova.send(ClaimWakes(id=odd, window=odd, epoch=epoch)).delivery
    nova.send(RequestPermission(id=odd, **DEPLOY))
    nova.send(CreateCard(id=odd, room="ops", title="Ship it"))
    assert [item.ref for item in ana.read(reads.inbox(kind="pending_permission")).items] == [odd]
    ana.send(DecidePermission(permission=odd, decision="approved"))

    assert nova.read(reads.permission(odd, wait=5)).approved
    assert [ana.read(reads.delivery(odd))] == ana.read(reads.deliveries(state="claimed")).items == [delivery]
    assert [ana.read(reads.wake(woken.id))] == ana.read(reads.wakes(agent="nova")).items == delivery.wakes
    assert [ana.read(reads.card(odd))] == ana.read(reads.cards(since=datetime(2020, 1, 1, tzinfo=UTC))).items
    assert not nova.read(reads.card_gate(odd)).open
    assert ana.read(reads.permissions(room="ops")).items[0].decided_by == ana.read(reads.me()).id
    assert ana.read(reads.messages("ops", limit=1)).items[0].text == "你好"
    assert ana.read(reads.rooms()).items[0].name == ana.read(reads.room("ops")).name == "Ops"
    assert ana.read(reads.agents()).items[0].name == ana.read(reads.agent("nova")).name == "Nova"


def test_only_the_fields_that_were_given_are_sent(local_server, connect):
    client = connect(local_server.url)

    client.send(SetMember(room="ops", account="cho", role="edit"))

    assert next(each for each in client.read(reads.room("ops")).members if each.account == "cho").can_approve


def test_a_refusal_is_raised_with_its_facts_and_in_a_batch_returned(local_server, connect):
    client = connect(local_server.url)
    stale = AssignWindow(agent="nova", window=None, revision=7)

    refusal = refusal_of(client.send, stale)
    made, refused, posted = client.send_all([SetRoom(room="dev"), stale, HELLO])

    assert (refusal.status, refusal.code, refusal.facts) == (409, "stale_revision", {"revision": 0})
    assert refused.problem() == refusal.problem()
    assert (posted.position > made.position, posted.wakes[0].agent) == (True, "nova")


def test_a_request_is_repeated_on_503_and_lost_connections_and_counts_once(local_server, flaky, connect):
    flaky.faults = [503, "lost", 502, "lost"]

    (woken,) = connect(flaky.url).send(HELLO).wakes

    assert flaky.faults == []
    assert [each["id"] for each in local_server.get("/v1/wakes")["items"]] == [woken.id]


def test_an_answer_that_is_not_a_ledgers_is_a_clear_refusal_and_is_not_repeated(flaky, connect):
    client = connect(flaky.url)
    flaky.faults = [200, 404, 200]

    refusals = [refusal_of(client.send, HELLO), refusal_of(client.read, reads.me())]
    refusals.append(refusal_of(next, client.stream(reads.badge_stream())))

    assert all("Check its URL" in refusal.detail for refusal in refusals)


def test_a_ledger_that_stays_away_is_unavailable_and_no_secret_is_quoted(connect):
    client = connect(f"http://me:hunter2@127.0.0.1:{free_port()}", patience=0.2)

    refusals = [refusal_of(client.send, HELLO), refusal_of(connect, "http://127.0.0.1", "hunter2\nmore")]

    assert [(each.code, "hunter2" in each.detail) for each in refusals] == [
        ("unavailable", False),
        ("unauthenticated", False),
    ]


def test_a_local_ledger_is_never_reached_through_a_proxy(local_server, connect, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)

    assert connect(local_server.url, patience=0).read(reads.me()).kind == "service"


def test_a_stream_outlives_a_restart_and_ends_with_its_token(local_server, connect):
    inboxes = connect(local_server.url, local_server.token_for("cho")).stream(reads.inbox_stream())
    assert next(inboxes).badge == 0
    say(local_server, "m1")
    assert next(inboxes).badge == 1

    local_server.kill()
    local_server.start()
    ask(local_server)
    assert next(inboxes).badge == 2
    badge = next(connect(local_server.url).stream(reads.badge_stream(initial=True)))
    assert (badge.account, badge.badge) == ("ana", 2)
    local_server.do("revoke_token", id="token-cho")

    assert refusal_of(next, inboxes).code == "unauthenticated"
