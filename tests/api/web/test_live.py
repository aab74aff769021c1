"""The inbox while things happen around it, in a real browser."""

import re

from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, press, sign_in
from tests.support.process import ServerProcess


def test_items_and_the_badge_come_and_go_with_no_reload(team, signed_in, size):
    page = signed_in(team, size=size)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    id = team.ask("deploy")
    expect(page.locator(".head")).to_contain_text("make deploy")
    expect(page).to_have_title("(1) Inbox · Attention")
    team.do("withdraw_permission", team.nova, permission=id)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Inbox · Attention")
    assert page.evaluate("window.sameDocument")


def test_on_a_touch_screen_no_row_in_view_moves_by_itself(team, signed_in):
    team.say()
    team.wake()
    page = signed_in(team, size="phone")
    row = page.locator(".row.unread")
    box = row.bounding_box()
    team.do("cancel_wake", team.ana, wake=team.id("w"))
    team.ask("urgent")
    expect(page.locator("#fresh")).to_have_text("1 new")
    expect(page.locator(".row.gone")).to_contain_text("deploy it")
    assert row.bounding_box() == box
    press(page, "1 new")
    expect(page.locator(".head")).to_have_text([re.compile("make urgent"), re.compile("hello")])


def test_an_open_request_keeps_its_place_and_what_was_typed(team, signed_in, size):
    first, _ = team.ask("first"), team.ask("second")
    page = signed_in(team, size=size)
    row = open_row(page, "make second")
    row.get_by_label("Reason").fill("half a thought")
    approve = row.get_by_role("button", name="Approve", exact=True)
    box = approve.bounding_box()
    team.do("decide_permission", team.cho, permission=first, decision="denied")
    team.say("further down")
    expect(page.locator(".row.gone")).to_contain_text("make first")
    expect(page.get_by_text("further down")).to_be_visible()
    assert approve.bounding_box() == box
    expect(row.get_by_label("Reason")).to_have_value("half a thought")


def test_new_items_above_an_open_one_wait_behind_a_button(team, signed_in):
    team.say()
    page = signed_in(team)
    open_row(page, "hello")
    team.ask("urgent")
    press(page, "1 new")
    expect(page.locator(".head").first).to_contain_text("make urgent")
    expect(page.locator(".head").first).to_be_focused()


def test_a_tap_that_closes_a_menu_approves_nothing(team, signed_in):
    id = team.ask()
    page = signed_in(team, size="phone")
    press(page, "Snooze")
    page.get_by_role("button", name="Approve", exact=True).tap(position={"x": 20, "y": 20})
    expect(page.get_by_role("button", name="1 hour")).to_be_hidden()
    press(page, "Deny")
    assert team.answer_to(id)["decision"] == "denied"


def test_of_two_browsers_racing_one_wins_and_the_other_is_told_who(team, signed_in):
    id = team.ask()
    pages = {"Approve": signed_in(team, size="phone"), "Deny": signed_in(team, team.cho)}
    sent = []
    for button, page in pages.items():
        # Both have pressed before the server hears either.
        page.route("**/do/decide_permission", lambda route: sent.append(route))
        with page.expect_request("**/do/decide_permission"):
            press(page, button)
    while len(sent) < 2:
        page.wait_for_timeout(20)
    for route in sent:
        route.continue_()
    answer = team.answer_to(id)
    ana_won = answer["decided_by"] == team.ana
    assert answer["decision"] == ("approved" if ana_won else "denied")
    winner, loser = (pages["Approve"], pages["Deny"])[:: 1 if ana_won else -1]
    expect(loser.locator(".outcome")).to_contain_text("Approved by Ana" if ana_won else "Denied by Cho")
    expect(loser.locator("[data-command=decide_permission]:is(button)")).to_have_count(0)
    expect(winner.get_by_text("Nothing needs you")).to_be_visible()


def test_a_reader_sees_who_answered_without_pressing_anything(team, signed_in):
    id, delivery = team.ask(), team.block()
    page = signed_in(team)
    team.do("decide_permission", team.cho, permission=id, decision="denied", message="Not on a Friday")
    expect(page.locator(".outcome")).to_contain_text(re.compile("Denied by Cho.*Not on a Friday", re.DOTALL))
    row = open_row(page, "May not have arrived")
    team.do("resolve_delivery", team.cho, delivery=delivery, action="dismiss")
    expect(row.locator(".outcome")).to_have_text("Dismissed by Cho")


def test_it_says_while_the_server_is_away_and_catches_up_after_a_restart(make_team, signed_in, tmp_path):
    with ServerProcess(str(tmp_path / "ledger.db"), tmp_path) as server:
        team = make_team(server=server)
        id = team.ask("before")
        page = signed_in(team, size="phone")
        server.kill()
        expect(page.get_by_text("Connection lost")).to_be_visible()
        page.get_by_label("Reason").fill("typed in the dark")
        press(page, "Deny")
        expect(page.locator("#toast")).to_contain_text("No answer from the ledger")
        server.start()
        team.ask("after")
        expect(page.get_by_text("make after")).to_be_visible()
        expect(page.get_by_text("Connection lost")).to_be_hidden()
        press(page, "Deny")
        assert team.answer_to(id)["message"] == "typed in the dark"


def test_a_revoked_session_leaves_nothing_on_screen(team, signed_in):
    team.ask("private")
    page = signed_in(team)
    other = signed_in(team, size="phone")
    other.goto(f"{team.server.url}/panel/settings")
    press(other, "Sign out everywhere")
    confirm(other)
    expect(page.get_by_role("heading", name="Sign in to go on")).to_be_visible()
    assert "private" not in page.content()


def test_a_link_opens_its_item_even_beyond_the_first_page(team, signed_in):
    ids = [team.ask(f"p{n}") for n in range(52)]
    page = signed_in(team, size="phone")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".head")).to_have_count(2)
    page.goto(f"{team.server.url}/panel/inbox?item=pending_permission%2F{ids[-1]}")
    press(page.locator("#linked"), "Approve")
    expect(page.locator("#linked")).to_contain_text("Approved by Ana")
    assert team.answer_to(ids[-1])["decision"] == "approved"


def test_the_keyboard_alone_clears_the_inbox(team, signed_in):
    id = team.ask()
    team.say()
    page = signed_in(team)
    for key in ("j", "j", "e"):
        page.keyboard.press(key)
    expect(page.locator(".head")).to_have_count(1)
    for key in ("j", "Escape", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".head")).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("Tab")
    page.keyboard.type("ok je\n")
    assert team.get(f"/v1/permissions/{id}")["state"] == "pending"
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert team.answer_to(id)["message"] == "ok je"
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def test_a_read_only_session_is_offered_no_action(team, new_browser):
    team.ask()
    team.say()
    page = sign_in(new_browser(), team.server, team.ana, read_only=True)
    expect(page.locator(".code")).to_have_text("make p")
    for path in ("inbox", "agents", "settings"):
        go(page, f"{team.server.url}/panel/{path}")
        expect(page.locator("button[data-command]:enabled:visible")).to_have_count(0)


def test_tabs_in_the_background_share_one_stream_and_keep_their_badge(team, signed_in):
    context = signed_in(team).context
    tabs = []
    # More than the six connections that a browser opens to one host.
    for _ in range(7):
        tabs.append(tab := context.new_page())
        go(tab, f"{team.server.url}/panel/cards")
        tab.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    team.ask()
    for tab in tabs:
        expect(tab).to_have_title("(1) Cards · Attention")
