"""How long each command takes, from the start of its process to its end."""

import argparse
import statistics
import subprocess
import sys
import time

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import print_table, print_target, scratch
from tests.benchmarks.workload import command, fill
from tests.support.process import ATTENTION

WAITING = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, new_database):
        database = new_database("command-line.db")
        ask = {"room": "r0", "tool": "Bash", "input": {"command": "./deploy.sh --note '线上的支付回调又超时了' " * 4}}
        requests = [command("request_permission", "a0", id=f"q{n}", **ask) for n in range(WAITING)]
        large = command("request_permission", "a0", id="large", **ask | {"input": {"content": "一行 text\n" * 100_000}})
        fill(database, options.events, after=[*requests, large])
        with InstalledServer(database, folder) as server:

            def median(*arguments, program=ATTENTION):
                times = []
                for run in range(options.runs + 1):
                    line = [program, *(argument.format(run=run) for argument in arguments)]
                    start = time.perf_counter()
                    subprocess.run(line, env=server.env(ATTENTION_ACTOR="p0"), stdout=subprocess.DEVNULL, check=True)
                    times.append((time.perf_counter() - start) * 1000)
                return statistics.median(times[1:])  # the first run may compile the modules

            timed = {
                "Python, doing nothing": median("-c", "pass", program=sys.executable),
                "inbox": median("inbox"),
                "inbox --json": median("inbox", "--json"),
                "inbox --limit 1000": median("inbox", "--limit", "1000"),
                "show, 1 MB of input": median("show", "large"),
                "approve": median("approve", "q{run}"),
                "send": median("send", "post_message", "room=r0", "text=hello"),
                "get": median("get", "wakes"),
                "--help": median("--help"),
            }
    print_table(["Command", "Median, ms"], timed.items())
    print_target("attention inbox, a page of 50", timed["inbox"], 400, " ms")


if __name__ == "__main__":
    main()
