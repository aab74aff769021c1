"""The system's Chromium, and a person signed in to the panel with it."""

import re
import shutil

SIZES = {
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 860}},
}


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
    return page


def press(scope, name):
    """By the name that a screen reader would give, and with a finger where there is a touch screen."""
    disclosure = scope.locator("summary", has_text=re.compile(f"^{re.escape(name)}(\\d.*)?$"))
    use(scope.get_by_role("button", name=name, exact=True).or_(disclosure).first)


def use(target):
    target.tap() if target.page.viewport_size == SIZES["phone"]["viewport"] else target.click()


def open_row(page, text):
    row = page.locator("#list .row").filter(has=page.locator(".head", has_text=text))
    if row.locator(".head").get_attribute("aria-expanded") == "false":
        use(row.locator(".head"))
    row.locator(".detail").wait_for()
    return row
