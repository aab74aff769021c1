"""The real Codex, and a scripted model on loopback that speaks the Responses API."""

import json
import subprocess
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.support import npm
from tests.support.isolation import agent_environment
from tests.support.tmux import Terminal

FOLDER = npm.CACHE / "codex-acp-2.14.1"
MODEL = "gpt-5.6-terra"
USAGE = {
    "input_tokens": 5000,
    "input_tokens_details": {"cached_tokens": 1000},
    "output_tokens": 200,
    "total_tokens": 5200,
}
_CONFIG = """
model = "%s"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = {name = "scripted", base_url = "http://localhost:%d/v1", env_key = "FAKE_KEY"}
"""


def install():
    npm.install(FOLDER, "@agentclientprotocol/codex-acp@2.14.1", "@openai/codex@0.177.4")
    npm.recent_node()


def say(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def use(tool, namespace=None, **arguments):
    call = {"type": "function_call", "call_id": uuid4().hex, "name": tool, "arguments": json.dumps(arguments)}
    return call | ({"namespace": namespace} if namespace else {})


def escalate(command):
    """A command outside the sandbox, which needs an approval."""
    return use("exec_command", cmd=command, sandbox_permissions="require_escalated", justification="It must")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, id = self.server, f"resp_{uuid4().hex}"
        model.requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        is_for_a_title = "format" in (request.get("text") or {})
        item = model.script.popleft() if model.script and not is_for_a_title else say("ok")
        events = [
            {"type": "response.created", "response": {"id": id}},
            {"type": "response.output_item.done", "item": item(request) if callable(item) else item},
            {"type": "response.completed", "response": {"id": id, "usage": USAGE}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, *_):
        pass


class Codex(ThreadingHTTPServer):
    """Its model gives the replies of `will` in order, then says "ok"."""

    def __init__(self, home, model=MODEL):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.home, self.script, self.requests = home, deque(), []
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(_CONFIG % (model, self.server_port))
        self.env = agent_environment(home, FAKE_KEY="fake", NO_PROXY="localhost")
        self.program = str(next(FOLDER.glob("node_modules/@openai/codex-*/vendor/*/bin/codex")))

    def will(self, *replies):
        self.script.extend(replies)

    def run(self, *arguments, cwd=None):
        """`codex exec`. Gives its events."""
        command = [self.program, "exec", "--json", "--skip-git-repo-check", *arguments]
        ran = subprocess.run(
            command,
            env=self.env,
            cwd=cwd or self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert ran.returncode == 0, ran.stderr
        return [json.loads(line) for line in ran.stdout.splitlines()]

    def open_terminal(self, cwd):
        """Its first start in a folder with new hooks."""
        terminal = Terminal(["env", self.program], self.home, cwd, self.env)
        for question, keys in {"Trust this folder": ["Enter"], "Hooks need review": ["Down", "Enter"]}.items():
            terminal.wait_for(question)
            time.sleep(1)  # it takes no key that may have been meant for the screen before
            terminal.press(*keys)
        terminal.wait_for("for shortcuts")
        return terminal

    def heard(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
