"""The awkward shapes: each is timed with a cold cache, and then warm."""

import argparse
import secrets

import psutil

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.workload import TEXTS, YEAR, command, fill

ROUNDS = 30
POST_IN = "post in a room of {:,}"
EVERYONE_IN = "mention everyone in a room of {:,}"


def room_of(room, *members):
    yield command("set_room", room=room)
    yield from (command("set_member", room=room, account=member) for member in members)


def shapes():
    crowd = [f"c{n}" for n in range(5000)]
    yield from (command("set_account", account=id, kind="person") for id in [*crowd, "everywhere", "behind", "boss"])
    yield command("set_account", account="swamped", kind="agent", owner="boss")
    yield from room_of("size-5000", *crowd)
    yield from room_of("size-5", *crowd[:5])
    for n in range(2000):
        yield from room_of(f"e{n}", "everywhere", "c0")
        yield command("post_message", "c0", id=f"e{n}", room=f"e{n}", text=TEXTS[0])
    yield from room_of("flood", "behind", "c1")
    yield from (command("post_message", "c1", id=f"f{n}", room="flood", text=TEXTS[1]) for n in range(100_000))
    yield command("post_message", "behind", id="own", room="flood", text=TEXTS[3])
    yield from room_of("lane", "swamped", "c2")
    yield command("set_agent_policy", agent="swamped", overdue_after=YEAR)
    yield command("open_window", "swamped", id="swamped", lease=YEAR)
    wake = {"room": "lane", "agent": "swamped", "text": TEXTS[0]}
    yield from (command("request_wake", "c2", id=f"q{n}", **wake) for n in range(50_000))
    yield from room_of("board", "boss")
    for tree, parent_of in (("wide", lambda n: 0), ("deep", lambda n: max(n - 105, 0))):
        for n in range(5000):
            parent = f"{tree}{parent_of(n)}" if n else None
            yield command("create_card", "boss", id=f"{tree}{n}", room="board", title=TEXTS[0], parent=parent)


def one_round(watch, n):
    id = secrets.token_hex(8)
    for size in (5, 5000):
        watch.do("post_message", "c3", id=f"{id}{size}", room=f"size-{size}", text=TEXTS[0], label=POST_IN.format(size))
        to_all = {"room": f"size-{size}", "text": TEXTS[0], "everyone": True}
        watch.do("post_message", "c3", id=f"{id}{size}!", label=EVERYONE_IN.format(size), **to_all)
    watch.get("/v1/rooms/size-5000", label="read a room of 5,000")
    watch.get("/v1/inbox?actor=everywhere", label="inbox of a person in 2,000 rooms")
    watch.get("/v1/wakes?actor=everywhere", label="wakes of a person in 2,000 rooms")
    watch.get("/v1/inbox?actor=behind", label="inbox with 100,000 unread")
    watch.do("mark_read", "behind", room="flood", message=f"f{n}", label="mark_read with 100,000 unread")
    watch.get("/v1/inbox?actor=boss", label="inbox with 50,000 queued")
    watch.get("/v1/windows/swamped/due?epoch=1", label="due with 50,000 queued")
    watch.do("claim_wakes", "swamped", id=id, window="swamped", epoch=1, label="claim 200 of 50,000 queued")
    watch.do("check_consumption", "swamped", delivery=id, consumed=True, label="consume 200 of 50,000 queued")
    watch.get("/v1/cards/wide0", label="read a card with 5,000 sub-cards")
    watch.do("cancel_card", "boss", card=f"wide{n + 1}", label="cancel one of 5,000 sub-cards")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with scratch(parser.parse_args().postgres) as (folder, new_database):
        database = new_database("shapes.db")
        events = fill(database, 100_000, after=shapes())
        with InstalledServer(database, folder) as server:
            watch = Stopwatch(server.port)
            for n in range(ROUNDS):
                one_round(watch, n)
            for tree in ("wide", "deep"):
                watch.do("cancel_card", "boss", card=f"{tree}0", label=f"cancel a {tree} tree of 5,000, once")
            watch.do("remove_member", room="lane", account="swamped", label="remove an agent with 44,000 queued, once")
            memory = psutil.Process(server.process.pid).memory_info().rss / 1e6
    medians = watch.medians()
    rows = [[name, median, watch.times[name][0]] for name, median in medians.items()]
    print_table([f"ms, on {events:,} events", "median", "first, cold"], sorted(rows, key=lambda row: -row[1]))
    for name, label in (("A post", POST_IN), ("A mention of everyone", EVERYONE_IN)):
        print_target(f"{name} in 5,000 against 5", medians[label.format(5000)] / medians[label.format(5)], 1.1, "x")
    print_target("Memory", memory, 300, " MB")


if __name__ == "__main__":
    main()
