"""What one greedy account costs a bystander who shares no room with it, and the server's peak memory."""

import argparse
import itertools
import multiprocessing
import resource
import sys
import threading
import time
from contextlib import contextmanager, suppress

import httpx2
import psutil

from tests.benchmarks import bystander_reads, bystander_writes
from tests.benchmarks.bystander_greedy import Greedy, OutOfTime
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.workload import command

ROWS = {row.__name__: row for row in (*bystander_writes.ROWS, *bystander_reads.ROWS)}
LONGEST_MS, MOST_MB = 250, 500
GIVE_UP_SECONDS, GIVE_UP_MB = 20, 3000


def stand_by(port, pid, person, agent, stop, results):
    """In a process of its own: reads an inbox and approves a request, each on a new connection, as a hook does."""
    worst = {"read": 0.0, "approval": 0.0, "memory": 0.0}

    def weigh():
        with suppress(psutil.Error):
            server = psutil.Process(pid)
            while worst["memory"] < GIVE_UP_MB:
                worst["memory"] = max(worst["memory"], server.memory_info().rss / 1e6)
                time.sleep(0.01)
            server.kill()

    def timed(name, token, path, body=None):
        watch = Stopwatch(port)
        watch.connection.timeout = GIVE_UP_SECONDS
        try:
            watch.call(name, path, body, token)
        except (OSError, SystemExit):
            watch.times[name] = [float("inf")]
        watch.connection.close()
        worst[name] = max(worst[name], *watch.times[name])

    threading.Thread(target=weigh, daemon=True).start()
    results.put("ready")
    for n in itertools.count():
        asked = {"id": f"bystander{n}", "room": "quiet", "tool": "Bash", "input": {"command": "ls"}}
        timed("approval", agent, "/v1/commands/request_permission", asked)
        timed("read", person, "/v1/inbox")
        timed("approval", person, "/v1/commands/decide_permission", {"permission": asked["id"], "decision": "approved"})
        if stop.wait(0.05):
            return results.put(worst)
    return None


@contextmanager
def bystander(server):
    """Gives a dict, which holds the worst figures once the block has ended."""
    server.batch(
        [
            command("set_account", account="pat", kind="person"),
            command("set_account", account="helper", kind="agent", owner="pat"),
            command("set_room", room="quiet"),
            *(command("set_member", room="quiet", account=id) for id in ("pat", "helper")),
        ]
    )
    processes = multiprocessing.get_context("spawn")
    stop, results, worst = processes.Event(), processes.Queue(), {}
    tokens = server.token_for("pat"), server.token_for("helper")
    process = processes.Process(target=stand_by, args=(server.port, server.process.pid, *tokens, stop, results))
    process.start()
    try:
        results.get(timeout=60)
        yield worst
        stop.set()
        worst.update(results.get(timeout=4 * GIVE_UP_SECONDS))
    finally:
        process.kill()
        process.join()


def measure(row, database, folder):
    """A row is a generator. The service sets the scene before its `yield`, and the bystander is timed after it."""
    with InstalledServer(database, folder) as server:
        greedy = Greedy(server.given_a_team())
        steps = row(greedy)
        next(steps)
        with bystander(server) as worst:
            try:
                next(steps, None)
                time.sleep(0.5)
            except (OutOfTime, httpx2.TransportError) as error:
                greedy.answers[type(error).__name__] += 1
    answers = ", ".join(f"{count:,} {answer}" for answer, count in greedy.answers.most_common())
    return worst["read"], worst["approval"], worst["memory"], answers


def main():
    listed = "\n".join(f"  {name}: {row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"rows:\n{listed}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(unknown)}; -h lists them")
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    table = []
    with scratch(options.postgres) as (folder, new_database):
        for name in options.rows or ROWS:
            table.append([name, *measure(ROWS[name], new_database(f"{name}.db"), folder)])
            print("{}: {:.0f} ms, {:.0f} ms, {:.0f} MB; {}".format(*table[-1]), file=sys.stderr, flush=True)
    print_table(["Row", "Worst read, ms", "Worst approval, ms", "Peak MB", "The greedy account's answers"], table)
    print_target("Worst read or approval", max(max(row[1:3]) for row in table), LONGEST_MS, " ms")
    print_target("Peak memory", max(row[3] for row in table), MOST_MB, " MB")


if __name__ == "__main__":
    main()
