"""The real codex-acp and Codex, on a scripted model."""

import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest

from tests.support import npm
from tests.support.isolation import agent_environment, isolated
from tests.support.recording_proxy import RecordingProxy

FOLDER = npm.CACHE / "codex-acp-2.14.1"
CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = {name = "scripted", base_url = "http://localhost:%d/v1", env_key = "FAKE_KEY"}
"""


@pytest.fixture(scope="module", autouse=True)
def installed():
    npm.install(FOLDER, "@agentclientprotocol/codex-acp@2.14.1", "@openai/codex@0.177.4")
    npm.recent_node()


class Model(BaseHTTPRequestHandler):
    """It wants to run a command outside the sandbox at the start of each turn."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "ok"}]}
        if request["input"][-1]["type"] != "function_call_output":
            call = {"cmd": "echo x >> runs", "sandbox_permissions": "require_escalated", "justification": "Count"}
            item = {"type": "function_call", "call_id": uuid4().hex, "name": "exec_command"}
            item["arguments"] = json.dumps(call)
        events = [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, *_):
        pass


@isolated
def test_it_asks_the_inbox_in_a_new_and_in_a_resumed_session_and_gives_no_proxy_its_token(scene):
    model = scene.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Model))
    threading.Thread(target=model.serve_forever, daemon=True).start()
    scene.callback(model.shutdown)
    proxy = scene.enter_context(RecordingProxy())
    (scene.folder / ".codex").mkdir()
    (scene.folder / ".codex/config.toml").write_text(CONFIG % model.server_port)
    env = agent_environment(scene.folder, FAKE_KEY="fake", NO_PROXY="localhost", **proxy.variables)
    command = shlex.join([npm.recent_node(), str(FOLDER / "node_modules/.bin/codex-acp")])

    for decision in ("approved_for_session", "denied"):
        watcher = scene.watch("--acp", command, "--once", env=env)
        scene.mention()
        request = scene.asked()
        assert "echo x >> runs" in json.dumps(request["input"])
        scene.server.do("decide_permission", "ana", permission=request["id"], decision=decision)
        assert watcher.ended() == 0

    assert (scene.folder / "runs").read_text() == "x\n"
    assert len({each["host_session"] for each in scene.deliveries()}) == 1
    assert not any(scene.token.encode() in request for request in proxy.requests)
