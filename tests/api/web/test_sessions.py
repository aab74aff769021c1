"""Whose window it is, and what the cookie alone is worth, in a real browser."""

import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, opened, press, session_headers, sign_in
from tests.support.receivers import HttpReceiver


@contextmanager
def prefix_proxy(server):
    """Serves the ledger under /ledger, and nowhere else."""

    def relay(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                data = re.sub(rb"^(GET|POST) (?:/ledger(/)|/)", lambda it: it[1] + (b" /" if it[2] else b" /no/"), data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def handle(browser, *_):
        with socket.create_connection(("127.0.0.1", server.port)) as ledger:
            threading.Thread(target=relay, args=(ledger, browser), daemon=True).start()
            relay(browser, ledger)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}/ledger"
        finally:
            proxy.shutdown()


def test_another_port_is_handed_the_cookie_and_reads_nothing_with_it(team, signed_in):
    id = team.ask("private")
    page = signed_in(team)
    with HttpReceiver() as neighbour:
        page.goto(f"http://{neighbour.address}/panel/")
        cookie = neighbour.received[0].headers["cookie"]
    assert "attention-session" in cookie
    for path in ("inbox", f"item?id=pending_permission/{id}", "stream?rows=true", "report.csv"):
        answer = team.server.http.get(f"/panel/{path}", headers={"Cookie": cookie, "Accept": "text/html"})
        assert (answer.status_code, "private" in answer.text) == (200 if path == "inbox" else 401, False)
    page.go_back()
    expect(page.locator(".code")).to_have_text("make private")


def test_a_second_sign_in_ends_the_first_windows_session(team, signed_in):
    team.ask("private")
    first = signed_in(team)
    (token,) = (cookie["value"] for cookie in first.context.cookies() if "session" in cookie["name"])
    second = sign_in(first.context.new_page(), team.server, team.cho)
    expect(first.get_by_role("heading", name="Someone else has signed in")).to_be_visible()
    assert "private" not in first.content()
    assert team.server.http.get("/panel/rooms", headers=session_headers(token, team.server.port)).status_code == 401
    first.goto(f"{team.server.url}/panel/settings")
    press(first, "Go on as this person")
    expect(first.locator(".me")).to_contain_text("Cho")

    # The same person again, as when a chat platform opens the panel twice.
    sign_in(second, team.server, team.cho)
    team.ask("later")
    expect(first.get_by_text("make later")).to_be_visible()

    press(go(second, f"{team.server.url}/panel/settings"), "Sign out")
    confirm(second)
    for page in (first, second):
        expect(page.get_by_role("heading", name="Sign in to go on")).to_be_visible()


def test_a_path_prefix_a_link_to_an_item_and_a_reload(team, new_browser):
    id, page = [team.ask(f"p{n}") for n in range(20)][-1], new_browser("phone")
    with prefix_proxy(team.server) as address:
        page.goto(address + team.do("issue_sign_in_link", account=team.ana)["path"])
        press(page, "Sign in")
        page.wait_for_url(f"{address}/panel/inbox")
        go(page, f"{address}/panel/inbox?item=pending_permission%2F{id}")
        expect(page.locator(".code")).to_have_text("make p19")
        page.evaluate("scrollTo(0, 300)")
        page.reload()
        assert opened(page).evaluate("scrollY") == 300
        press(page, "Approve")
        expect(page).to_have_title("(19) Inbox · Attention")
        page.close()
