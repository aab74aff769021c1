"""Real Codex in its terminal interface, in a project that `attention init --codex` has set up."""

import pytest

from tests.support import codex
from tests.support.forked import run_attention
from tests.support.gatekeeper import Scene
from tests.support.isolation import isolated
from tests.support.process import eventually


@pytest.fixture(scope="module", autouse=True)
def installed():
    codex.install()


@isolated
def test_from_init_through_an_approval_a_denial_a_finished_turn_a_wake_and_an_abort(local_server, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    with Scene(local_server, tmp_path) as scene, codex.Codex(tmp_path, "scripted") as host:
        server, whose = scene.server, ["--room=ops", "--agent=nova", "--person=ana"]
        ran = run_attention(["init", "--codex", *whose], host.env | server.variables, cwd=folder)
        assert ran.returncode == 0, ran.stderr
        terminal = host.open_terminal(folder)
        scene.callback(terminal.close)

        def decide(command, decision, **fields):
            request = scene.asked()
            assert request["input"]["command"] == command
            server.do("decide_permission", "ana", permission=request["id"], decision=decision, **fields)
            return request

        host.will(codex.escalate("touch allowed"), codex.escalate("touch refused"), codex.say("Shall I go on?"))
        terminal.type("make two files")
        request = decide("touch allowed", "approved", message="only this once")
        decide("touch refused", "denied", message="not that one")
        item = scene.shows("finished_turn", to=("ana",))
        assert ((folder / "allowed").exists(), (folder / "refused").exists()) == (True, False)
        assert ("only this once" in host.heard(), "Denied by ana: not that one" in host.heard()) == (True, True)
        assert (item["preview"], item["ref"]) == ("Shall I go on?", request["turn"])
        eventually(lambda: scene.usage()["calls"] >= 3)

        host.will(codex.escalate("touch aborted"), codex.use("exec_command", cmd="touch afterwards"))
        wake = scene.mention("请继续")
        decide("touch aborted", "abort")
        delivery = scene.turn_ended(wake)
        assert (delivery["state"], delivery["route"], delivery["turn"]) == ("consumed", "codex_queue", "stopped")
        assert "请继续" in host.heard()
        assert sorted(each.name for each in folder.iterdir()) == [".codex", "allowed"]

        assert scene.turn_ended(scene.mention("and again"))["turn"] == "done"
