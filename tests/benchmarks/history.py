"""Every command and read over HTTP, on a history and on one ten times as long; the slowest first."""

import argparse
import time

import psutil

from ledger.domain.rules.book import RULES
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.tour import tour
from tests.benchmarks.workload import fill
from tests.support.process import ServerProcess

ROUNDS = 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--events", type=int, default=1_000_000, help="the longer history")
    options = parser.parse_args()
    sizes = (options.events // 10, options.events)
    with scratch(options.postgres) as (folder, new_database):
        servers = [ServerProcess(new_database(f"{size}.db"), folder) for size in sizes]
        for server, size in zip(servers, sizes, strict=True):
            fill(server.database, size)
        with servers[0]:
            start = time.perf_counter()
            with servers[1] as long:
                ready = time.perf_counter() - start
                watches = [Stopwatch(server.port) for server in servers]
                # In turns, so that both feel the same noise.
                for n in range(ROUNDS):
                    for watch in watches:
                        tour(watch, n)
                memory = psutil.Process(long.process.pid).memory_info().rss / 1e6
    short, long = (watch.medians() for watch in watches)
    rows = [[name, short[name], long[name], long[name] / short[name], watches[1].times[name][0]] for name in long]
    headings = [f"median ms of {ROUNDS}", *(f"{size:,} events" for size in sizes), "ratio", "first, cold"]
    print_table(headings, sorted(rows, key=lambda row: -row[2]))
    if untimed := RULES.keys() - long.keys():
        print("Not timed here:", ", ".join(sorted(untimed)))
    ratio, name = max((row[3], row[0]) for row in rows if "GET" not in row[0] or "inbox" in row[0])
    print_target(f"Worst growth of a command or inbox read ({name})", ratio, 1.5, "x")
    print_target("Memory on the longer history", memory, 300, " MB")
    print_target("Ready after", ready, 3, " s")


if __name__ == "__main__":
    main()
