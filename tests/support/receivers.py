"""Receivers of pushes, on loopback."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Serving:
    def __enter__(self):
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.received = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _HttpHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        receiver.received.append(Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        receiver.called.set()
        receiver.answering.wait()
        self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
        for name, value in {**receiver.headers, "Content-Length": len(receiver.answer)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(receiver.answer)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class HttpReceiver(_Serving, ThreadingHTTPServer):
    """It answers with each of `statuses` in turn, and then with 200. Clear `answering` to make it hang."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HttpHandler)
        self.statuses, self.headers, self.answer = [], {}, b"{}"
        self.called, self.answering = threading.Event(), threading.Event()
        self.answering.set()

    def handle_error(self, *_):
        """A sender that was killed has hung up."""

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()


class _MailHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class MailReceiver(_Serving, socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _MailHandler)
