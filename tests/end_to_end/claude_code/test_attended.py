"""A real Claude Code conversation that stays open, in a project that `attention init` has set up."""

import json
import re
import shlex

import psutil
import pytest

from tests.support.anthropic import fail, use
from tests.support.claude import result_of
from tests.support.isolation import isolated
from tests.support.process import ATTENTION, eventually

RINGS = 3


@pytest.fixture
def init(scene, project):
    def run(*arguments):
        ran = project.attention(
            "init", "--room=ops", "--agent=nova", *arguments, "--person=ana", **scene.server.variables
        )
        assert ran.returncode == 0, ran.stderr

    return run


def online(scene):
    return [each for each in scene.server.get("/v1/agents/nova")["windows"] if each["online"]]


def bells():
    commands = [each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"])]
    return [command for command in commands if "--bell" in command]


@isolated
def test_a_mention_wakes_the_idle_conversation_and_it_asks_is_approved_and_has_consumed(scene, project, init):
    init()
    window = project.open_window()
    assert eventually(lambda: online(scene))[0]["kind"] == "attended"
    assert project.model.requests == []
    project.model.will(use("Bash", command=f"{ATTENTION} send post_message room=ops text=好的"))

    wake = scene.mention("请回复")
    request = scene.asked()
    assert scene.wake_is(wake, "consumed")["turn"] is None
    scene.server.do("decide_permission", "ana", permission=request["id"], decision="approved")

    delivery = scene.turn_ended(wake)
    assert (delivery["state"], delivery["turn"], delivery["route"]) == ("consumed", "done", "bell")
    assert delivery["host_session"] == window.wait_for("result")["session_id"]
    assert "请回复" in project.model.heard()
    reply = scene.server.get("/v1/rooms/ops/messages")["items"][0]
    assert (reply["author"], reply["text"]) == ("nova", "好的")


@isolated
def test_the_bell_is_set_again_after_each_turn_even_a_failed_one_and_ends_with_its_window(scene, project, init):
    init()
    window = project.open_window()
    project.model.will(*[fail("overloaded")] * 9)
    assert scene.turn_ended(scene.mention())["reason"] == "turn_failed"
    project.model.script.clear()
    assert [scene.turn_ended(scene.mention())["turn"] for _ in range(RINGS)] == ["done"] * RINGS
    assert len(scene.deliveries()) == RINGS + 1

    eventually(lambda: online(scene)[0]["epoch"] > scene.deliveries()[-1]["epoch"])
    window.process.kill()
    eventually(lambda: not online(scene) and not bells())


@isolated
def test_a_one_off_run_has_no_bell_to_wait_for(scene, project, init):
    init()
    assert result_of(project.ask_once())["result"] == "ok"
    assert scene.server.get("/v1/agents/nova")["windows"] == []


@isolated
def test_the_bell_as_a_background_task_is_consumed_when_its_output_is_read(scene, project, init):
    def read_output(request):
        return use("Read", file_path=re.findall(r"<output-file>(.*?)</output-file>", json.dumps(request))[-1])

    init("--no-bell")
    bell = shlex.join([ATTENTION, "watch", "--bell", "--once", "--window", "w"])
    project.model.will(use("Bash", command=bell, run_in_background=True))
    window = project.open_window()
    window.type("start the bell")
    window.allow_at_the_window()
    window.wait_for("result")

    project.model.will(read_output)
    assert scene.turn_ended(scene.mention("from the background"))["state"] == "consumed"
    assert "from the background" in project.model.heard()
