"""Each MCP tool through the official client, beside the same call over plain HTTP, on a small and a large ledger."""

import argparse
import asyncio
import statistics
import time
from collections import defaultdict

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.workload import TEXTS, fill

ROUNDS = 40
READS = (
    ("get_inbox", {}, "/v1/inbox?limit=20"),
    ("list_rooms", {}, "/v1/rooms?limit=20"),
    ("get_room", {"room": "r0"}, "/v1/rooms/r0"),
    ("list_messages", {"room": "r0"}, "/v1/rooms/r0/messages?limit=20"),
    ("list_cards", {}, "/v1/cards?limit=20"),
)


def commands(id):
    yield "post_message", {"id": id, "room": "r0", "text": TEXTS[1]}
    yield "mark_read", {"room": "r0"}
    yield "create_card", {"id": id, "room": "r0", "title": TEXTS[0]}
    yield "start_card", {"card": id, "holder": "session"}
    yield "heartbeat_card", {"card": id, "epoch": 1}
    yield "finish_card", {"card": id, "epoch": 1, "outcome": "done"}


async def measure(server):
    token, plain, times = server.token_for("a0"), Stopwatch(server.port), defaultdict(list)
    began = time.perf_counter()
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        await client.list_tools()
        print(f"First connection, which loads the SDK: {time.perf_counter() - began:.2f} s")
        for n in range(ROUNDS):
            for tool, arguments in [*(read[:2] for read in READS), *commands(f"mcp{n}")]:
                began = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                times[tool].append((time.perf_counter() - began) * 1000)
                if result.is_error:
                    raise SystemExit(f"{tool}: {result.content}")
            for tool, _, path in READS:
                plain.call(tool, path, token=token)
            for tool, fields in commands(f"http{n}"):
                plain.call(tool, f"/v1/commands/{tool}", fields, token)
    rows = [[tool, statistics.median(times[tool]), ms] for tool, ms in plain.medians().items()]
    print_table(["Median ms", "MCP", "HTTP"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--events", type=int, default=100_000, help="the size of the large ledger")
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, new_database):
        for events in (1000, options.events):
            database = new_database(f"mcp-{events}.db")
            print(f"{fill(database, events):,} events")
            began = time.perf_counter()
            with InstalledServer(database, folder, ATTENTION_TOKEN_RATE="100000") as server:
                print_target("Server ready", time.perf_counter() - began, 3, " s")
                asyncio.run(measure(server))


if __name__ == "__main__":
    main()
