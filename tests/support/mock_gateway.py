"""A stand-in for the CodeBuddy gateway, for what the real one does only with a login, or only when it is broken."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASSWORD = "mock-password"


class MockGateway(ThreadingHTTPServer):
    """Conversation `desk` is open on the desktop. Replies to it are parked until `consume`, or at once if `eager`."""

    def __init__(self, cwd):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.cwd = f"http://127.0.0.1:{self.server_port}", str(cwd)
        self.live, self.busy, self.eager = "desk", False, True
        self.reply_status = 200
        self.replies, self.heard, self.changes = [], [], []
        self.jobs, self.workers = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def consume(self):
        self.heard = list(self.replies)

    def answer(self, method, path, body):
        if method != "GET":
            self.changes.append(f"{method} {path}")
        match method, path.strip("/").split("/"):
            case "GET", ["sessions"]:
                name = "\x1b[2J[bold]部署"
                return 200, {"sessions": [{"id": "desk", "name": name, "cwd": self.cwd, "updatedAt": 1.79e12}]}
            case "GET", ["sessions", "live"]:
                return 200, {"sessionId": self.live}
            case "GET", ["status"]:
                return 200, {"busy": self.busy}
            case "GET", ["jobs"]:
                return 200, {"jobs": self.jobs}
            case "GET", ["workers"]:
                return 200, self.workers
            case "GET", ["sessions", "desk", "replay"]:
                # The agent's own words may quote a marker, and prove nothing.
                said = [("user", text) for text in self.heard] + [("agent", text) for text in self.replies]
                updates = [{"sessionUpdate": f"{who}_message_chunk", "content": {"text": text}} for who, text in said]
                return 200, {"events": [{"update": update} for update in updates]}
            case "POST", ["sessions" | "jobs", _, "reply"]:
                if self.reply_status != 409:
                    self.replies.append(body["text"])
                    if self.eager:
                        self.consume()
                return self.reply_status, {"delivered": True}
            case ("POST", ["jobs", _, "stop" | "respawn"]) | ("DELETE", ["workers", _]):
                return 200, {}
        return 404, None

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        allowed = (self.headers["Authorization"], self.headers["X-CodeBuddy-Request"]) == (f"Bearer {PASSWORD}", "1")
        path = self.path.removeprefix("/api/v1").partition("?")[0]
        status, data = self.server.answer(self.command, path, body) if allowed else (401, None)
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data} if status == 200 else {"error": {"code": status}}).encode())

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
