"""2,000 open inbox streams and long polls: their cost when idle, and how soon a change reaches its reader."""

import argparse
import asyncio
import random
import resource
import statistics
import time

import psutil

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_target, scratch
from tests.benchmarks.workload import TEXTS, YEAR, command, fill
from tests.support.driver import SERVICE_TOKEN

STREAMS, POLLS, ROOM_SIZE, CHANGES = 1500, 500, 10, 300


def audience():
    for n in range(STREAMS):
        yield command("set_account", account=f"s{n}", kind="person")
        yield command("set_room", room=f"g{n // ROOM_SIZE}", mentions_only=True)
        yield from (command("set_member", room=f"g{n // ROOM_SIZE}", account=id) for id in (f"s{n}", "p0"))
    for n in range(POLLS):
        yield command("set_account", account=f"b{n}", kind="agent", owner="p1")
        yield command("open_window", f"b{n}", id=f"b{n}", lease=YEAR)


async def listen(port, path, heard):
    """Notes the time of each event or answer. A long poll is asked again when it ends."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    request = f"GET {path} HTTP/1.1\r\nHost: ledger\r\nAuthorization: Bearer {SERVICE_TOKEN}\r\n\r\n".encode()
    writer.write(request)
    while data := await reader.read(1 << 20):
        if b"event: inbox" in data:
            heard.put_nowait(time.perf_counter())
        elif b'"rooms"' in data:
            writer.write(request)


async def measure(server):
    heard = [asyncio.Queue() for _ in range(STREAMS)]
    paths = [f"/v1/inbox/stream?actor=s{n}" for n in range(STREAMS)]
    tasks = [asyncio.create_task(listen(server.port, path, queue)) for path, queue in zip(paths, heard, strict=True)]
    paths = [f"/v1/windows/b{n}/due?epoch=1&wait=60" for n in range(POLLS)]
    tasks += [asyncio.create_task(listen(server.port, path, None)) for path in paths]
    for queue in heard:
        await queue.get()
    await asyncio.sleep(5)

    process = psutil.Process(server.process.pid)
    process.cpu_percent()
    await asyncio.sleep(60)  # a whole round of keep-alives and of long polls
    print_target("Idle, share of a core", process.cpu_percent(), 2, "%")
    print(f"Memory: {process.memory_info().rss / 1e6:.0f} MB")
    if "://" in server.database:
        sockets = [each for each in process.net_connections() if each.raddr and each.laddr.port != server.port]
        print(f"Database connections: {len(sockets)}")

    watch, chance, delays = Stopwatch(server.port), random.Random(1), []
    for n in range(CHANGES):
        room, start = chance.randrange(STREAMS // ROOM_SIZE), time.perf_counter()
        await asyncio.to_thread(watch.do, "post_message", "p0", id=f"change{n}", room=f"g{room}", text=TEXTS[0])
        delays += [(await queue.get() - start) * 1000 for queue in heard[room * ROOM_SIZE : (room + 1) * ROOM_SIZE]]
    print(f"From a post to each of its room's {ROOM_SIZE} readers: median {statistics.median(delays):.1f} ms")
    print_target("The same, 99th percentile", statistics.quantiles(delays, n=100)[98], 100, " ms")
    for task in tasks:
        task.cancel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with scratch(parser.parse_args().postgres) as (folder, new_database):
        database = new_database("waiters.db")
        fill(database, 100_000, after=audience())
        with InstalledServer(database, folder) as server:
            asyncio.run(measure(server))


if __name__ == "__main__":
    main()
