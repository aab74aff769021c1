"""Rows of the bystander benchmark in which the greedy account loads the readers, the event loop or the sockets."""

import time

import psutil

from tests.benchmarks.bystander_writes import DENSE_INPUT, LARGE_INPUT, calls, chain, family, requests, wakes
from tests.benchmarks.workload import YEAR, command

LONG_TEXT = "x" * 250_000


def _as(actor, commands):
    return (each | {"actor": actor} for each in commands)


def _get(greedy, account, *paths, times=1, **options):
    greedy.flood([greedy.raw(path, greedy.bearer(account)) for path in paths] * times, **options)


def many_lists(greedy):
    """1,000 concurrent GET /v1/wakes?limit=1000"""
    greedy.prepare(_as("ana", wakes(1000)))
    yield
    _get(greedy, "nova", "/v1/wakes?limit=1000", times=1000)


def many_small_reads(greedy):
    """3,000 concurrent GET /v1/me and unknown routes"""
    yield
    _get(greedy, "nova", "/v1/me", "/v1/nowhere", times=1500)


def _streams(greedy, path, header, **options):
    for n in range(1000):
        members = [command("set_member", room=f"r{n}", account=id) for id in ("ana", "ben")]
        posted = command("post_message", "ben", id=f"m{n}", room=f"r{n}", text="news " * 40)
        greedy.prepare([command("set_room", room=f"r{n}"), *members, posted])
    yield

    def change():
        for n in range(40):
            greedy.server.post("post_message", "ben", id=f"more{n}", room=f"r{n}", text="more")
            time.sleep(0.5)

    greedy.flood([greedy.raw(path, header)] * 250, 20, meanwhile=change, **options)


def inbox_streams(greedy):
    """250 inbox streams of 1,000 items, two changes a second"""
    return _streams(greedy, "/v1/inbox/stream?limit=1000", greedy.bearer("ana"))


def panel_streams(greedy):
    """The same in the panel, never read"""
    return _streams(greedy, "/panel/stream?limit=1000&rows=true", greedy.cookie("ana"), reading=False)


def list_of_large_requests(greedy):
    """300 requests of 2 MB, then one list of them"""
    yield
    greedy.pile("nova", requests(300, LARGE_INPUT), at_once=7)
    _get(greedy, "nova", "/v1/permissions?limit=1000", seconds=30)


def unread_answers(greedy):
    """1,000 concurrent lists of 2 MB requests, never read"""
    greedy.prepare(_as("nova", requests(5, LARGE_INPUT)))
    yield
    _get(greedy, "nova", "/v1/permissions", times=1000, reading=False)


def opened_large_request(greedy):
    """A request of 2 MB, opened 300 times in the panel"""
    greedy.prepare(_as("nova", requests(1, LARGE_INPUT)))
    page = greedy.raw("/panel/item?id=pending_permission/p0", greedy.cookie("ana"))
    yield
    greedy.flood([page] * 300, 20)


def polls_on_a_large_request(greedy):
    """250 long polls on a request of 2 MB, all answered at once and never read"""
    greedy.prepare(_as("nova", requests(1, LARGE_INPUT)))
    yield

    def approve():
        time.sleep(6)
        greedy.do("ana", "decide_permission", permission="p0", decision="approved", updated_input=LARGE_INPUT)

    _get(greedy, "nova", "/v1/permissions/p0?wait=60", times=250, seconds=10, reading=False, meanwhile=approve)


def dense_reads(greedy):
    """A request of 200,000 empty lists, read 20 times each over HTTP, MCP and the panel"""
    greedy.prepare(_as("nova", requests(1, DENSE_INPUT)))
    page = greedy.raw("/panel/item?id=pending_permission/p0", greedy.cookie("ana"))
    yield
    _get(greedy, "nova", "/v1/permissions/p0", times=20)
    greedy.flood([greedy.tool("get_permission", permission="p0")] * 20)
    greedy.flood([page] * 20)


def long_texts(greedy):
    """1,000 messages of 250 KB, listed with their wakes over HTTP and MCP"""
    yield
    posts = (command("post_message", id=f"m{n}", room="ops", text=LONG_TEXT) for n in range(1000))
    greedy.pile("ana", posts, at_once=50)
    _get(greedy, "nova", "/v1/wakes?limit=1000", "/v1/rooms/ops/messages?limit=1000", times=4)
    greedy.flood([greedy.tool("list_messages", room="ops", limit=200)] * 100)


