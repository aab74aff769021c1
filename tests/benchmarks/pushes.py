"""What pushes cost: commands a second with and without them, CPU when idle, and the time until a push arrives."""

import argparse
import base64
import itertools
import statistics
import time

import psutil

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, scratch
from tests.benchmarks.workload import PEOPLE, Workload, command, fill
from tests.support.receivers import HttpReceiver

IDLE_SECONDS, TRIES = 10, 20


def throughput(server, commands):
    """Commands a second, and the server's microseconds of CPU for each, which a busy machine disturbs less."""
    stories = itertools.chain.from_iterable(Workload(2, "b").stories())
    batches = [list(itertools.islice(stories, 100)) for _ in range(commands // 100)]
    watch, process = Stopwatch(server.port), psutil.Process(server.process.pid)
    began, used = time.perf_counter(), sum(process.cpu_times()[:2])
    for batch in batches:
        watch.call("batch", "/v1/batch", {"commands": batch})
    return round(commands / (time.perf_counter() - began)), (sum(process.cpu_times()[:2]) - used) / commands * 1e6


def idle_share(server):
    time.sleep(5)
    process = psutil.Process(server.process.pid)
    process.cpu_percent()
    time.sleep(IDLE_SECONDS)
    return process.cpu_percent()


def ask(id):
    return command("request_permission", "a0", id=id, room="r0", tool="Bash", input={})


def arrival(server, receiver):
    """Median milliseconds from asking to the push, each answered before the next."""
    times = []
    for n in range(TRIES):
        receiver.called.clear()
        began = time.perf_counter()
        server.batch([ask(f"timed{n}")])
        if not receiver.called.wait(30):
            raise SystemExit("A push never arrived.")
        times.append((time.perf_counter() - began) * 1000)
        server.do("decide_permission", "p0", permission=f"timed{n}", decision="denied")
        time.sleep(1)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--commands", type=int, default=50_000, help="how many commands the rate is taken over")
    parser.add_argument("--waiting", type=int, default=5000, help="the items in the large inbox")
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, new_database), HttpReceiver() as receiver:
        url, secret = f"http://{receiver.address}/", base64.b64encode(bytes(32)).decode()

        def channels(count):
            return [command("add_channel", f"p{n}", id=n, url=f"ntfy://{receiver.address}/t") for n in range(count)]

        setups = {
            "No channel": ([], {}),
            f"{PEOPLE} channels": (channels(PEOPLE), {}),
            "Webhook": ([], {"ATTENTION_WEBHOOK_URL": url, "ATTENTION_WEBHOOK_SECRET": secret}),
        }
        rows = []
        for n, (name, (before, variables)) in enumerate(setups.items()):
            fill(database := new_database(f"cost-{n}.db"), 5000, before=before)
            with InstalledServer(database, folder, ATTENTION_PUSH_ALLOW=receiver.address, **variables) as server:
                rows.append([name, *throughput(server, options.commands), idle_share(server)])
        print_table(["", "Commands/s, batches of 100", "CPU µs a command", "Idle, % of a core"], rows)

        rows = []
        at_once = {"ATTENTION_PUSH_ALLOW": receiver.address, "ATTENTION_PUSH_MERGE": "0", "ATTENTION_PUSH_GAP": "0"}
        for waiting in (0, options.waiting):
            after = [*(ask(f"waiting{n}") for n in range(waiting)), *channels(1)]
            fill(database := new_database(f"inbox-{waiting}.db"), 5000, after=after)
            receiver.called.clear()
            with InstalledServer(database, folder, **at_once) as server:
                if waiting:
                    receiver.called.wait(60)
                rows.append([f"{waiting:,} already waiting", arrival(server, receiver)])
        print_table(["With no wait for a burst", "Ask to push, median ms"], rows)


if __name__ == "__main__":
    main()
