"""What the benchmarks share: scratch databases, a server, and a client that adds little time of its own."""

import http.client
import json
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.driver import SERVICE_TOKEN
from tests.support.postgres import Postgres


@contextmanager
def scratch(postgres):
    """Gives a folder, and a function that makes an empty database. PostgreSQL runs with fsync on."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = postgres and stack.enter_context(Postgres(durable=True))
        yield folder, lambda name: stack.enter_context(cluster.scratch_database()) if cluster else str(folder / name)


class Stopwatch:
    """Calls a server over one connection, and keeps each call's milliseconds under a name."""

    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.times = defaultdict(list)

    def call(self, name, path, body=None, token=SERVICE_TOKEN, headers=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **(headers or {})}
        payload = None if body is None else json.dumps(body).encode()
        start = time.perf_counter()
        self.connection.request("GET" if body is None else "POST", path, payload, headers)
        response = self.connection.getresponse()
        answer = response.read()
        self.times[name].append((time.perf_counter() - start) * 1000)
        if response.status != 200:
            raise SystemExit(f"{path} answered {response.status}: {answer[:300]!r}")
        return json.loads(answer) if "json" in response.getheader("content-type") else answer

    def do(self, command, actor=None, /, *, label=None, **fields):
        return self.call(label or command, f"/v1/commands/{command}", {"actor": actor, **fields})

    def get(self, path, *ids, label=None, **options):
        """Each `{}` in the path takes one id; the time is kept under the path as written."""
        return self.call(label or f"GET {path}", path.format(*ids), **options)

    def medians(self):
        return {name: statistics.median(times) for name, times in self.times.items()}


def print_table(headings, rows):
    rows = [[f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        print(
            first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)), sep="  "
        )
    print()


def print_target(name, figure, limit, unit=""):
    print(f"{name}: {figure:,.2f}{unit}, target at most {limit}{unit}: {'ok' if figure <= limit else 'SHORT'}")
