"""Everyday things that must end in neither a dead end nor a false statement, in a real browser."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, opened, press, sign_in, use


def visit(page, team, path):
    return go(page, f"{team.server.url}/panel/{path}")


def toast(page):
    return page.locator("#toast")


def policy(team):
    return team.get(f"/v1/agents/{team.nova}")["policy"]


def test_who_may_wake_it_takes_names_and_refuses_a_stranger_by_name(team, signed_in):
    page = visit(signed_in(team), team, "agents")
    page.locator("summary", has_text="Policy").click()
    for typed, ids in [("ben", [team.ben]), (f"@{team.cho}", [team.cho]), (f"{team.ben}, Cho", [team.ben, team.cho])]:
        page.get_by_label("Who may wake it").fill(typed)
        with page.expect_response("**/do/set_agent_policy"):
            press(page, "Save policy")
        expect(page.get_by_label("Who may wake it")).to_have_value("\n".join(ids))
        assert policy(team)["allowed_senders"] == ids

    page.get_by_label("Who may wake it").fill("Ben\nNobody Known")
    press(page, "Save policy")

    expect(toast(page)).to_have_text("Who may wake it: nobody in its rooms is called 'Nobody Known'.")
    assert policy(team)["allowed_senders"] == [team.ben, team.cho]


def test_a_rooms_buttons_work_while_messages_pour_in(team, signed_in):
    team.say()
    row, over = open_row(signed_in(team, size="phone"), "Ops"), threading.Event()

    def pour():
        for n in range(10**6):
            team.say("more " * (n % 30 + 1), f"m{n}", mentions=[team.ana])
            if over.wait(0.1):
                return

    (pouring := threading.Thread(target=pour)).start()
    try:
        mute = row.get_by_role("button", name="Mute", exact=True).element_handle()
        box = mute.bounding_box()
        press(row, "Snooze")
        expect(row.locator(".said")).to_have_count(8)
        expect(row.get_by_role("button", name="1 hour")).to_be_visible()
        row.page.keyboard.press("Escape")
        assert mute.bounding_box() == box
        row.page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
        expect(toast(row.page)).to_contain_text("Muted")
    finally:
        over.set()
        pouring.join()


def test_typed_input_stays_while_the_rest_of_an_agent_stays_live(team, signed_in):
    rooms = [team.room, team.add_room("Lab"), team.add_room("Shop")]
    for window in ("a", "b"):
        team.do("open_window", team.nova, id=team.id(window), lease=3600)
    page = visit(signed_in(team), team, "agents")
    page.locator("summary", has_text="Policy").click()
    page.get_by_label("Loop limit").fill("7")
    page.get_by_label("Window for Ops").select_option(label=team.id("a"))
    page.get_by_label("Window for Lab").select_option(label=team.id("b"))

    use(page.get_by_role("switch"))
    expect(page.locator(".agent header")).to_contain_text("Paused")
    press(page.locator("li", has_text="Ops"), "Hand off")
    expect(toast(page)).to_have_text("Handed off")
    expect(page.locator("li", has_text="Ops").get_by_role("button")).to_have_count(0)
    press(page.locator("li", has_text="Lab"), "Hand off")

    expect(toast(page)).to_contain_text("no window now rings for Shop")
    expect(page.locator("li", has_text="Shop")).to_contain_text("No window rings for it")
    expect(page.get_by_label("Loop limit")).to_have_value("7")
    team.do("set_agent_policy", team.ana, agent=team.nova, paused=False)
    team.do("request_wake", team.ana, id=team.id("w"), room=rooms[2], agent=team.nova, text="go")
    assert "handed to another room" in team.get(f"/v1/wakes/{team.id('w')}/why")["summary"]


def test_a_reason_survives_its_row_being_pushed_off_the_page(team, signed_in):
    early = [team.ask(f"p{n}.") for n in range(50)]
    team.do("snooze_item", team.ana, item=f"pending_permission/{early[0]}", seconds=600)
    id = team.ask("last")
    row = open_row(signed_in(team), "make last")
    row.get_by_label("Reason").fill("not today")

    with row.page.expect_response("**/item?*"):
        team.do("snooze_item", team.ana, item=f"pending_permission/{early[0]}", seconds=0)
    press(row, "Deny")

    assert team.answer_to(id)["message"] == "not today"


def test_a_cards_page_reassigns_and_cancels_even_over_budget(team, signed_in, size):
    other = team.id("atlas")
    team.do("set_account", account=other, kind="agent", name="Atlas", owner=team.ben)
    team.do("set_member", room=team.room, account=other)
    team.do("set_agent_policy", team.ben, agent=other, allowed_senders=[])
    card = team.card("Ship the thing")
    team.do("set_card_budget", team.ana, card=card, limit_usd="1")
    team.spend(card)
    page = visit(signed_in(team, team.cho, size=size), team, f"cards?card={card}")

    page.get_by_label("New assignee").select_option(label="Atlas")
    press(page, "Reassign")
    expect(toast(page)).to_contain_text("Atlas does not accept your wakes")
    assert team.get(f"/v1/cards/{card}")["assignee"] == team.nova
    page.get_by_label("New assignee").select_option(label="Ben")
    press(page, "Reassign")
    expect(page.locator(".facts")).to_contain_text("Ben")
    press(page, "Cancel card")
    expect(page.locator("#confirm-warning")).to_contain_text("Ship the thing")
    confirm(page)
    expect(page.locator(".facts")).to_contain_text("Cancelled")


def test_fifty_trees_are_each_listed_once_and_can_be_searched(team, signed_in):
    def card(title, parent=None):
        fields = {"id": team.id(title), "room": team.room, "title": title, "parent": parent and team.id(parent)}
        return {"command": "create_card", "actor": team.ana, **fields}

    parents = [f"Tree {n}" for n in range(50)]
    team.server.batch([card(each) for each in parents] + [card(f"{p} LEAF {n}", p) for n in range(9) for p in parents])
    team.server.batch([card(f"Twig {n}", "Tree 0") for n in range(490)])
    page, listed = visit(signed_in(team), team, "cards"), []
    for is_last in (False, True):
        expect(page.locator(".tree > li > .card .title").first).to_have_text("Tree 24" if is_last else "Tree 49")
        listed += page.locator(".tree > li > .card .title").all_inner_texts()
        if not is_last:
            page.get_by_role("link", name="Older").click()
    assert listed == parents[::-1]

    expect(page.get_by_text("Tree 0 LEAF 8")).to_be_hidden()
    page.get_by_text("Sub-cards: 499").click()
    expect(page.get_by_text("Tree 0 LEAF 8")).to_be_visible()
    for rest in (487, 399, 299, 199, 99):
        page.get_by_role("link", name=f"And {rest} more").click()
    expect(page.get_by_text("Twig 489")).to_be_visible()

    visit(page, team, "cards").get_by_label("Find a card").fill("tree 7 leaf")
    page.keyboard.press("Enter")
    expect(page.locator(".tree > li")).to_have_count(9)
    expect(page.locator(".tree > li").first).to_contain_text("Part of Tree 7")


def test_a_dismissed_lost_card_does_not_read_working(team, signed_in):
    card = team.card(lost_after=0.01)
    page = signed_in(team)
    press(open_row(page, "Ship it"), "Dismiss")
    expect(toast(page)).to_have_text("Dismissed")

    expect(visit(page, team, f"cards?card={card}").locator(".facts")).to_contain_text("No sign of life")


def test_the_report_and_its_csv_have_one_zone_after_the_browsers_has_changed(team, signed_in):
    team.spend(team.card())
    page = signed_in(team, timezone_id="Asia/Shanghai")
    (cookie,) = (each for each in page.context.cookies() if "zone" in each["name"])
    page.context.add_cookies([cookie | {"value": "America/Chicago"}])

    expect(visit(page, team, "report").locator(".weeks")).to_contain_text("Asia/Shanghai")
    expect(page.locator(".totals")).to_contain_text(re.compile(r"1 call\b"))
    page.context.add_cookies([cookie | {"value": "America/Chicago"}])
    with page.expect_request(re.compile(r"report\.csv.*tz=Asia%2FShanghai")):
        press(page, "CSV")
    expect(visit(page, team, "usage?month=this").locator(".caption")).to_contain_text("Asia/Shanghai")


def test_snoozing_past_a_requests_expiry_warns_and_can_be_undone(team, signed_in):
    team.ask(expires_in=600)
    page = signed_in(team)
    press(page, "Snooze")
    press(page, "1 hour")

    expect(toast(page)).to_contain_text("before you would see it again")
    press(page, "Undo")
    expect(page).to_have_title("(1) Inbox · Attention")


@pytest.mark.parametrize("lost", [1, 9])
def test_a_lost_answer_to_approve_ends_in_the_outcome(team, signed_in, lost):
    id, page = team.ask(), signed_in(team)
    page.goto(f"{team.server.url}/panel/inbox?item=pending_permission%2F{id}")
    page.route("**/do/decide_permission", lambda route: (route.fetch(), route.abort()), times=lost)
    press(page, "Approve")

    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.get_by_text("Approved").first).to_be_visible()
    expect(toast(page)).not_to_contain_text("try again")


def test_after_a_long_request_a_phone_shows_the_next(team, signed_in):
    team.ask("long", input={"command": "echo\n" * 300})
    for n in range(40):
        team.ask(f"p{n}.")
    page = signed_in(team, size="phone")
    press(page, "Approve")

    expect(page.locator(".head", has_text="make p0.")).to_be_in_viewport()
    expect(page.locator(".row.gone, .row.over").locator(".detail:visible")).to_have_count(0)
    expect(page.locator(".head", has_text="make p0.")).to_be_in_viewport()


def test_whatever_is_cut_short_says_so_and_can_be_reached(team, signed_in):
    for n in range(11):
        team.wake(f"wake {n}.", f"w{n}")
    for n in range(32):
        team.add_room(f"Room{n}")
    for n in range(102):
        item = f"pending_permission/{team.ask(f'p{n}.')}"
        team.do("snooze_item", team.ana, item=item, seconds=600 + n)
        if n < 101:
            team.do("withdraw_permission", team.nova, permission=team.id(f"p{n}."))
    page = signed_in(team)

    press(page, "All rooms")
    expect(page.locator("#room-choices")).to_contain_text("And 3 more")
    page.keyboard.press("Escape")
    open_row(page, "wake 0.").get_by_role("link", name="And 3 more").click()
    page.get_by_text("wake 10.").click()
    press(page, "Cancel this wake")
    confirm(page)
    expect(page.locator(".finding .tag")).to_have_text("Cancelled")
    expect(visit(page, team, "settings").get_by_text("make p101.")).to_be_visible()


def test_a_failed_turn_shows_its_detail_and_a_bystander_is_told_who_can_act(team, signed_in):
    wake, epoch = team.wake(), team.do("open_window", team.nova, id=team.window, lease=3600)["epoch"]
    team.do("claim_wakes", team.nova, id=team.id("d"), window=team.window, epoch=epoch)
    team.do("finish_turn", team.nova, delivery=team.id("d"), outcome="failed", detail="credit balance too low")
    expect(open_row(signed_in(team), "deploy it")).to_contain_text("credit balance too low")

    page = signed_in(team, team.ben)
    for path in (f"why?wake={wake}", f"inbox?item=blocked_delivery/{team.id('d')}"):
        expect(visit(page, team, path).locator(".who-can")).to_contain_text("Ana, the room's admins")
        expect(page.locator(".button", has_text="Resend")).to_have_count(0)


def test_a_read_only_session_is_told_why_it_has_no_buttons(team, new_browser):
    team.ask()
    page = sign_in(new_browser(), team.server, team.ana, read_only=True)

    expect(page.get_by_text("This session can only look")).to_be_visible()


def test_one_device_is_signed_out_alone(team, signed_in):
    iphone = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1"
    phone, page = signed_in(team, size="phone", user_agent=iphone), visit(signed_in(team), team, "settings")

    press(page.locator("li", has_text="iPhone · Safari"), "End")
    confirm(page)

    expect(phone.get_by_role("heading", name="Sign in to go on")).to_be_visible()
    expect(page.locator("[data-part=devices] li")).to_contain_text(["This one"])
    expect(page.locator("[data-part=devices] li")).to_have_count(1)
    link = team.server.url + team.do("issue_sign_in_link", account=team.ana)["path"]
    opened(phone).get_by_label("Or paste the link here").fill(link)
    phone.keyboard.press("Enter")
    use(phone.locator("#enter"))
    expect(phone.get_by_text("Nothing needs you")).to_be_visible()


def test_a_channels_language_is_changed_and_all_agents_are_resumed(team, signed_in, push_receiver):
    team.do("add_channel", team.ana, id=team.id("c"), url=f"ntfy://{push_receiver.address}/t")
    team.do("set_account", account=team.id("second"), kind="agent", owner=team.ana)
    page = visit(signed_in(team), team, "settings")
    page.get_by_label("Language of its pushes").select_option(label="中文")
    press(page, "Save")
    expect(toast(page)).to_have_text("Saved")
    assert team.get("/v1/channels", team.ana)["items"][0]["language"] == "zh"

    visit(page, team, "agents")
    for button, paused in (("Pause all", True), ("Resume all", False)):
        press(page, button)
        confirm(page)
        expect(page.get_by_role("switch", checked=paused)).to_have_count(2)


def test_it_installs_as_an_app_whose_icon_shows_the_badge(team, new_browser):
    page = new_browser("phone")
    page.add_init_script("navigator.setAppBadge = async (count) => (window.iconBadge = count)")
    sign_in(page, team.server, team.ana)
    team.ask()
    expect(page).to_have_title("(1) Inbox · Attention")

    manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["startUrl"]) == ([], f"{team.server.url}/panel/inbox")
    assert all(page.request.get(icon["url"]).ok for icon in manifest["manifest"]["icons"])
    assert page.evaluate("window.iconBadge") == 1


def test_a_long_agent_name_leaves_room_for_the_rooms(team, signed_in):
    team.do("set_account", account=team.nova, kind="agent", name="Nova " * 30)
    team.ask()

    where = signed_in(team, size="phone").locator(".head .where")

    assert where.evaluate("(it) => it.scrollWidth <= it.clientWidth && it.clientWidth > 0")
