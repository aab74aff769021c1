"""The real gateway and its real workers. Each test is a whole story, since starting one is costly."""

import json
import os
import shlex
import signal

import pytest

from ledger.hosts.gatekeeper.marker import marker
from tests.support import codebuddy
from tests.support.gatekeeper import is_running
from tests.support.isolation import isolated
from tests.support.process import eventually
from tests.support.recording_proxy import RecordingProxy


@pytest.fixture(scope="module", autouse=True)
def installed():
    codebuddy.install()


@pytest.fixture
def program(tmp_path):
    with codebuddy.CodeBuddy(tmp_path) as installed:
        yield installed


@pytest.fixture
def gateway(program):
    return program.serve()


def watch(scene, gateway, *options):
    return scene.watch("--codebuddy", gateway.url, *options, **gateway.for_gatekeeper)


def decide(scene, decision, **fields):
    scene.server.do("decide_permission", "ana", permission=scene.asked()["id"], decision=decision, **fields)


@isolated
def test_a_rooms_own_conversation_runs_only_what_a_person_approved(gateway, scene):
    settings = scene.folder / ".codebuddy" / "settings.local.json"
    settings.parent.mkdir()
    settings.write_text('{"language": "中文"}')
    (scene.folder / "private.txt").write_text("PRIVATE-WORDS")
    (outside := scene.folder.parent / "outside.txt").write_text("PRIVATE-WORDS")
    gateway.model.calls.append(("Read", {"file_path": str(outside)}))
    watcher = watch(scene, gateway)

    approved = scene.mention("RUN(env > approved) @private.txt")
    request = scene.asked()
    assert (request["tool"], request["input"]["command"], request["room"]) == ("Bash", "env > approved", "ops")
    assert not (scene.folder / "approved").exists()
    decide(scene, "approved", message="but skip step 2")
    first = scene.turn_ended(approved)
    assert "but skip step 2" in json.dumps(gateway.model.requests[-1])
    assert (first["state"], first["turn"], first["route"]) == ("consumed", "done", "codebuddy job")
    variables = (scene.folder / "approved").read_text()
    assert ("CODEBUDDY_JOB_DIR" in variables, codebuddy.PASSWORD in variables) == (True, False)
    assert "PRIVATE-WORDS" not in json.dumps(gateway.model.requests)

    gateway.model.calls += [("Read", {"file_path": str(scene.folder / ".env")}), ("Bash", {"command": "exit 3"})]
    denied = scene.mention("RUN(touch denied)")
    decide(scene, "denied")
    decide(scene, "approved", message="even if it fails")
    decide(scene, "denied")
    assert scene.turn_ended(denied)["host_session"] == first["host_session"]
    assert "even if it fails" in json.dumps(gateway.model.requests[-1])

    # The hook gives no decision at all once the file that tells it of this job is gone.
    undecided = scene.mention("WAIT RUN(touch undecided)")
    scene.wake_is(undecided, "consumed")
    (gate,) = scene.folder.glob("**/windows/*/codebuddy/*.json")
    gate.rename(gate.with_suffix(".away"))
    gateway.model.go.set()
    scene.turn_ended(undecided)
    gate.with_suffix(".away").rename(gate)
    assert "requires approval" in json.dumps(gateway.model.requests[-1])

    (worker,) = gateway.workers()
    assert (watcher.stop(), watcher.out, watcher.err) == (0, "", "")
    eventually(lambda: not is_running(worker) and not gateway.workers())
    assert json.loads(settings.read_text()) == {"language": "中文"}
    assert {name: scene.usage()[name] for name in ("calls", "input", "cache_read", "output")} == {
        "calls": 9, "input": 9 * 20, "cache_read": 9 * 100, "output": 9 * 7
    }  # fmt: skip

    watcher = watch(scene, gateway)
    restarted = scene.mention("RUN(touch restarted)")
    decide(scene, "denied")
    assert scene.turn_ended(restarted)["host_session"] == first["host_session"]
    assert not any((scene.folder / name).exists() for name in ("denied", "undecided", "restarted"))
    assert scene.turn_ended(scene.mention("FAIL"))["reason"] == "turn_failed"
    assert [gateway.times_said(first["host_session"], marker(each["id"])) for each in scene.deliveries()] == [1] * 5
    assert codebuddy.PASSWORD not in watcher.log.read_text()


