"""How long the panel's inbox takes to open with 50 items and with 5,000, over HTTP and in Chromium."""

import argparse
import statistics
import time

from playwright.sync_api import sync_playwright

from tests.api.web.browser import SIZES, go, launch, session_headers, sign_in
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import print_table, print_target, scratch

SMALL = 50
AS_FAST = 1.25


def fill(server, person, items):
    """Three requests, a queued lane and an unread room in every five items. Both first pages hold all requests."""
    agent = f"{person}-agent"
    commands = [
        {"command": "set_account", "account": person, "kind": "person"},
        {"command": "set_account", "account": agent, "kind": "agent", "owner": person},
    ]
    rooms = 1 if items == SMALL else items // 5
    for n in range(rooms):
        room = {"room": f"{person}-{n}"}
        commands += [{"command": "set_room", **room}]
        commands += [{"command": "set_member", "account": each, **room} for each in (person, agent, "ben")]
        commands += [{"command": "post_message", "actor": "ben", "id": room["room"], "text": "Status?", **room}]
    for n in range(items - 2 * rooms):
        asked = {"id": f"{person}-{n}", "room": f"{person}-{n % rooms}", "input": {"command": f"make step-{n}"}}
        commands += [{"command": "request_permission", "actor": agent, "tool": "Bash", **asked}]
    for start in range(0, len(commands), 1000):
        server.batch(commands[start : start + 1000])
    assert sum(server.get("/v1/inbox", person)["counts"].values()) == items


def over_http(server, headers):
    start = time.perf_counter()
    server.http.get("/panel/inbox", headers=headers).raise_for_status()
    return (time.perf_counter() - start) * 1000


def in_browser(server, page):
    loaded = float(go(page, f"{server.url}/panel/inbox").get_attribute("html", "data-opened"))
    page.goto("about:blank")
    return loaded


def in_turns(measure, subjects, rounds):
    """Alternating, so that a busy moment on the machine costs both the same."""
    return [statistics.median(times) for times in zip(*(map(measure, subjects) for _ in range(rounds)), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--items", type=int, default=5000)
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, database), InstalledServer(database("panel"), folder) as server:
        server.given_a_team()
        for person, items in (("few", SMALL), ("many", options.items)):
            fill(server, person, items)
        with sync_playwright() as playwright:
            browser = launch(playwright)
            pages = [sign_in(browser.new_page(**SIZES["phone"]), server, person) for person in ("few", "many")]
            opened = in_turns(lambda page: in_browser(server, page), pages, 101)
        sessions = [session_headers(server.token_for(person), server.port) for person in ("few", "many")]
        served = in_turns(lambda headers: over_http(server, headers), sessions, 101)
    rows = [["The page over HTTP", *served], ["Loaded in Chromium", *opened]]
    print_table(["Median, ms", f"{SMALL} items", f"{options.items:,} items"], rows)
    for name, few, many in rows:
        print_target(f"{name}, large against small", many / few, AS_FAST, "x")


if __name__ == "__main__":
    main()
