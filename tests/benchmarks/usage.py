"""Importing transcripts, and the weekly report: `python -m tests.benchmarks.usage`."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import threading
import time
import uuid
from datetime import UTC, datetime, timedelta

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.support.process import ATTENTION

MODELS = ["claude-opus-4-7", "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"]
MONDAY = datetime(2026, 9, 28, tzinfo=UTC)
CODE = (
    '    if (name := row.get("name")) is None:  # 没有名字\n        raise ValueError(f"row {n} has no name")\n' * 4000
)
PLAIN_LOOP = """
import json, sys, time
from pathlib import Path
start = time.perf_counter()
for path in Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as file:
        for line in file:
            json.loads(line)
print(time.perf_counter() - start)
"""


def conversation(chance, source, at):
    """Shaped after real transcripts: 9 kB and 3.5 rows a call, two thirds of the bytes in tool results."""
    session, context = str(uuid.UUID(int=chance.getrandbits(128))), 15_000

    def row(kind, **fields):
        ids = {"uuid": str(uuid.UUID(int=chance.getrandbits(128))), "parentUuid": session, "sessionId": session}
        where = {"isSidechain": False, "userType": "external", "cwd": "/home/sample/project", "gitBranch": "main"}
        fields |= {"type": kind, "version": "2.1.114", "timestamp": f"{at:%Y-%m-%dT%H:%M:%S}.123Z"}
        return json.dumps(ids | where | fields, ensure_ascii=False, separators=(",", ":")) + "\n"

    def text(mean):
        return source[: int(chance.expovariate(1 / mean))]

    model = chance.choice(MODELS)
    for _ in range(chance.randrange(5, 120)):
        at, written = at + timedelta(seconds=chance.randrange(2, 90)), chance.randrange(3000)
        id, context = f"msg_01{chance.getrandbits(88):022x}", context + written
        for streamed in range(chance.choice([1, 2, 2, 3]), 0, -1):
            split = {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}
            usage = {"input_tokens": 6, "cache_creation_input_tokens": written, "cache_read_input_tokens": context}
            usage |= {"cache_creation": split, "output_tokens": 400 // streamed, "service_tier": "standard"}
            message = {"model": model, "id": id, "type": "message", "role": "assistant", "stop_sequence": None}
            message |= {"content": [{"type": "text", "text": text(650)}], "stop_reason": None, "usage": usage}
            yield row("assistant", message=message, requestId=f"req_{id[4:]}")
        for _ in range(chance.choice([1, 2])):
            result = text(1550)
            content = [{"tool_use_id": f"toolu_{id[4:]}", "type": "tool_result", "content": result}]
            yield row("user", message={"role": "user", "content": content}, toolUseResult={"stdout": result})


def write_transcripts(folder, megabytes, source):
    chance, size, n = random.Random(5), 0, 0
    while size < megabytes * 10**6:
        path = folder / f"project-{n % 20}" / f"{n}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes("".join(conversation(chance, source, MONDAY - timedelta(hours=4 * n))).encode())
        n += 1


def run_import(server, folder):
    """Its seconds, its peak memory in MB, and what it sent."""
    start = time.perf_counter()
    command = [ATTENTION, "import", str(folder), "--agent", "nova", "--json"]
    with subprocess.Popen(command, env=server.env(), stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, _, used = os.wait4(process.pid, 0)
    peak = used.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    return time.perf_counter() - start, peak, json.loads(printed)


def time_imports(folder, database, megabytes):
    # Text with no escapes and only ASCII is the fastest that json.loads can be, and so the hardest to keep up with.
    for name, source in (("code", CODE), ("filler", "x" * len(CODE))):
        transcripts = folder / name
        write_transcripts(transcripts, megabytes, source)
        plain = min(float(subprocess.check_output([sys.executable, "-c", PLAIN_LOOP, transcripts])) for _ in range(2))
        with InstalledServer(database(f"{name}.db"), folder) as server:
            server.given_a_team()
            first, peak, sent = run_import(server, transcripts)
            second, _, _ = run_import(server, transcripts)
        print(f"{megabytes} MB of {name}: {sent['added']:,} calls in {sent['transcripts']:,} files")
        print(f"json.loads loop {plain:.2f} s, first import {first:.2f} s")
        print_target("First import against the loop", first / plain, 1.5, " times")
        print_target("Its memory", peak, 200, " MB")
        print_target("Second import", second, 1, " s")
        print()


def record_week(watch, chance, monday, calls, cards, scattered):
    """A card is worked on in bursts by one model, or, `scattered`, each call has any card, time and model."""
    for start in range(0, calls, 1000):
        batch, agent = [], start // 1000 % 10
        for n in range(start, min(calls, start + 1000)):
            if scattered or n % 50 == 0:
                card, model = chance.randrange(agent, cards, 10), chance.choice(MODELS)
                at = monday + timedelta(seconds=chance.randrange(7 * 86400 - 3000))
            at += timedelta(seconds=chance.randrange(60))
            counts = {"input": 6, "output": chance.randrange(2000), "cache_read": chance.randrange(210_000)}
            batch.append({"id": f"{monday:%F}-{n}", "model": model, "at": at.isoformat(), "card": f"c{card}", **counts})
        watch.do("record_calls", f"agent{agent}", calls=batch)


def report_times(port):
    watch, path = Stopwatch(port), "/v1/reports/weekly?week=2026-W40"
    asked = {
        "UTC": "",
        "Asia/Shanghai": "&tz=Asia/Shanghai",
        "Asia/Kathmandu": "&tz=Asia/Kathmandu",
        "Asia/Shanghai, as a member": "&tz=Asia/Shanghai&actor=ana",
        "Asia/Shanghai, CSV": "&tz=Asia/Shanghai&format=csv",
        "Asia/Shanghai, Markdown": "&tz=Asia/Shanghai&format=md",
        "Asia/Shanghai, with days": "&tz=Asia/Shanghai&days=true",
    }
    for _ in range(7):
        for label, query in asked.items():
            watch.get(path + query, label=label)
    return watch.medians()


def time_commands(port):
    """A call's time alone, while reports are read without pause, and under a budget on every card."""
    watch, done = Stopwatch(port), threading.Event()

    def record(label):
        for n in range(100):
            watch.do("record_usage", "nova", label=label, id=f"{label} {n}", model=MODELS[0], card="c9", output=9)

    def read_reports(reader):
        while not done.is_set():
            reader.get("/v1/reports/weekly?week=2026-W40&tz=Asia/Shanghai")

    record("alone")
    reading = threading.Thread(target=read_reports, args=[Stopwatch(port)])
    reading.start()
    record("beside reports")
    done.set()
    reading.join()
    watch.do("set_card_budget", card="c0", limit_usd=10**9)
    record("under a budget")
    rows = [[label, statistics.median(times), max(times)] for label, times in watch.times.items()]
    print_table(["record_usage, ms", "median", "worst"], rows)


