"""The panel behind an HTTPS proxy with a path prefix: in another site's frame, and in WebKit."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.support.wait import WebDriverWait

from tests.api.web.browser import press
from tests.support.needs import need
from tests.support.postgres import free_port
from tests.support.process import ServerProcess, environment
from tests.support.tls import https_proxy, listening


@pytest.fixture
def proxied(make_team, tmp_path):
    port = free_port()
    with (
        ServerProcess(str(tmp_path / "l.db"), tmp_path, ATTENTION_FRAME_ORIGINS=f"https://localhost:{port}") as server,
        https_proxy(tmp_path, server.url, port) as address,
    ):
        yield make_team(server=server), address


def test_in_another_sites_frame_a_person_signs_in_approves_and_replies(proxied, new_browser):
    team, address = proxied
    page = new_browser(ignore_https_errors=True)
    page.goto(address.replace("127.0.0.1", "localhost").replace("/ledger", "/chat"))
    link = address + team.do("issue_sign_in_link", account=team.ana)["path"]
    page.locator("iframe").evaluate("(frame, link) => (frame.src = link)", link)
    panel = page.frame_locator("iframe")
    panel.locator("#enter").click()
    expect(panel.get_by_text("Nothing needs you")).to_be_visible()

    id = team.ask("deploy")
    panel.get_by_text("make deploy").click()
    press(panel, "Approve")
    assert team.answer_to(id)["decision"] == "approved"
    page.locator("iframe").evaluate("(frame, link) => (frame.src = link)", f"{address}/panel/room?id={team.room}")
    panel.get_by_label("Your reply").fill("from the frame")
    press(panel, "Send")
    expect(panel.locator(".message")).to_contain_text(["from the frame"])


@contextmanager
def webkit(home):
    driver, screen = (need(shutil.which(name), name) for name in ("WebKitWebDriver", "Xvfb"))
    told, telling = os.pipe()
    with subprocess.Popen([screen, "-displayfd", str(telling), "-nolisten", "tcp"], pass_fds=[telling]) as display:
        try:
            with os.fdopen(told) as number:
                env, port = environment(home, DISPLAY=f":{number.readline().strip()}"), free_port()
            options = webdriver.WebKitGTKOptions()
            options.accept_insecure_certs = True
            with (
                listening([driver, f"--port={port}"], port, env=env),
                webdriver.Remote(f"http://127.0.0.1:{port}", options=options) as browser,
            ):
                yield browser
        finally:
            os.close(telling)
            display.terminate()


def test_in_webkit_a_person_approves_replies_and_edits_a_live_page(proxied, tmp_path):
    team, address = proxied
    team.say("hello there")
    team.card("A parent")
    team.card("Its child", "d", parent=team.id("c"))
    with webkit(tmp_path) as browser:
        wait = WebDriverWait(browser, 60, 0.05, ignored_exceptions=[WebDriverException]).until

        def find(selector):
            return browser.find_element("css selector", selector)

        def click(selector):
            wait(lambda _: find(f"{selector}:not(.arriving)").click() is None)

        def shows(text, path=None):
            if path:
                browser.get(f"{address}/panel/{path}")
            wait(lambda _: text in find("html[data-opened] body").get_property("innerText"))

        browser.get(address + team.do("issue_sign_in_link", account=team.ana)["path"])
        click("#enter")
        shows("hello there")
        id = team.ask("deploy", tool="Edit", input={"file_path": "a", "old_string": "x\ny", "new_string": "x\nz"})
        wait(lambda _: browser.title.startswith("(2)"))
        shows("Approve", "inbox")
        click("button.primary[data-command=decide_permission]")
        assert team.answer_to(id)["decision"] == "approved"

        shows("hello there", f"room?id={team.room}")
        find("textarea").send_keys("half a")
        team.say("meanwhile", "m2")
        shows("meanwhile")
        browser.switch_to.active_element.send_keys(" thought")
        click("button[data-command=post_message]")
        shows("half a thought")

        shows("Policy", "agents")
        click(".fold summary")
        find("[name=loop_limit]").clear()
        find("[name=loop_limit]").send_keys("7")
        click(".switch")
        shows("Paused")
        assert find("[name=loop_limit]").get_property("value") == "7"
        for path, text in {"cards": "Its child", "why": "Around", "report": "No usage", "settings": "This one"}.items():
            shows(text, path)
