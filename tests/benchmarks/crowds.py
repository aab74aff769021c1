"""The badge stream and pushes, with 20,000 people in 5,000 rooms of 8 and one room of 5,000 approvers."""

import argparse
import asyncio
import base64
import http.client
import json
import re
import secrets
import socket
import statistics
import threading
import time
from contextlib import contextmanager

import psutil

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.workload import command, fill
from tests.support.driver import SERVICE_TOKEN
from tests.support.postgres import free_port
from tests.support.process import eventually

PEOPLE, ROOMS, CROWD, POSTS = 20_000, 5000, 5000, 4000


def members_of(room):
    return [f"u{(room * 4 + place * 613) % PEOPLE}" for place in range(8)]


def platform():
    yield from (command("set_account", account=f"u{n}", kind="person") for n in range(PEOPLE))
    for n in range(ROOMS):
        yield command("set_room", room=f"s{n}")
        yield from (command("set_member", room=f"s{n}", account=each) for each in members_of(n))
    yield from (command("set_room", room="hall", mentions_only=True), command("set_member", room="hall", account="a0"))
    yield from (command("set_member", room="hall", account=f"u{n}", can_approve=True) for n in range(CROWD))


@contextmanager
def cpu_ms(server, into):
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    yield
    time.sleep(0.3)
    into.append(1000 * (sum(process.cpu_times()[:2]) - before))


@contextmanager
def badge_stream(port):
    """Gives the list to which each badge's time of arrival and its JSON are added."""
    connection, arrived = http.client.HTTPConnection("127.0.0.1", port), []
    connection.request("GET", "/v1/badges/stream", headers={"Authorization": f"Bearer {SERVICE_TOKEN}"})
    response = connection.getresponse()

    def read():
        rest = b""
        try:
            while part := response.read1():
                *lines, rest = (rest + part).split(b"\n")
                at = time.perf_counter()
                arrived.extend((at, line[5:]) for line in lines if line.startswith(b"data:"))
        except http.client.IncompleteRead:
            pass

    (reader := threading.Thread(target=read)).start()
    yield arrived
    connection.sock.shutdown(socket.SHUT_RDWR)
    reader.join()


def chat(server, rooms):
    """The server's CPU for posts in small rooms, for a first post to the crowd, and for each later one. And the time at
    which each position's post was sent."""
    watch, used, sent = Stopwatch(server.port), [], {}

    def post(room, author):
        at = time.perf_counter()
        sent[watch.do("post_message", author, id=secrets.token_hex(8), room=room, text="hello")["position"]] = at

    with cpu_ms(server, used):
        for n in range(POSTS):
            post(f"s{(room := rooms[n % len(rooms)])}", members_of(room)[0])
    with cpu_ms(server, used):
        post("hall", "u0")
    with cpu_ms(server, used):
        for _ in range(50):
            post("hall", "u1")
            time.sleep(0.1)
    return [used[0], used[1], used[2] / 50], sent


def time_badges(server):
    without, _ = chat(server, range(POSTS // 2))
    for start in range(0, CROWD, 1000):
        server.batch([command("mark_read", f"u{n}", room="hall") for n in range(start, start + 1000)])
    began = time.perf_counter()
    with badge_stream(server.port) as arrived:
        connecting = time.perf_counter() - began
        beside, sent = chat(server, range(POSTS // 2, POSTS))
    names = [f"{POSTS:,} posts in small rooms", f"A post that changes {CROWD:,} badges", "A later post there"]
    print_table(
        ["The server's CPU, ms", "No stream", "With it"], list(map(list, zip(names, without, beside, strict=True)))
    )
    print(f"Connecting: {connecting:.2f} s")
    # A look takes in every post since the one before, so a badge is timed from the first of those.
    looks = sorted({json.loads(data)["position"] for _, data in arrived})
    first = {
        position: min((at for each, at in sent.items() if before < each <= position), default=None)
        for before, position in zip([0, *looks], looks, strict=False)
    }
    crowd_began = sorted(sent.values())[POSTS]
    starts = ((at, first[json.loads(data)["position"]]) for at, data in arrived)
    delays = [1000 * (at - max(start, crowd_began if at > crowd_began else 0)) for at, start in starts if start]
    print_target(f"{len(delays):,} badges, 99th percentile", statistics.quantiles(delays, n=100)[98], 200, " ms")


@contextmanager
def quick_receiver():
    """It keeps connections open, and takes little of the machine. Gives its port, and each account's first push."""
    port, arrived, loop = free_port(), {}, asyncio.new_event_loop()

    async def serve(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                arrived.setdefault(json.loads(body)["data"]["account"], time.perf_counter())
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield port, arrived


def time_pushes(server, arrived):
    def ask(agent, room):
        server.do("request_permission", agent, id=secrets.token_hex(8), room=room, tool="Bash", input={})
        return time.perf_counter()

    ask("a0", "hall")
    delays = []
    for n in range(1, 6):
        eventually(lambda n=n: len(arrived) > CROWD * n // 7, 120)
        asked = ask(f"a{n}", f"r{n}")
        delays.append(eventually(lambda n=n: arrived.get(f"p{n}"), 120) - asked)
    eventually(lambda: len(arrived) > CROWD + 5, 120)
    print(f"Pushes a second: {len(arrived) / (max(arrived.values()) - min(arrived.values())):,.0f}, target 1,000")
    print_target("The longest wait for a stranger's push meanwhile", max(delays), 1, " s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with scratch(parser.parse_args().postgres) as (folder, new_database), quick_receiver() as (port, arrived):
        fill(database := new_database("platform.db"), 0, after=platform())
        with InstalledServer(database, folder) as server:
            time_badges(server)
        webhook = {"URL": f"http://127.0.0.1:{port}/", "SECRET": base64.b64encode(bytes(32)).decode()}
        variables = {f"ATTENTION_WEBHOOK_{name}": value for name, value in webhook.items()}
        with InstalledServer(database, folder, ATTENTION_PUSH_MERGE="0", **variables) as server:
            time_pushes(server, arrived)


if __name__ == "__main__":
    main()