@isolated
def test_a_reply_that_is_accepted_and_never_consumed_is_blocked_after_one_send(program, scene):
    proxy = scene.enter_context(RecordingProxy())
    models = program.config / "models.json"
    models.write_text(models.read_text().replace("127.0.0.1", "localhost"))
    program.env |= proxy.variables | {"NO_PROXY": "localhost"}
    gateway = program.serve()
    bearer = {"Authorization": f"Bearer {scene.token}"}
    ledger = {"type": "http", "url": f"{scene.server.url}/mcp", "headers": bearer, "defer_loading": False}
    (gateway.config / ".mcp.json").write_text(json.dumps({"mcpServers": {"attention": ledger}}))
    (gateway.config / "settings.json").write_text('{"permissions": {"allow": ["mcp__attention"]}}')
    gateway.model.calls.append(("mcp__attention__post_message", {"room": "ops", "text": "I am here"}))
    watcher = watch(scene, gateway, "--consume-within=3")
    conversation = scene.turn_ended(scene.mention())["host_session"]
    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "I am here"
    assert not any(scene.server.url.removeprefix("http://").encode() in request for request in proxy.requests)
    (worker,) = gateway.workers()
    os.kill(worker, signal.SIGSTOP)

    wake = scene.mention("are you there?")

    delivery = scene.wake_is(wake, "blocked")
    assert (delivery["report"], delivery["reason"]) == ("accepted", "not_consumed")
    assert [item["ref"] for item in scene.server.items("ana", "blocked_delivery")] == [delivery["id"]]

    watcher.kill()
    watcher = watch(scene, gateway, "--consume-within=3").logged("checked and not sent again")
    assert gateway.get(f"/jobs/{gateway.jobs()[0]['id']}")["job"]["inbox"]["queued"] == 1
    assert gateway.times_said(conversation, marker(delivery["id"])) == 0

    os.kill(worker, signal.SIGCONT)
    assert scene.turn_ended(wake)["state"] == "consumed"
    assert gateway.times_said(conversation, marker(delivery["id"])) == 1
    assert scene.server.items("ana", "blocked_delivery") == []
    assert watcher.stop() == 0
    eventually(lambda: not is_running(worker))


@isolated
def test_a_conversation_that_needs_resuming_is_refused_until_the_owner_opts_in(gateway, scene):
    conversation = gateway.converse("an old talk")
    listing = ["conversations", "--codebuddy", gateway.url, "--json"]
    listed = json.loads(scene.server.attention(*listing, **gateway.for_gatekeeper).stdout)
    assert [(each["id"], each["route"]) for each in listed] == [(conversation, "resume")]

    mistyped = watch(scene, gateway, "--conversation", conversation[:-1], "--allow-resume")
    assert mistyped.ended() == 1
    assert "has no conversation" in mistyped.err

    wake = scene.mention("RUN(touch denied)")
    cautious = watch(scene, gateway, "--conversation", conversation, "--once")
    assert cautious.ended() == 1
    assert "would bypass approvals" in cautious.err
    assert [each["state"] for each in scene.deliveries()] == ["refused"]
    assert gateway.jobs() == []

    watcher = watch(scene, gateway, "--conversation", f"ops={conversation}", "--allow-resume")
    decide(scene, "denied")
    delivery = scene.turn_ended(wake)
    assert (delivery["turn"], delivery["route"]) == ("done", "codebuddy resumed job")
    assert not (scene.folder / "denied").exists()
    assert "an old talk" in gateway.model.heard()[0]
    (worker,) = gateway.workers()

    (gate,) = scene.folder.glob("**/windows/*/codebuddy/*.json")
    whole = gate.read_text()
    for damage in (lambda: gate.write_text(whole.replace("--gate", "--help")), gate.unlink):
        gateway.model.go.clear()
        ungated = scene.mention("WAIT RUN(touch ungated)")
        scene.wake_is(ungated, "consumed")
        damage()
        gateway.model.go.set()
        scene.turn_ended(ungated)
        gate.write_text(whole)
        assert "The permission hook failed" in json.dumps(gateway.model.requests[-1]["messages"][-1])
    assert not (scene.folder / "ungated").exists()

    watcher.kill()
    watcher = watch(scene, gateway, "--conversation", conversation, "--allow-resume")
    assert scene.turn_ended(scene.mention())["host_session"] == conversation
    assert gateway.workers() == [worker]
    assert gateway.get("/sessions/live")["sessionId"] is None
    assert watcher.stop() == 0
    eventually(lambda: not is_running(worker) and not gateway.workers())
    assert not (scene.folder / ".codebuddy" / "settings.local.json").exists()


@isolated
def test_as_an_acp_agent_it_wants_a_login_which_is_a_refusal_with_that_reason(program, scene):
    wake = scene.mention()

    watcher = scene.watch("--acp", shlex.join([str(codebuddy.PROGRAM), "--acp"]), "--once", **program.env)

    assert (watcher.ended(), watcher.out) == (1, "")
    assert "Authentication required" in watcher.err
    assert scene.server.get(f"/v1/wakes/{wake}")["state"] == "queued"
