"""`attention watch --claude`, with the real Claude Code behind the real SDK."""

import json
import threading

import psutil
import pytest

from tests.support.anthropic import fail, say, use
from tests.support.claude import QUESTION, hook, write_plan
from tests.support.driver import SERVICE_TOKEN
from tests.support.isolation import isolated, need_sandbox
from tests.support.process import eventually


def sentinel(scene, project, *arguments, **variables):
    need_sandbox()
    return scene.watch("--claude", "--grace=0", *arguments, env=project.env, **variables).ready()


def decide(scene, decision, **fields):
    request = scene.asked()
    scene.server.do("decide_permission", "ana", permission=request["id"], decision=decision, **fields)
    return request


def held(release, reply):
    return lambda _: release.wait(60) and reply


def claude_of(watcher):
    (process,) = psutil.Process(watcher.process.pid).children()
    return process


@isolated
def test_a_mention_wakes_it_and_it_asks_is_approved_and_has_consumed(scene, project):
    watcher = sentinel(scene, project)
    assert project.model.requests == []
    (scene.folder / "secret").write_text("the file's content")
    project.model.will(use("Bash", command="touch approved"), use("Bash", command="touch denied"))

    wake = scene.mention("/clear 请部署 @secret")
    request = scene.asked()
    assert (request["window"], request["input"]) == ("w", {"command": "touch approved"})
    assert scene.wake_is(wake, "consumed")["turn"] is None
    decide(scene, "approved")
    decide(scene, "denied", message="not that one")

    delivery = scene.turn_ended(wake)
    assert (delivery["state"], delivery["turn"], delivery["route"]) == ("consumed", "done", "claude")
    assert [(scene.folder / name).exists() for name in ("approved", "denied")] == [True, False]
    assert "请部署" in project.model.heard()
    assert "not that one" in project.model.heard()
    assert "the file's content" not in project.model.heard()
    claude = claude_of(watcher)
    assert (watcher.stop(), watcher.out, claude.is_running()) == (0, "", False)


@isolated
def test_each_room_has_a_conversation_that_resumes_and_holds_up_no_other(scene, project):
    scene.add_room("lab")
    watcher = sentinel(scene, project)
    project.model.will(use("AskUserQuestion", questions=[QUESTION]))
    waiting = scene.mention("first in ops")
    scene.asked()

    in_lab = scene.turn_ended(scene.mention("first in lab", room="lab"))
    assert decide(scene, "approved", answers={"Which colour?": "蓝色"})["kind"] == "question"
    in_ops = scene.turn_ended(waiting)
    watcher.stop()

    sentinel(scene, project)
    assert scene.turn_ended(scene.mention("again"))["host_session"] == in_ops["host_session"] != in_lab["host_session"]
    heard = project.model.heard()
    assert ("first in ops" in heard, r"=\"蓝色\"" in heard, "first in lab" in heard) == (True, True, False)


@isolated
def test_a_turn_that_fails_or_dies_is_blocked_and_one_that_a_person_stops_is_not(scene, project):
    watcher = sentinel(scene, project)
    project.model.will(*[fail("no credit left")] * 9)
    assert scene.turn_ended(scene.mention())["reason"] == "turn_failed"
    watcher.logged("no credit left")

    project.model.script.clear()
    project.model.will(use("Bash", command="touch a"), use("Bash", command="touch b"))
    wake = scene.mention()
    request = scene.asked()
    claude_of(watcher).kill()
    assert eventually(lambda: scene.turn_ended(wake)["reason"]) == "turn_failed"
    eventually(lambda: scene.server.get(f"/v1/permissions/{request['id']}")["state"] == "withdrawn")

    wake = scene.mention()
    decide(scene, "abort")
    assert scene.turn_ended(wake)["turn"] == "stopped"


@isolated
def test_it_follows_the_owners_permission_mode_in_mid_turn(scene, project):
    def write(name):
        return use("Write", file_path=str(scene.folder / name), content="x")

    watcher, changed = sentinel(scene, project), threading.Event()
    project.model.will(write("asked"), held(changed, write("unasked")), say("done"), write("asked again"))
    wake = scene.mention()
    decide(scene, "approved")
    scene.server.do("set_agent_policy", "ana", agent="nova", permission_mode="acceptEdits")
    watcher.logged("The permission mode is now acceptEdits")
    changed.set()
    scene.turn_ended(wake)
    assert (scene.folder / "unasked").exists()

    scene.server.do("set_agent_policy", "ana", agent="nova", permission_mode="default")
    scene.mention()
    assert scene.asked()["input"]["file_path"].endswith("asked again")


