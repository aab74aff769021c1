"""One round of every page, MCP tool and everyday CLI command, on a ledger that holds the workload's directory."""

import secrets
import subprocess
import time

from api.mcp.tools import TOOLS
from tests.api.web.browser import session_headers
from tests.benchmarks.workload import TEXTS, YEAR
from tests.support.process import ATTENTION


def _new_wake(watch):
    id = secrets.token_hex(8)
    watch.do("request_wake", "p0", id=id, room="r0", agent="a0", text=TEXTS[0])
    watch.do("cancel_wake", "p0", wake=id)
    return id


def _answered_delivery(watch):
    watch.do("request_wake", "p0", id=(id := secrets.token_hex(8)), room="r0", agent="a0", text=TEXTS[0])
    watch.do("claim_wakes", "a0", id=id, window="w0", epoch=1, room="r0")
    watch.do("finish_turn", "a0", delivery=id, outcome="done")
    return id


def pages(watch, token):
    """`token` is that of p0, who owns a0."""
    headers = session_headers(token, watch.connection.port)
    for page in (
        "inbox",
        "item?id=unread/r0",
        "why",
        "why?wake={}",
        "room?id=r0",
        "agents",
        "cards",
        "report",
        "usage?by=month",
        "usage?by=session",
        "rooms",
        "settings",
    ):
        watch.call(f"page {page}", f"/panel/{page.format(_new_wake(watch))}", headers=headers)


def mcp_tools(watch, token):
    """`token` is that of a0."""
    id, room = secrets.token_hex(8), {"room": "r0"}
    calls = {
        "post_message": room | {"text": TEXTS[1]},
        "request_wake": room | {"id": id, "agent": "a0", "text": TEXTS[0]},
        "create_card": room | {"id": id, "title": TEXTS[0]},
        "assign_card": {"card": id, "assignee": "a0"},
        "start_card": {"card": id, "holder": id, "lease": YEAR},
        "heartbeat_card": {"card": id, "epoch": 1},
        "request_permission": room | {"id": id, "tool": "Bash", "input": {}, "card": id},
        "finish_card": {"card": id, "epoch": 1, "outcome": "done"},
        "no_reply": {"delivery": _answered_delivery(watch)},
        "get_card": {"card": id},
        "get_permission": {"permission": id},
        **dict.fromkeys(("mark_read", "get_room", "list_messages"), room),
    }
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    for name, arguments in (calls | {name: {} for name in TOOLS if name not in calls}).items():
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        answer = watch.call(f"MCP {name}", "/mcp", body, token, headers)
        if "error" in answer or answer["result"].get("isError"):
            raise SystemExit(f"{name}: {answer}")
    watch.do("cancel_wake", "a0", wake=id)


def command_lines(watch, server):
    """Those that answer at once. Importing, exporting and watching have benchmarks of their own."""
    id, wake = secrets.token_hex(8), _new_wake(watch)
    for each in (f"{id}-yes", f"{id}-no"):
        watch.do("request_permission", "a0", id=each, room="r0", tool="Bash", input={"command": "ls"})
    watch.do("request_wake", "p0", id=id, room="r0", agent="a0", text=TEXTS[0])
    watch.do("claim_wakes", "a0", id=id, window="w0", epoch=1, room="r0")
    watch.do("report_delivery", "a0", delivery=id, outcome="uncertain")
    for line in (
        "inbox --as reader",
        f"show {id}-yes --as p0",
        f"approve {id}-yes --as p0",
        f"deny {id}-no --as p0",
        f"resolve {id} dismiss --as p0",
        "send post_message room=r0 text=hello --as p0",
        "get wakes",
        f"why {wake}",
        "health",
        "status --as p0",
        "rules --as p0",
        "say --room r0 --as p0 hello",
        "log",
        "report",
        "report --by month",
        "link p0",
        "sign-out p0",
        "push list --as p0",
    ):
        start = time.perf_counter()
        subprocess.run([ATTENTION, *line.split()], env=server.env(), stdout=subprocess.DEVNULL, check=True)
        watch.times[f"attention {line if '--by' in line else line.split()[0]}"].append(
            (time.perf_counter() - start) * 1000
        )
