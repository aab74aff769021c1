"""No tap aimed at one thing acts on another. Each taps a spot on the screen, as a finger does, and not an element."""

import pytest
from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, opened, press, spot_of, tap

UNDER = "([x, y]) => document.elementFromPoint(x, y).closest('button')?.textContent.trim() ?? null"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def commands_sent(page):
    sent = []
    page.on("request", lambda request: "/do/" in request.url and sent.append(request.post_data_json))
    return sent


def test_a_row_that_opens_or_closes_keeps_its_head_under_the_finger(team, signed_in):
    for n in range(10):
        team.ask(f"p{n}")
    page = signed_in(team, size="phone")
    sent = commands_sent(page)
    for n in (1, 4, 9):
        head = page.locator(".head", has_text=f"make p{n}")
        spot, box = spot_of(head), head.bounding_box()
        for expanded in ("true", "false", "true"):
            tap(page, spot)
            expect(head).to_have_attribute("aria-expanded", expanded)
            assert head.bounding_box() == box
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    box = head.bounding_box()
    tap(page, spot_of(head))
    expect(head).to_have_attribute("aria-expanded", "false")
    assert (head.bounding_box(), sent) == (box, [])


def test_an_answered_row_keeps_its_room_so_the_next_does_not_come_up(team, signed_in):
    first, _ = team.ask("first"), team.ask("second")
    page = signed_in(team, size="phone")
    below, sent = open_row(page, "make second"), commands_sent(page)
    row = open_row(page, "make first")
    spot, box = spot_of(button(row, "Approve")), below.bounding_box()
    tap(page, spot)
    expect(page.locator(".row.gone.over")).to_contain_text("Approved by Ana")
    tap(page, spot)
    assert (page.evaluate(UNDER, spot), below.bounding_box()) == (None, box)
    assert sent == [{"permission": first, "decision": "approved"}]


def test_the_error_toast_takes_its_tap_and_what_it_covered_asks_first(team, signed_in):
    team.ask(input={"command": "echo\n" * 40})
    page = signed_in(team, size="phone")
    page.route("**/do/*", lambda route: route.abort())
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    tap(page, spot_of(button(page, "Deny")))
    toast = page.locator("#toast .failed")
    expect(toast).to_be_visible()
    # Room below, so that Approve can be brought under the toast wherever that is.
    page.evaluate("document.body.style.paddingBottom = '900px'")
    (x, y), (_, toast_y) = spot_of(button(page, "Approve")), spot_of(toast)
    page.evaluate("(by) => scrollBy(0, by)", y - toast_y)
    sent = commands_sent(page)
    tap(page, (x, toast_y))
    expect(toast).to_have_count(0)
    assert page.evaluate(UNDER, (x, toast_y)) == "Approve"
    for _ in range(3):
        tap(page, (x, toast_y))
        expect(page.locator("#confirm")).to_contain_text("just come under your finger")
    assert sent == []


def test_remove_asks_away_from_the_finger_and_removes_one_channel(team, signed_in, push_receiver):
    for name in ("Pocket", "Desk"):
        team.do("add_channel", team.ana, id=team.id(name), url=f"ntfy://{push_receiver.address}/{name}", label=name)
    page = go(signed_in(team, size="phone"), f"{team.server.url}/panel/settings")
    sent, spot = commands_sent(page), spot_of(button(page.locator("li", has_text="Pocket"), "Remove"))
    for _ in range(3):
        tap(page, spot)
    expect(page.locator("#confirm h2")).to_have_text("Pocket")
    assert sent == []
    spot = spot_of(page.locator("#confirm [value=yes]"))
    tap(page, spot)
    expect(page.locator("li", has_text="Pocket")).to_have_count(0)
    tap(page, spot)
    assert sent == [{"channel": team.id("Pocket")}]


@pytest.mark.parametrize("by", ["this finger", "another device"])
def test_a_button_that_takes_anothers_place_asks_first(team, signed_in, by):
    for name in ("A", "B"):
        team.do("mute_room", team.ana, room=team.add_room(name), muted=True)
    page = go(signed_in(team, size="phone"), f"{team.server.url}/panel/settings")
    spot = spot_of(button(page, "Unmute").first)
    if by == "this finger":
        tap(page, spot)
    else:
        team.do("mute_room", team.ana, room=team.id("A"), muted=False)
    expect(button(page, "Unmute")).to_have_count(1)
    tap(page, spot)
    expect(page.locator("#confirm h2")).to_have_text("B")
    confirm(page)
    expect(button(page, "Unmute")).to_have_count(0)


def test_a_second_tap_on_sign_in_does_not_approve_on_the_page_that_it_opens(team, signed_in, new_browser):
    id = team.ask()
    spot = spot_of(button(signed_in(team, size="phone"), "Approve"))
    page = new_browser("phone")
    page.goto(team.server.url + team.do("issue_sign_in_link", account=team.ana)["path"])
    # Where the two meet depends on the screen and on the request's length.
    page.locator("#enter").evaluate(
        "(it, by) => it.style.translate = `0 ${by}px`", spot[1] - spot_of(page.locator("#enter"))[1]
    )
    tap(page, spot)
    page.wait_for_url("**/panel/inbox")
    tap(opened(page), spot)
    expect(page.locator("#confirm")).to_contain_text("make p")
    press(page, "Go back")
    assert team.get(f"/v1/permissions/{id}")["state"] == "pending"
    tap(page, spot)
    assert team.answer_to(id)["decision"] == "approved"


def test_taps_on_buttons_that_stayed_where_they_were_ask_nothing(team, signed_in):
    ids = team.ask("first"), team.ask("second")
    page = signed_in(team, size="phone", viewport={"width": 390, "height": 1600})
    rows = [open_row(page, text) for text in ("make second", "make first")]
    for spot in [spot_of(button(row, "Approve")) for row in rows]:
        tap(page, spot)
    assert [team.answer_to(id)["decision"] for id in ids] == ["approved", "approved"]