@isolated
def test_an_approval_for_the_session_lasts_into_later_turns(scene, project):
    sentinel(scene, project)
    (scene.folder / "count.sh").write_text("echo x >> runs")
    project.model.will(use("Bash", command="sh count.sh"), say("done"), use("Bash", command="sh count.sh"))
    wake = scene.mention()
    decide(scene, "approved_for_session")
    scene.turn_ended(wake)
    scene.turn_ended(scene.mention())
    assert (scene.folder / "runs").read_text() == "x\nx\n"


@isolated
def test_the_agent_gets_its_own_token_and_no_other(scene, project):
    secrets = {"ATTENTION_SERVICE_TOKEN": SERVICE_TOKEN, "CODEBUDDY_GATEWAY_PASSWORD": "gateway-password"}
    watcher = sentinel(scene, project, **secrets)
    scene.turn_ended(scene.mention())
    claude = claude_of(watcher)
    assert claude.environ()["ATTENTION_TOKEN"] == scene.token
    assert not set(secrets.values()) & set(claude.environ().values())
    assert scene.token not in json.dumps(claude.cmdline())


@isolated
@pytest.mark.parametrize("outlives", [True, False])
def test_after_a_crash_the_transcript_tells_how_the_turn_ended_and_nothing_is_sent_again(scene, project, outlives):
    watcher, release = sentinel(scene, project), threading.Event()
    project.model.will(use("Glob", pattern="*"), held(release, say("done")))
    wake = scene.mention()
    eventually(lambda: len(project.model.requests) == 2)
    scene.wake_is(wake, "consumed")
    claude = claude_of(watcher)
    watcher.process.kill()
    if not outlives:
        claude.kill()
    release.set()
    eventually(lambda: not claude.is_running())

    sentinel(scene, project, "--consume-within=2")
    assert scene.turn_ended(wake)["turn"] == ("done" if outlives else "failed")
    assert (len(scene.deliveries()), len(project.model.requests)) == (1, 2)


@isolated
def test_a_claude_code_that_cannot_start_is_a_refusal_and_the_wake_stays_queued(scene, project):
    sentinel(scene, project, "--once")
    wake = scene.mention()
    session = scene.turn_ended(wake)["host_session"]
    eventually(lambda: not scene.window()["online"])
    next(project.home.glob(f".claude/projects/*/{session}.jsonl")).write_text("")

    watcher = sentinel(scene, project, "--once")
    wake = scene.mention()
    assert watcher.ended() == 1
    assert "Cannot start Claude Code" in watcher.err
    assert scene.server.get(f"/v1/wakes/{wake}")["state"] == "queued"


@isolated
def test_a_plan_is_approved_from_the_inbox_on_the_card_that_the_conversation_holds(scene, project):
    sentinel(scene, project)
    session = scene.turn_ended(scene.mention())["host_session"]
    scene.server.do("create_card", "nova", id="c1", room="ops", title="Shed", assignee="nova")
    scene.server.do("start_card", "nova", card="c1", holder=session)
    scene.server.do("set_agent_policy", "ana", agent="nova", permission_mode="plan")
    project.model.will(use("Glob", pattern="*"), write_plan, use("ExitPlanMode"))

    wake = scene.mention()
    plan = decide(scene, "approved")
    assert (plan["kind"], plan["card"], plan["input"]["plan"]) == ("plan", "c1", "Paint the shed.")
    scene.turn_ended(wake)
    assert "approved your plan" in project.model.heard()


@isolated
def test_with_the_projects_settings_loaded_its_hooks_do_not_ask_a_second_time(scene, project):
    project.install(PermissionRequest=hook("--room=ops"))
    (project.folder / ".claude").rename(scene.folder / ".claude")
    (scene.folder / "CLAUDE.md").write_text("Sheds are painted green.")
    sentinel(scene, project, "--claude-settings=project", "--claude-settings=local", "--model=claude-haiku-4-5")
    project.model.will(use("Bash", command="touch a"))

    wake = scene.mention()
    decide(scene, "approved")
    scene.turn_ended(wake)
    assert [each["window"] for each in scene.server.get("/v1/permissions")["items"]] == ["w"]
    assert "Sheds are painted green." in project.model.heard()
    assert project.model.requests[-1]["model"] == "claude-haiku-4-5"
