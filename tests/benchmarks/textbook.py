"""The ledger beside a textbook service on the same libraries and the same database."""

import argparse
import os
import socket
import statistics
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.benchmarks import loads
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import scratch
from tests.benchmarks.workload import fill
from tests.support.postgres import free_port
from tests.support.process import eventually

_INBOX = "/v1/inbox?actor=reader"


@contextmanager
def plain_service(database):
    url, port = urlsplit(database), free_port()
    settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": database}
    if url.scheme:
        parts = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": "-", "DBNAME": url.path[1:]}
        settings = {f"POSTGRES_{name}": str(value) for name, value in parts.items()}
        settings["PERSISTENCE_MODULE"] = "eventsourcing.postgres"

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    words = ["-m", "uvicorn", "tests.benchmarks.plain_service:app", f"--port={port}", "--log-level=warning"]
    with subprocess.Popen([sys.executable, *words], env=os.environ | settings) as process:
        try:
            eventually(listens)
            yield port
        finally:
            process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    postgres = parser.parse_args().postgres
    with scratch(postgres) as (folder, new_database):
        fill(database := new_database("ledger.db"), 5000)
        with InstalledServer(database, folder) as server, plain_service(new_database("plain.db")) as plain:
            ours = server.port
            request = loads.lone(plain, "/v1/commands/request_wake", lambda: {"text": loads.TEXT})
            mention, early = loads.mention_to_window(ours), loads.lone(ours, _INBOX)
            rounds = [[loads.single_commands(port, folder) for port in (ours, plain)] for _ in range(3)]
            single, theirs = map(statistics.median, zip(*rounds, strict=True))
            batched, late = loads.batched_chat(ours), loads.lone(ours, _INBOX)
    loads.print_ratios(
        [
            ("Single commands a second", single, theirs, ">= 5" if postgres else ">= 3"),
            ("Batched messages a second", batched, theirs, ">= 16" if postgres else ">= 12"),
            ("Mention to window, ms, to one request", mention, request, "<= 2" if postgres else "<= 3"),
            ("Inbox in 200 rooms, ms, to one request", late, request, "<= 1.5" if postgres else "<= 3"),
            ("That inbox after the load, to before", late, early, "<= 1.5"),
        ]
    )


if __name__ == "__main__":
    main()
