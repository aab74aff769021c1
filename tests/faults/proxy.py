"""A loopback TCP proxy that can cut a connection at a chosen moment."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.cuts = 0
        self._traps = []
        self._closed = threading.Event()

    def cut_at(self, marker, *, delivered):
        """Cuts the next connection to send `marker`: before it arrives, or once it has and its answer is coming."""
        self._traps.append((marker, delivered))

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()

    def _accept(self):
        with self._listener:
            while not self._closed.is_set():
                if select.select([self._listener], [], [], 0.1)[0]:
                    threading.Thread(target=self._carry, args=(self._listener.accept()[0],), daemon=True).start()

    def _spring(self, data):
        for trap in list(self._traps):
            if trap[0] in data:
                with suppress(ValueError):  # another connection was quicker
                    self._traps.remove(trap)
                    return trap
        return None

    def _carry(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closed.is_set():
                for source in select.select([near, far], [], [], 0.1)[0]:
                    if not (data := source.recv(65536)):
                        return
                    if source is near and (trap := self._spring(data)):
                        if trap[1]:
                            far.sendall(data)
                            # A pipeline is answered only once its last part has arrived.
                            while far not in select.select([near, far], [], [])[0] and (more := near.recv(65536)):
                                far.sendall(more)
                        self.cuts += 1
                        return
                    (far if source is near else near).sendall(data)
