"""A scripted model on loopback, and the real Claude Code that talks to it."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from tests.support.needs import need

MODEL = "claude-sonnet-4-5"
INPUT_TOKENS, OUTPUT_TOKENS = 100, 7


def claude_program():
    """The copy that came with the SDK, never one that the developer uses."""
    sdk = need(find_spec("claude_agent_sdk"), "claude-agent-sdk")
    return str(Path(sdk.origin).with_name("_bundled") / "claude")


def say(text):
    return {"type": "text", "text": text}


def use(tool, **input):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": input}


def fail(message, kind="invalid_request_error", status=400, **headers):
    return {"type": "error", "error": {"type": kind, "message": message}, "status": status, "headers": headers}


def over_the_limit(resets_at):
    limit = {"status": "rejected", "reset": str(resets_at), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    return fail("Too much", "rate_limit_error", 429, **headers)


def _events(block, request):
    if block["type"] == "text":
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1} | ({"speed": "fast"} if request.get("speed") else {})
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
    }
    stop = {"stop_reason": "end_turn" if block["type"] == "text" else "tool_use"}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        block = self.server.model.reply(request)
        failed = block["type"] == "error"
        stream = (
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
            for event in ([] if failed else _events(block, request))
        )
        self.send_response(block.get("status", 200))
        for header in block.get("headers", {}).items():
            self.send_header(*header)
        self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
        self.send_header("request-id", f"req_{uuid4().hex}")
        self.end_headers()
        self.wfile.write((json.dumps(block) if failed else "".join(stream)).encode())

    def log_message(self, *_):
        pass


class ScriptedModel:
    """Gives the replies of `will` in order, then says "ok". A reply may be a function of the request."""

    def __init__(self):
        self.script, self.requests, self.calls = deque(), [], 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.variables = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._server.server_port}",
            "ANTHROPIC_API_KEY": "not-a-real-key",
            "ANTHROPIC_MODEL": MODEL,
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def will(self, *replies):
        self.script.extend(replies)

    def reply(self, request):
        self.calls += 1
        if not request.get("tools"):  # a side call, such as for the conversation's title
            return say("ok")
        self.requests.append(request)
        reply = self.script.popleft() if self.script else say("ok")
        return reply(request) if callable(reply) else reply

    def heard(self):
        """The conversation as the model last saw it."""
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False) if self.requests else ""

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
