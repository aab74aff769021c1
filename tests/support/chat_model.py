"""A scripted model on loopback that speaks streaming chat completions."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 120, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 100}}


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class ChatModel(ThreadingHTTPServer):
    """It answers "ok". A message with `RUN(command)` first gets a shell call, one with `FAIL` an error, and one with
    `WAIT` nothing until `go` is set. Any (tool, arguments) in `calls` are made first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/chat/completions"
        self.requests, self.calls, self.go = [], [], threading.Event()

    def heard(self):
        """The users' messages in the newest request of a turn."""
        turn = next(request for request in reversed(self.requests) if request.get("tools"))
        return [_text(message) for message in turn["messages"] if message["role"] == "user"]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.go.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        last = request["messages"][-1]
        said = _text(last) if last["role"] == "user" and request.get("tools") else ""
        if "FAIL" in said:
            self.send_error(400, "The scripted model refuses")
            return
        if "WAIT" in said:
            self.server.go.wait()
        delta, reason = {"role": "assistant", "content": "ok"}, "stop"
        if run := re.search(r"RUN\((.*?)\)", said):
            self.server.calls.append(("Bash", {"command": run[1], "description": "scripted"}))
        if self.server.calls and request.get("tools"):
            tool, arguments = self.server.calls.pop(0)
            function = {"name": tool, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
            delta, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion.chunk", "model": request["model"]}
        chunks = [
            head | {"choices": [{"index": 0, "delta": delta}]},
            head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": USAGE},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {each}\n\n" for each in [*map(json.dumps, chunks), "[DONE]"]).encode())

    def log_message(self, *_):
        pass
