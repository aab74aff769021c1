"""SIGKILL at each step of the loop. A relay between the gatekeeper and the ledger holds it at the chosen request."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.support.gatekeeper import Scene, is_running
from tests.support.process import eventually


class Relay(ThreadingHTTPServer):
    """The first request for `step` is never answered. It reaches the ledger only if `side` is "answer"."""

    def __init__(self, ledger, step, side):
        super().__init__(("127.0.0.1", 0), Relaying)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx2.Client(base_url=ledger, timeout=90, trust_env=False)
        self.step, self.side, self.caught, self.let_go = step, side, threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.let_go.set()
        self.shutdown()
        self.server_close()


class Relaying(BaseHTTPRequestHandler):
    def do_POST(self):
        relay, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        catch = relay.step in self.path and not relay.caught.is_set()
        with suppress(OSError, httpx2.TransportError):
            if not catch or relay.side == "answer":
                answer = relay.http.request(self.command, self.path, content=body, headers=dict(self.headers))
            if catch:
                relay.caught.set()
                relay.let_go.wait()
                return
            self.send_response(answer.status_code)
            self.send_header("Content-Type", answer.headers["content-type"])
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def scene(local_server, tmp_path):
    with Scene(local_server, tmp_path) as scene:
        yield scene


def held_at(scene, step, side, *options):
    relay = scene.enter_context(Relay(scene.server.url, step, side))
    watcher = scene.watch_agent(*options, ATTENTION_URL=relay.url)
    assert relay.caught.wait(60)
    return relay, watcher


def times_rung(scene, text):
    return sum(text in turn["prompt"] for turn in scene.turns())


@pytest.mark.parametrize("side", ["request", "answer"])
@pytest.mark.parametrize("step", ["open_window", "/deliveries", "/due", "claim_wakes", "finish_turn"])
def test_the_wake_is_consumed_after_exactly_one_ring(scene, step, side):
    scene.server.do("set_agent_policy", agent="nova", backoff=0)
    wake = scene.mention("the one wake")
    relay, watcher = held_at(scene, step, side)

    watcher.kill()
    scene.watch_agent(ATTENTION_URL=relay.url)

    assert scene.turn_ended(wake)["state"] == "consumed"
    assert scene.turn_ended(scene.mention("the next"))["state"] == "consumed"
    assert times_rung(scene, "the one wake") == 1


@pytest.mark.parametrize("side", ["request", "answer"])
@pytest.mark.parametrize("step", ["report_delivery", "check_consumption", "renew_window"])
def test_a_turn_whose_end_nobody_saw_goes_to_a_person_and_is_not_rung_again(scene, step, side):
    scene.hold()
    wake = scene.mention("the one wake")
    relay, watcher = held_at(scene, step, side, "--consume-within=3", "--lease=6")
    scene.turns(1)

    watcher.kill()
    scene.release()
    scene.watch_agent(ATTENTION_URL=relay.url)

    delivery = eventually(lambda: (each := scene.wake_is(wake, "blocked"))["report"] and each)
    assert (delivery["report"], delivery["reason"]) == (
        "accepted",
        "not_consumed" if step == "report_delivery" else "interrupted",
    )
    assert [item["ref"] for item in scene.server.items("ana", "blocked_delivery")] == [delivery["id"]]
    assert scene.turn_ended(scene.mention("the next"))["state"] == "consumed"
    assert times_rung(scene, "the one wake") == 1


def test_killed_as_the_agent_starts_the_wake_is_shown_and_only_a_person_resends_it(scene):
    wake = scene.mention("the one wake")
    # The agent's first act is to kill the gatekeeper that started it.
    first = scene.watch("--exec", f"sh -c 'kill -9 $PPID; exec \"$@\"' sh {scene.agent}", "--consume-within=2")
    assert first.ended() == -9
    eventually(lambda: not is_running(scene.turns(1)[0]["pid"]))

    scene.watch_agent()

    delivery = scene.wake_is(wake, "blocked")
    scene.turn_ended(scene.mention("the next"))
    assert times_rung(scene, "the one wake") == 1
    scene.server.do("resolve_delivery", "ana", delivery=delivery["id"], action="resend")
    scene.wake_is(wake, "consumed")
    assert times_rung(scene, "the one wake") == 2


def test_without_its_journal_a_claimed_delivery_is_uncertain_and_never_sent(scene, tmp_path):
    wake = scene.mention("the one wake")
    _, watcher = held_at(scene, "claim_wakes", "answer")
    watcher.kill()

    scene.watch_agent(ATTENTION_HOME=str(tmp_path / "another-machine"))

    assert scene.wake_is(wake, "blocked")["reason"] == "uncertain"
    assert scene.turns() == []


def test_stopped_while_a_claim_is_unanswered_it_gives_the_wake_back(scene):
    wake = scene.mention()
    _, watcher = held_at(scene, "claim_wakes", "answer")

    assert watcher.stop() == 0

    assert scene.server.get(f"/v1/wakes/{wake}")["state"] == "queued"
    assert scene.turns() == []


def test_a_frozen_gatekeeper_that_was_replaced_never_rings_its_claim(scene):
    scene.server.do("set_agent_policy", agent="nova", backoff=0)
    wake = scene.mention("the one wake")
    relay, old = held_at(scene, "claim_wakes", "answer")
    scene.watch_agent(ATTENTION_URL=relay.url)
    scene.wake_is(wake, "consumed")

    relay.let_go.set()

    assert old.ended() == 3
    assert times_rung(scene, "the one wake") == 1