def long_titles(greedy):
    """A card with 1,000 sub-cards with titles of 250 KB and usage: the card, its tree and the weekly report"""
    cookie = greedy.cookie("ana")
    yield
    made = greedy.pile("ana", family(1000, LONG_TEXT), at_once=50)
    greedy.pile("nova", calls(1, lambda n: {"card": f"c{n % made}"}))
    _get(greedy, "ana", "/v1/cards/c0", "/v1/cards?limit=1000", "/v1/reports/weekly", times=2)
    greedy.flood([greedy.raw(path, cookie) for path in ("/panel/cards", "/panel/cards?card=c0", "/panel/report")])


def deep_tree(greedy):
    """The panel's tree of a chain of cards 10,000 deep, 50 times at once"""
    cookie = greedy.cookie("ana")
    yield
    greedy.pile("ana", chain(10_000))
    greedy.flood([greedy.raw("/panel/cards?card=c0", cookie)] * 50)


def report_of_many_sessions(greedy):
    """The weekly report of 100,000 calls, each with a session of its own"""
    for each in _as("nova", calls(100, lambda n: {"session": f"s{n}"})):
        greedy.prepare([each])
    yield
    _get(greedy, "nova", "/v1/reports/weekly", "/v1/reports/weekly?format=csv", seconds=30)


def why_with_large_requests(greedy):
    """Why, replay and health, 20 times each, for a wake whose window has 40 requests of 2 MB"""
    greedy.prepare([command("open_window", "nova", id="desk", lease=YEAR), *_as("ana", wakes(1))])
    greedy.prepare([command("claim_wakes", "nova", id="d1", window="desk", epoch=1)])
    yield
    greedy.pile("nova", requests(40, LARGE_INPUT, window="desk", epoch=1), at_once=7)
    position = greedy.server.get("/v1/inbox", "ana")["position"]
    _get(greedy, "ana", "/v1/wakes/w0/why", f"/v1/wakes/w0/why?at={position}", "/v1/reports/health", times=20)


def snoozed_large_requests(greedy):
    """The panel's settings, with 100 requests of 2 MB snoozed"""
    cookie = greedy.cookie("ana")
    yield
    made = greedy.pile("nova", requests(100, LARGE_INPUT), at_once=7)
    greedy.pile("ana", (command("snooze_item", item=f"pending_permission/p{n}", seconds=3600) for n in range(made)))
    greedy.flood([greedy.raw("/panel/settings", cookie)] * 4)


def dense_tool_calls(greedy):
    """20 MCP calls at once, each of 200,000 empty lists"""
    call = greedy.tool("request_permission", room="ops", tool="Write", input=DENSE_INPUT)
    yield
    greedy.flood([call] * 20, 20)


def dense_panel_posts(greedy):
    """100 answers at once in the panel, each of 80,000 empty lists"""
    answer = {"permission": "p0", "decision": "approved", "updated_input": {"content": [[]] * 80_000}}
    request = greedy.raw("/panel/do/decide_permission", greedy.cookie("ana"), answer)
    yield
    greedy.flood([request] * 100)


def many_tool_calls(greedy):
    """1,000 concurrent MCP calls of list_messages"""
    greedy.prepare(command("post_message", "ben", id=f"m{n}", room="ops", text="news " * 40) for n in range(200))
    yield
    greedy.flood([greedy.tool("list_messages", room="ops", limit=200)] * 1000)


def unknown_fields(greedy):
    """Four commands at once, each with 1,000,000 unknown fields"""
    request = greedy.raw("/v1/commands/mark_read", greedy.bearer("nova"), {f"f{n}": 0 for n in range(1_000_000)})
    yield
    greedy.flood([request] * 4, 30)


def stalled_connections(greedy):
    """1,800 connections that stay silent, or stop in a header or a body, with 1,024 descriptors"""
    psutil.Process(greedy.server.process.pid).rlimit(psutil.RLIMIT_NOFILE, (1024, 1024))
    whole = greedy.raw("/v1/commands/mark_read", greedy.bearer("nova"), {"room": "ops"})
    yield
    greedy.flood([b"", whole[:40], whole[:-3]] * 600, 5, reading=False)


ROWS = (
    many_lists, many_small_reads, inbox_streams, panel_streams, list_of_large_requests, unread_answers,
    opened_large_request, polls_on_a_large_request, dense_reads, long_texts, long_titles, deep_tree,
    report_of_many_sessions, why_with_large_requests, snoozed_large_requests, dense_tool_calls, dense_panel_posts,
    many_tool_calls, unknown_fields, stalled_connections,
)  # fmt: skip
