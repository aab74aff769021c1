"""Draws the README's picture and the app's icons. With `--all FOLDER`, a picture of every page instead."""

import argparse
import base64
import itertools
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import freezegun
from playwright.sync_api import sync_playwright

import tests.conftest  # noqa: F401 (it lets freezegun reach the writer's thread)
from tests.api.web.browser import SIZES, go, launch, sign_in
from tests.api.web.scene import Scene
from tests.support.in_process import InProcess, shared_app
from tests.support.process import ServerProcess

PICTURE = Path(__file__).parents[3] / "docs/images/panel.png"
STATIC = Path(__file__).parents[3] / "api/web/static"
LOCALES = {"en": "en-US", "zh": "zh-CN"}
ITEMS = {
    "edit": "pending_permission/p2",
    "question": "pending_permission/p3",
    "plan": "pending_permission/p4",
    "blocked": "blocked_delivery/d1",
    "stalled": "stalled_card/tax",
    "budget": "stalled_card/invoices",
    "queued": "queued_input/atlas/billing",
    "unread": "unread/design",
}
PAGES = {
    **{name: name for name in ("inbox", "why", "agents", "cards", "report", "settings", "sign-in")},
    **{name: f"inbox?item={item}" for name, item in ITEMS.items()},
    "wake": "why?wake=w1",
    "card": "cards?card=load",
    "found-cards": "cards?state=working",
    "usage": "usage?month=this",
    "room": "room?id=design",
    "message": "why?message=m1",
    "nothing-found": "why?at=2020-01-01T09:00",
    "empty": "inbox?room=design&kind=stalled_card",
}
SIDE_BY_SIDE = """
<body style="margin:0;width:1480px;height:860px;background:linear-gradient(135deg,#e9eafb,#f7eef3)">
<img src="{}" style="position:absolute;left:44px;top:44px;width:1060px;border-radius:14px;box-shadow:0 14px 50px #2224">
<img src="{}" style="position:absolute;left:1090px;top:84px;width:330px;border:9px solid #26262d;border-radius:38px;
  box-shadow:0 14px 50px #2226">
"""


@contextmanager
def staged(language):
    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/ledger.db"
        shared_app()
        start = datetime.now(UTC) - timedelta(minutes=45)
        frozen = freezegun.freeze_time(start, ignore=["ledger.store.writer_thread"], real_asyncio=True)
        with frozen as clock, InProcess(database, clock) as ledger:
            Scene(ledger, language).play()
        with ServerProcess(database, folder) as server:
            yield server


def visit(browser, server, language, theme, size, **options):
    looks = {"locale": LOCALES[language], "color_scheme": theme, "timezone_id": "Asia/Shanghai"}
    return sign_in(browser.new_context(**SIZES[size] | looks | options).new_page(), server, "sam")


def every_page(browser, servers, folder):
    for language, theme, size in itertools.product(LOCALES, ("light", "dark"), SIZES):
        page = visit(browser, servers[language], language, theme, size)
        for name, path in PAGES.items():
            url = f"{servers[language].url}/panel/{path}"
            page.goto(url) if name == "sign-in" else go(page, url)
            page.evaluate("document.querySelector('.fold')?.setAttribute('open', '')")
            page.screenshot(path=folder / f"{name}-{language}-{theme}-{size}.png", full_page=name not in ITEMS)
        page.context.close()


def for_the_readme(browser, servers):
    wide = {"viewport": {"width": 1100, "height": 800}, "device_scale_factor": 2}
    desktop = visit(browser, servers["en"], "en", "light", "desktop", **wide)
    phone = visit(browser, servers["zh"], "zh", "dark", "phone", device_scale_factor=2)
    shots = [f"data:image/png;base64,{base64.b64encode(each.screenshot()).decode()}" for each in (desktop, phone)]
    page = browser.new_page(viewport={"width": 1480, "height": 860})
    page.set_content(SIDE_BY_SIDE.format(*shots))
    page.screenshot(path=PICTURE)


def icons(browser):
    """The icon's picture, with the margin that a phone may cut away."""
    picture = (STATIC / "icon.svg").read_text().replace('viewBox="0 0 64 64"', 'viewBox="-6 -6 76 76"')
    for size in (192, 512):
        page = browser.new_page(viewport={"width": size, "height": size})
        page.set_content(f'<body style="margin:0;background:#4f52d9">{picture}')
        page.screenshot(path=STATIC / f"icon-{size}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER")
    folder = parser.parse_args().all
    with staged("en") as en, staged("zh") as zh, sync_playwright() as playwright:
        browser, servers = launch(playwright), {"en": en, "zh": zh}
        if folder:
            every_page(browser, servers, folder)
        else:
            for_the_readme(browser, servers)
            icons(browser)


if __name__ == "__main__":
    main()
