"""The system's Chromium, and a person signed in to the panel with it."""

import hmac
import re
import shutil

from playwright.sync_api import expect

from tests.support.driver import SERVICE_TOKEN

SIZES = {
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 860}},
}
AIM_AFRESH = "() => addEventListener('click', () => dispatchEvent(new Event('wheel')), { capture: true, once: true })"


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch(playwright):
    # Nothing but this machine resolves, so the browser's own background services reach no other host.
    local = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    return playwright.chromium.launch(executable_path=find_chromium(), args=[local])


def sign_in(page, server, account, **fields):
    page.goto(server.url + server.do("issue_sign_in_link", account=account, **fields)["path"])
    page.click("#enter")
    page.wait_for_url("**/panel/inbox")
    return opened(page)


def opened(page):
    """A page fills itself after it has loaded."""
    page.wait_for_selector("html[data-opened]", state="attached")
    return page


def go(page, url):
    page.goto(url)
    return opened(page)


def session_headers(token, port=None, service_token=SERVICE_TOKEN):
    """What a page sends, for a test with no browser. Any account's token serves as a session."""
    key = hmac.digest(service_token.encode(), token.encode(), "sha256").hex()
    return {"Cookie": f"attention-session{f'-{port}' if port else ''}={token}", "X-Attention-Key": key}


def press(scope, name):
    """By the name that a screen reader would give, and with a finger where there is a touch screen."""
    disclosure = scope.locator("summary", has_text=re.compile(f"^{re.escape(name)}(\\d.*)?$"))
    use(scope.get_by_role("button", name=name, exact=True).or_(disclosure).first)


def confirm(page):
    """Says yes to the dialog that a wide or final action opens."""
    use(page.locator("#confirm [value=yes]"))


def use(target):
    """As someone who has scrolled to it and aimed.

    Playwright scrolls with no wheel, by an amount that depends on timing. A button could so land on the spot of the
    last press, and the page would ask whether it was meant. test_taps.py covers that question.
    """
    target.evaluate(AIM_AFRESH)
    target.tap() if target.page.viewport_size == SIZES["phone"]["viewport"] else target.click()


def spot_of(target):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tap(page, spot):
    """After the moment in which a new button takes no taps, so that no test passes by being quick."""
    expect(page.locator(".arriving")).to_have_count(0)
    page.touchscreen.tap(*spot)


def open_row(page, text):
    row = page.locator("#list .row").filter(has=page.locator(".head", has_text=text))
    if row.locator(".head").get_attribute("aria-expanded") == "false":
        use(row.locator(".head"))
    row.locator(".detail").wait_for()
    return row