def time_reports(folder, database, calls, other_weeks, scattered):
    chance, cards, name = random.Random(7), max(10, calls // 200), "scattered" if scattered else "in bursts"
    with InstalledServer(database(f"{name}.db"), folder) as server:
        server.given_a_team()
        agents = [f"agent{n}" for n in range(10)]
        server.batch([{"command": "set_account", "account": id, "kind": "agent", "owner": "ben"} for id in agents])
        for start in range(0, cards, 1000):
            server.batch(
                [
                    {"command": "record_card", "card": f"c{n}", "room": "ops", "title": f"任务 {n}", "state": "queued"}
                    | {"assignee": agents[n % 10], "parent": f"c{n // 10}" if n else None}
                    for n in range(start, min(cards, start + 1000))
                ]
            )
        watch = Stopwatch(server.port)
        for week in (0, 1):
            record_week(watch, chance, MONDAY - timedelta(weeks=week), calls, cards, scattered)
        alone = report_times(server.port)
        watch = Stopwatch(server.port)
        for week in range(2, 53):
            record_week(watch, chance, MONDAY - timedelta(weeks=week), other_weeks, cards, scattered)
        with_year = report_times(server.port)
        print(f"A week of {calls:,} calls on {cards:,} cards, {name}, after another like it")
        time_commands(server.port)
    headings = ["Median ms", "Two weeks stored", f"And 51 more of {other_weeks:,} calls"]
    print_table(headings, [[label, alone[label], with_year[label]] for label in alone])
    slowest = max(times[label] for times in (alone, with_year) for label in list(alone)[:4])
    print_target("The slowest JSON report without days", slowest, 100, " ms")
    print(f"With a year stored: {statistics.median(with_year[label] / alone[label] for label in alone):.2f} times\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--megabytes", type=int, default=300, help="of transcripts; 0 leaves the import out")
    parser.add_argument("--calls", type=int, default=200_000, help="in the week reported; 0 leaves the report out")
    parser.add_argument("--other-weeks", type=int, default=10_000, help="calls in each other week of the year")
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, database):
        if options.megabytes:
            time_imports(folder, database, options.megabytes)
        for scattered in (False, True) if options.calls else ():
            time_reports(folder, database, options.calls, options.other_weeks, scattered)


if __name__ == "__main__":
    main()
