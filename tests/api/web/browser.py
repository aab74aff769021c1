"""The system's Chromium, and a person signed in to the panel with it."""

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
