"""The real codex-acp and Codex, on a scripted model."""

import json
import shlex

import pytest

from tests.support import codex, npm
from tests.support.isolation import isolated
from tests.support.recording_proxy import RecordingProxy


@pytest.fixture(scope="module", autouse=True)
def installed():
    codex.install()


@isolated
def test_it_asks_the_inbox_in_a_new_and_in_a_resumed_session_and_gives_no_proxy_its_token(scene):
    host, proxy = scene.enter_context(codex.Codex(scene.folder, "scripted")), scene.enter_context(RecordingProxy())
    env = host.env | proxy.variables
    command = shlex.join([npm.recent_node(), str(codex.FOLDER / "node_modules/.bin/codex-acp")])

    for decision in ("approved_for_session", "denied"):
        watcher = scene.watch("--acp", command, "--once", env=env)
        host.will(codex.escalate("echo x >> runs"))
        scene.mention()
        request = scene.asked()
        assert (request["tool"], "echo x >> runs" in json.dumps(request["input"])) == ("Bash", True)
        scene.server.do("decide_permission", "ana", permission=request["id"], decision=decision)
        assert watcher.ended() == 0

    assert (scene.folder / "runs").read_text() == "x\n"
    assert len({each["host_session"] for each in scene.deliveries()}) == 1
    assert not any(scene.token.encode() in request for request in proxy.requests)
