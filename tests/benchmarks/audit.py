"""Times `why`, replay, health and the feed over HTTP, and rebuild, verify, export and restore as commands.

The commands also run on a log a fifth of the size, to show whether their memory grows with the log. Their
caches take about 200,000 events to fill, so below 1,000,000 the smaller log uses less and that line says MISSED.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.workload import AGENTS, command, fill
from tests.support.postgres import Postgres
from tests.support.process import ATTENTION, environment

SAMPLES = 100
REBUILD_TARGET = 20_000


def waiting(id):
    """A wake that stays queued, so that its verdict needs the gates and the whole day's budget."""
    return [command("request_wake", "p0", id=id, room="r0", agent="a0", text="still there?")]


def show(name, figure, target="", met=True):
    print(f"{name:<44}{figure:<34}{target}{'' if met else '  MISSED'}", flush=True)


def time_reads(server, name, requests, target=None):
    taken = []
    for path, params in requests:
        start = time.perf_counter()
        response = server.fetch(path, **params)
        taken.append((time.perf_counter() - start) * 1000)
        assert response.status_code == 200, response.text
    slow = sorted(taken)[int(len(taken) * 0.95)]
    figure = f"{statistics.median(taken):.1f} ms, 95th {slow:.1f} ms"
    show(name, figure, f"under {target} ms" if target else "", target is None or slow < target)


def reads(server, head):
    pick, made = random.Random(1), []
    while len(made) < SAMPLES:
        made += server.get("/v1/events", after=pick.randrange(head), limit=1, type="wake.queued")["events"]
    wakes = [(f"/v1/wakes/{each['data']['wake']}/why", each) for each in made]
    messages = [f"/v1/messages/{each['data']['message']}/why" for each in made if each["data"]["message"]]
    time_reads(server, "why: a past wake", [(path, {}) for path, _ in wakes], 20)
    time_reads(server, "why: a queued wake", [("/v1/wakes/waiting/why", {})] * SAMPLES, 20)
    time_reads(server, "why: a message", [(path, {}) for path in messages], 20)
    time_reads(server, "why at= the position it was queued", [(p, {"at": e["position"]}) for p, e in wakes], 100)
    time_reads(server, "why at= a time", [(path, {"at": each["at"]}) for path, each in wakes], 100)
    around = [(f"/v1/agents/{each['data']['agent']}/why", {"around": each["at"]}) for each in made[:20]]
    time_reads(server, "wakes around a time (the whole log)", around)
    time_reads(server, "health of one agent", [("/v1/reports/health", {"agent": f"a{n}"}) for n in range(AGENTS)])
    time_reads(server, f"health of {AGENTS} agents", [("/v1/reports/health", {})] * 3)
    time_reads(server, "500 events of the feed", [("/v1/events", {"after": each["position"]}) for each in made[:20]])


def run(folder, *arguments):
    """The seconds that a command took, start-up included, its peak memory in MB, and its own seconds of CPU."""
    start = time.perf_counter()
    process = subprocess.Popen([ATTENTION, *arguments], env=environment(folder), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak_of(usage), usage.ru_utime + usage.ru_stime


def peak_of(usage):
    return usage.ru_maxrss / (1024 * 1024 if os.uname().sysname == "Darwin" else 1024)


def operations(folder, database, spare):
    file = str(Path(folder, "export.jsonl"))
    return {
        "rebuild": run(folder, "rebuild", "--database", database),
        "verify": run(folder, "verify", "--database", database),
        "export": run(folder, "export", file, "--database", database),
        "restore": run(folder, "restore", file, "--database", spare),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if options.postgres:
            cluster = stack.enter_context(Postgres(durable=True))
            large, small, *spares = (stack.enter_context(cluster.scratch_database()) for _ in range(4))
        else:
            large, small, *spares = (str(Path(folder, f"{n}.db")) for n in range(4))
        # In a process of their own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as filler:
            head = filler.submit(fill, large, options.events, after=waiting("waiting")).result()
            filler.submit(fill, small, options.events // 5).result()
        print(f"{head:,} events on {'PostgreSQL' if options.postgres else 'SQLite'}")
        with InstalledServer(large, folder) as server:
            reads(server, head)
            server.stop()
        lesser = operations(folder, small, spares[0])
        for name, (seconds, peak, cpu) in operations(folder, large, spares[1]).items():
            rate, timed = head / seconds, name == "rebuild"
            show(
                name,
                f"{rate:,.0f} events/s; {cpu:.0f} s of CPU",
                f"{REBUILD_TARGET:,} or more" * timed,
                not timed or rate >= REBUILD_TARGET,
            )
            figure = f"{peak:.0f} MB; {lesser[name][1]:.0f} MB at a fifth"
            show(f"{name}: peak memory", figure, "does not grow (within 15%)", peak <= lesser[name][1] * 1.15)


if __name__ == "__main__":
    main()
