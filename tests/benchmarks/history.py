"""Every command, read, page, MCP tool and everyday CLI command, on two lengths of history; the slowest first."""

import argparse
import secrets
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from ledger.domain.rules.registry import RULES
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.other_tours import command_lines, mcp_tools, pages
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.tour import erasures, tour
from tests.benchmarks.workload import fill
from tests.support.driver import SERVICE_TOKEN
from tests.support.receivers import HttpReceiver

ROUNDS, CLI_ROUNDS, SHORT = 25, 3, 100_000


def time_everything(servers, push_address):
    """In turns, so that both servers feel the same noise."""
    watches = [Stopwatch(server.port) for server in servers]
    tokens = [(server.token_for("p0"), server.token_for("a0")) for server in servers]
    for n in range(ROUNDS):
        for watch, (person, agent) in zip(watches, tokens, strict=True):
            tour(watch, n, push_address)
            pages(watch, person)
            mcp_tools(watch, agent)
    for _ in range(CLI_ROUNDS):
        for watch, server in zip(watches, servers, strict=True):
            command_lines(watch, server)
    for watch in watches:
        erasures(watch)
    return watches


def posts_beside_reports(server):
    """Milliseconds for each post, while one client asks for report after report and another never reads its stream."""
    poster = Stopwatch(server.port)
    with socket.create_connection(("127.0.0.1", server.port)) as deaf, ThreadPoolExecutor() as pool:
        deaf.sendall(
            f"GET /v1/events/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {SERVICE_TOKEN}\r\n\r\n".encode()
        )
        # Unparsed, since parsing would hold up the poster in this process.
        reports = pool.submit(lambda: [server.fetch("/v1/reports/weekly", days=True).status_code for _ in range(30)])
        while not reports.done() or not poster.times:
            poster.do("post_message", "p0", id=secrets.token_hex(8), room="r0", text="hello")
        assert set(reports.result()) == {200}
    return poster.times["post_message"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--events", type=int, default=1_000_000, help="the longer history")
    options = parser.parse_args()
    sizes = (SHORT, options.events)
    with scratch(options.postgres) as (folder, new_database), HttpReceiver() as receiver:
        allowed = {"ATTENTION_PUSH_ALLOW": receiver.address}
        servers = [InstalledServer(new_database(f"{size}.db"), folder, **allowed) for size in sizes]
        for server, size in zip(servers, sizes, strict=True):
            fill(server.database, size)
        with servers[0]:
            start = time.perf_counter()
            with servers[1] as long:
                ready = time.perf_counter() - start
                watches = time_everything(servers, receiver.address)
                beside = posts_beside_reports(long)
                memory = psutil.Process(long.process.pid).memory_info().rss / 1e6
    short, long = (watch.medians() for watch in watches)
    rows = [[name, short[name], long[name], long[name] / short[name], watches[1].times[name][0]] for name in long]
    headings = ["median ms", *(f"{size:,} events" for size in sizes), "ratio", "first, cold"]
    print_table(headings, sorted(rows, key=lambda row: -row[2]))
    if untimed := RULES.keys() - long.keys():
        print("Not timed here:", ", ".join(sorted(untimed)))
    growths = [(row[3], row[0]) for row in rows if row[0].split()[0] in RULES or "/v1/inbox" in row[0]]
    for ratio, name in sorted(growths)[-5:]:
        print_target(f"Growth of {name}", ratio, 1.5, "x")
    print(f"A post beside reports: median {statistics.median(beside):.1f} ms, worst {max(beside):.1f} ms")
    print_target("Memory on the longer history", memory, 300, " MB")
    print_target("Ready after", ready, 3, " s")


if __name__ == "__main__":
    main()
