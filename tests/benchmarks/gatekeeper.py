"""From sending a mention to the start of the agent's program, through a real `attention watch --exec`."""

import argparse
import os
import statistics
import time

import psutil

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, scratch
from tests.support.gatekeeper import Scene

SHORT, LONG = "please look at the build", "好" * 80_000


def ring_times(scene, bell, rooms, text, rings):
    """The program copies its prompt into a pipe, so a ring is timed when the prompt's first byte arrives."""
    watch, times = Stopwatch(scene.server.port), []
    for n in range(rings):
        fields = {"id": f"{time.time_ns()}", "room": rooms[n % len(rooms)], "text": text, "mentions": ["nova"]}
        start = time.perf_counter()
        (wake,) = watch.do("post_message", "ana", **fields)["wakes"]
        prompt = os.read(bell, 1 << 20)
        times.append((time.perf_counter() - start) * 1000)
        while not prompt.endswith(b"holder.\n"):
            prompt += os.read(bell, 1 << 20)
        scene.turn_ended(wake["id"])
    return [statistics.median(times), statistics.quantiles(times, n=20)[-1]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--rings", type=int, default=100)
    parser.add_argument("--rooms", type=int, default=200)
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, database), InstalledServer(database("ledger"), folder) as server:
        server.given_a_team().do("set_agent_policy", agent="nova", daily_deliveries=10**6)
        os.mkfifo(folder / "bell")
        bell = os.open(folder / "bell", os.O_RDWR)
        with Scene(server, folder) as scene:
            start = time.perf_counter()
            watcher = scene.watch("--exec", "dd of=bell bs=1M status=none").ready()
            print(f"Start-up, to an open window: {time.perf_counter() - start:.2f} s")
            rows = [
                ["A short message", *ring_times(scene, bell, ["ops"], SHORT, options.rings)],
                ["240 kB of text", *ring_times(scene, bell, ["ops"], LONG, options.rings)],
            ]
            rooms = [f"r{n}" for n in range(options.rooms)]
            for room in rooms:
                scene.add_room(room)
            rows.append([f"In {len(rooms)} rooms", *ring_times(scene, bell, rooms, SHORT, options.rings)])
            print_table(["Mention to ring, ms (no target is set)", "median", "p95"], rows)
            process = psutil.Process(watcher.process.pid)
            print(f"Idle: {process.cpu_percent(10):.1f}% of a core, {process.memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
