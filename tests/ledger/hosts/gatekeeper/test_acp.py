import json
import shlex
import sys

import pytest

import tests.support.toy_acp_agent
from tests.support.gatekeeper import is_running
from tests.support.process import eventually


def watch(scene, *options, agent=()):
    command = shlex.join([sys.executable, tests.support.toy_acp_agent.__file__, str(scene.folder / "notes"), *agent])
    return scene.watch("--acp", command, *options)


def noted(scene, what):
    lines = (scene.folder / "notes").read_text().split("\n")[:-1] if (scene.folder / "notes").exists() else []
    return [note for note in map(json.loads, lines) if what in note]


def decide(scene, decision, **fields):
    scene.server.do("decide_permission", "ana", permission=scene.asked()["id"], decision=decision, **fields)


def test_each_room_keeps_its_session_across_turns_and_restarts(scene):
    scene.add_room("dev")
    watcher = watch(scene)
    first, second, other = (scene.turn_ended(scene.mention(room=room)) for room in ("ops", "ops", "dev"))
    assert (watcher.stop(), watcher.out) == (0, "")
    eventually(lambda: not any(is_running(note["pid"]) for note in noted(scene, "new")))

    watch(scene)
    later = scene.turn_ended(scene.mention())

    assert {(each["state"], each["turn"]) for each in (first, second, other, later)} == {("consumed", "done")}
    assert first["host_session"] == second["host_session"] == later["host_session"] != other["host_session"]
    assert [note["loaded"] for note in noted(scene, "loaded")] == [first["host_session"]]
    assert noted(scene, "new")[0]["mcp"] == [[f"{scene.server.url}/mcp", f"Bearer {scene.token}"]]
    assert scene.usage()["calls"] == 0


def test_a_session_that_the_agent_has_lost_is_replaced(scene):
    for _ in range(2):
        wake = scene.mention()
        assert watch(scene, "--once", agent=["--forgetful"]).ended() == 0
        assert scene.turn_ended(wake)["turn"] == "done"

    assert len(noted(scene, "new")) == 2


def test_a_replayed_history_is_no_proof_of_consumption(scene):
    scene.mention()
    assert watch(scene, "--once").ended() == 0
    watch(scene, "--grace=0", "--consume-within=2")

    wake = scene.mention("SILENT")

    eventually(lambda: [check for check in scene.events("delivery.checked") if check["busy"]])
    assert scene.wake_is(wake, "delivering", "blocked")["report"] == "accepted"


def test_permissions_go_through_the_inbox_and_never_become_lasting_grants(scene):
    watch(scene)
    wake = scene.mention("ASK ASK ASK ASK ASK")
    request = scene.asked()
    assert (request["tool"], request["input"]) == ("Bash", {"command": "make deploy", "title": "Deploy"})
    assert (request["room"], request["window"], request["takes_note"]) == ("ops", "w", "never")
    assert request["session_scope"] == {"kind": "call", "target": None}

    decide(scene, "approved")
    decide(scene, "denied")
    decide(scene, "approved", updated_input={"command": "make test"})
    decide(scene, "approved_for_session")

    assert scene.turn_ended(wake)["turn"] == "done"
    answers = [note["answer"] for note in noted(scene, "answer")]
    assert answers == ["o-allow_once", "o-reject_once", "o-reject_once", "o-allow_once", "o-allow_once"]


def test_an_approval_is_not_passed_on_as_an_always(scene):
    watch(scene)
    wake = scene.mention("ASK ONLY_ALWAYS")

    decide(scene, "approved")

    scene.turn_ended(wake)
    assert [note["answer"] for note in noted(scene, "answer")] == ["cancelled"]


def test_a_line_without_end_fails_the_turn(scene):
    watcher = watch(scene)
    assert scene.turn_ended(scene.mention("ENDLESS"))["reason"] == "turn_failed"
    watcher.logged("too long to be a message")


def test_abort_cancels_the_turn_without_blocking_it(scene):
    watcher = watch(scene)
    wake = scene.mention("ASK")

    decide(scene, "abort")

    assert scene.turn_ended(wake)["state"] == "consumed"
    assert [note["answer"] for note in noted(scene, "answer")] == ["cancelled"]
    watcher.logged("Stopped by ana")


def test_a_room_that_waits_for_a_person_holds_up_no_other(scene):
    scene.add_room("dev")
    watcher = watch(scene, "--grace=0")
    waiting = scene.mention("ASK")
    request = scene.asked()

    assert scene.turn_ended(scene.mention(room="dev"))["turn"] == "done"

    assert watcher.stop() == 0
    assert scene.turn_ended(waiting)["reason"] == "turn_failed"
    assert scene.server.get(f"/v1/permissions/{request['id']}")["state"] == "withdrawn"
    assert "o-allow_once" not in [note["answer"] for note in noted(scene, "answer")]


def test_a_turn_that_errs_crashes_or_runs_out_has_failed_and_the_next_one_works(scene):
    watch(scene)

    for word in ("ERROR", "CRASH", "RUN_OUT"):
        assert scene.turn_ended(scene.mention(word))["reason"] == "turn_failed"

    assert scene.turn_ended(scene.mention())["turn"] == "done"
    assert len(noted(scene, "prompt")) == 4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-agent", "Cannot start no-such-agent"),
        ("true", "the agent ended"),
        (f"{sys.executable} {tests.support.toy_acp_agent.__file__} notes --logged-out", "Authentication required"),
    ],
    ids=["missing", "not ACP", "logged out"],
)
def test_an_agent_that_never_gets_the_prompt_has_refused_it(scene, command, cause):
    wake = scene.mention()
    watcher = scene.watch("--acp", command, "--once")

    assert watcher.ended() == 1

    assert cause in watcher.err
    assert scene.server.get(f"/v1/wakes/{wake}")["state"] == "queued"


def test_a_turn_that_died_with_the_gatekeeper_is_shown_and_not_sent_again(scene):
    watcher = watch(scene)
    wake = scene.mention("HANG")
    scene.wake_is(wake, "consumed")
    watcher.kill()

    watch(scene)

    assert scene.turn_ended(wake)["reason"] == "turn_failed"
    assert len(noted(scene, "prompt")) == 1
    eventually(lambda: not is_running(noted(scene, "prompt")[0]["pid"]))


def test_reported_tokens_are_recorded_when_the_owner_asks(scene):
    scene.mention()

    assert watch(scene, "--acp-usage", "--once").ended() == 0

    assert {name: scene.usage()[name] for name in ("calls", "input", "cache_read", "output")} == {
        "calls": 1, "input": 20, "cache_read": 100, "output": 7
    }  # fmt: skip
