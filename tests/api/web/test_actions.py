"""Each action, in a real browser, on a phone and on a desktop."""

import csv
import re

from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, opened, press, use
from tests.support.process import eventually

PLAN = """# Migrate

3. rm -rf logs/*.log tmp/*.tmp, then edit src/__init__.py  and  `  a\\*b  `
3. [docs](https://a.example/x "title") <!-- quietly --> <b>&amp;</b>
   > ---
```sh -x
\tls
```"""


def expect_empty(page):
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()


def expect_ended(row):
    """It stays where it is, faded, while a tap could still land on what would take its place."""
    expect(row.and_(row.page.locator(":not(.gone)"))).to_have_count(0)


def go_to(page, name):
    use(page.get_by_role("navigation", name="Pages").get_by_role("link", name=name))
    expect(page.locator(".tabs [aria-current]")).to_have_accessible_name(re.compile(name))
    opened(page)


def test_each_answer_to_a_tool_request(team, signed_in, size):
    buttons = {"Approve": "approved", "Deny": "denied", "Deny and stop": "abort"}
    buttons["Approve this very call for the session"] = "approved_for_session"
    ids = [team.ask(f"p{n}") for n in range(4)]
    page = signed_in(team, size=size)
    for n, (button, decision) in enumerate(buttons.items()):
        row, reason = open_row(page, f"make p{n}"), "Not tonight 今晚不行" if decision == "denied" else None
        row.get_by_label("Reason").fill(reason or "")
        press(row, button)
        if decision in ("abort", "approved_for_session"):
            confirm(page)
        answer = team.answer_to(ids[n])
        assert (answer["decision"], answer["message"], answer["decided_by"]) == (decision, reason, team.ana)
        expect_ended(row)
    expect_empty(page)


def test_questions_and_a_plan(team, signed_in, size):
    questions = [
        {"question": "Which\r\nregion?", "options": [{"label": "East", "description": "near"}, {"label": "West"}]},
        {"question": "Which checks?", "multiSelect": True, "options": [{"label": "Lint"}, {"label": "测试"}]},
        {"question": "Which checks?", "options": ["No"]},
    ]
    asked = team.ask("q", tool="AskUserQuestion", kind="question", input={"questions": questions})
    plan = team.ask("plan", tool="ExitPlanMode", kind="plan", input={"plan": PLAN})
    page = signed_in(team, size=size)
    row = open_row(page, "region?")
    for label in ("East", "Lint", "测试", "No"):
        use(row.locator(".option", has_text=label))
        if label == "East":
            press(row, "Send answer")
            expect(page.locator("#toast")).to_have_text("Answer every question first.")
    row.get_by_label("Something else").last.fill("Tell Ben")
    press(row, "Send answer")
    expected = {"Which\r\nregion?": "East", "Which checks?": "Lint, 测试", "Which checks? (2)": "Tell Ben"}
    assert team.answer_to(asked)["answers"] == expected
    expect_ended(row)

    row = open_row(page, "Migrate")
    assert row.locator(".plan").inner_text() == PLAN
    press(row, "Approve")
    assert team.answer_to(plan)["decision"] == "approved"


def test_resend_after_its_warning_then_cancel_the_wake_and_dismiss_another(team, signed_in, size):
    delivery = team.block()
    page = signed_in(team, size=size)
    row = open_row(page, "May not have arrived")
    press(row, "Resend")
    expect(page.get_by_text("the work may be done twice")).to_be_visible()
    assert team.get(f"/v1/deliveries/{delivery}")["state"] == "blocked"
    confirm(page)
    expect_ended(row)
    assert team.get(f"/v1/deliveries/{delivery}")["state"] == "resent"

    press(open_row(go(page, page.url), "deploy it"), "Cancel this wake")
    confirm(page)
    expect(page.get_by_text("Nothing is queued here any more")).to_be_visible()
    assert team.get(f"/v1/wakes/{team.id('w')}")["state"] == "cancelled"

    team.suffix += "again"
    delivery = team.block("second try")
    page.reload()
    press(open_row(page, "second try"), "Dismiss")
    confirm(page)
    expect_empty(page)
    assert team.get(f"/v1/deliveries/{delivery}")["state"] == "dismissed"


def test_stalled_cards_are_dismissed_reassigned_cancelled_or_given_more_budget(team, signed_in, size):
    cards = {name: team.card(f"Card {name}", name, lost_after=0.01) for name in ("one", "two", "three")}
    dear = team.card("Card dear", "dear")
    team.do("set_card_budget", team.ana, card=dear, limit_usd="10")
    team.spend(dear)
    eventually(lambda: len(team.server.items(team.ana, "stalled_card")) == 4)
    page = signed_in(team, size=size)

    press(row := open_row(page, "Card one"), "Dismiss")
    expect_ended(row)
    (row := open_row(page, "Card two")).get_by_label("New assignee").select_option(label="Ben")
    press(row, "Reassign")
    expect_ended(row)
    press(row := open_row(page, "Card three"), "Cancel card")
    confirm(page)
    expect_ended(row)
    expect(row := open_row(page, "Card dear")).to_contain_text("$15.00 of $10.00")
    row.get_by_label("Budget in US dollars").fill("25.5")
    press(row, "Raise budget")
    expect_empty(page)

    one, two, three, dear = (team.get(f"/v1/cards/{id}") for id in (*cards.values(), dear))
    assert (one["stalled"], two["assignee"], three["state"], dear["budget_usd"]) == (
        None,
        team.ben,
        "cancelled",
        "25.5",
    )


def test_mark_read_mute_snooze_and_their_undoing(team, signed_in, size):
    for name in ("Quick", "Opened", "Noisy", "Later"):
        team.say(f"in {name}", name, room=team.add_room(name))
    page = signed_in(team, size=size)
    press(page, "Mark read: Quick")
    expect(page).to_have_title(re.compile(r"^\(3\)"))
    expect(page.locator(".row:not(.gone)")).to_have_count(3)
    for name, buttons in {"Opened": ["Mark read"], "Noisy": ["Mute"], "Later": ["Snooze", "1 hour"]}.items():
        row = open_row(page, name)
        for button in buttons:
            press(row, button)
        if name == "Later":
            press(page, "Undo")
            expect(page.locator("#toast")).to_have_text("Undone")
            page.reload()
            for button in buttons:
                press(open_row(page, name), button)
        expect_ended(row)
    assert team.server.items(team.ana) == []

    go_to(page, "Settings")
    for button in ("Show now", "Unmute"):
        press(go(page, page.url), button)
        expect(page.get_by_role("button", name=button)).to_have_count(0)
    assert {item["room_name"] for item in team.server.items(team.ana)} == {"Noisy", "Later"}


def test_filters_by_kind_and_room(team, signed_in, size):
    team.ask("here")
    team.ask("there", room=team.add_room("设计"))
    team.say()
    page = signed_in(team, size=size)
    use(page.get_by_role("link", name="Requests"))
    expect(page.locator(".head")).to_have_count(2)
    opened(page)
    press(page, "All rooms")
    page.get_by_label("Find a room").fill("设")
    expect(page.locator("#room-choices a:first-of-type")).to_have_text(["All rooms", "设计"])
    use(page.get_by_role("link", name="设计"))
    expect(page.locator(".head")).to_have_text([re.compile("make there")])
    expect(page).to_have_title(re.compile(r"^\(3\)"))


def test_pause_handoff_and_policy(team, signed_in, size):
    night = team.id("night")
    for window in (team.window, night):
        team.do("open_window", team.nova, id=window, lease=3600)
    team.wake()
    page = signed_in(team, size=size)
    go_to(page, "Agents")
    expect(page.get_by_text(f"Rings {team.window}")).to_be_visible()
    page.get_by_label("Window for Ops").select_option(label=night)
    press(page, "Hand off")
    expect(page.get_by_text(f"Rings {night}")).to_be_visible()

    use(page.locator("summary", has_text="Policy"))
    page.get_by_label("Deliveries a day").fill("40")
    page.get_by_label("Who may wake it").fill(f" {team.ben}\n\n{team.cho}")
    team.do("set_agent_policy", agent=team.nova, loop_limit=7)
    press(page, "Save policy")
    expect(page.get_by_text("Deliveries a day: 40")).to_be_visible()
    use(page.get_by_role("switch", name="Pause"))
    expect(page.get_by_role("switch", name="Pause")).to_be_checked()
    policy = team.get(f"/v1/agents/{team.nova}")["policy"]
    assert (policy["paused"], policy["allowed_senders"], policy["loop_limit"]) == (True, [team.ben, team.cho], 7)

    go_to(page, "Inbox")
    press(open_row(page, "Paused"), "Resume")
    eventually(lambda: not team.get(f"/v1/agents/{team.nova}")["policy"]["paused"])

    team.do("set_account", account=team.id("second"), kind="agent", owner=team.ana)
    go_to(page, "Agents")
    press(page, "Pause all")
    confirm(page)
    expect(page.get_by_role("switch", checked=True)).to_have_count(2)


def test_finding_a_wake_by_agent_and_local_time(team, signed_in, size):
    team.block(detail="timed out after 30 s")
    page = signed_in(team, size=size, timezone_id="Asia/Shanghai")
    go_to(page, "Why")
    page.get_by_label("Agent").select_option(label="Nova")
    page.get_by_label("Around").fill("2020-01-01T03:00")
    press(page, "Find")
    expect(page.get_by_text("No wake or message then")).to_be_visible()
    page.get_by_label("Around").fill(page.evaluate("new Date().toLocaleString('sv').slice(0, 16).replace(' ', 'T')"))
    press(page, "Find")
    expect(page.locator(".caption", has_text="Asia/Shanghai")).to_be_visible()
    use(page.get_by_role("link", name="deploy it"))
    expect(page.locator(".timeline")).to_contain_text("timed out after 30 s")
    use(page.get_by_role("link", name="Resend or dismiss"))
    expect(page.get_by_role("button", name="Dismiss", exact=True)).to_be_visible()


def test_cards_their_budget_and_the_report_with_its_csv(team, signed_in, size):
    parent = team.card("发布")
    team.spend(team.card("Write the notes", "child", parent))
    team.spend(parent, "second")
    page = signed_in(team, size=size)
    go_to(page, "Cards")
    expect(page.locator(".tree .figure")).to_have_text(["$30.00", "$15.00"])
    use(page.get_by_role("link", name="发布"))
    page.wait_for_url("**/cards?card=*")
    for typed, limit in (("99", "99"), ("", None)):
        page.get_by_label("Budget in US dollars").fill(typed)
        press(page, "Set budget")
        confirm(page)
        expect(page.locator("dd", has_text="$99.00")).to_have_count(int(bool(limit)))
        assert team.get(f"/v1/cards/{parent}")["budget_usd"] == limit

    go_to(page, "Report")
    expect(page.locator(".chart h2")).to_have_text(["By day", "By card", "By model"])
    expect(page.get_by_role("row", name="Total")).to_contain_text("$30.00")
    with page.expect_download() as download:
        press(page, "CSV")
    cells = {cell for row in csv.reader(download.value.path().read_text("utf-8-sig").splitlines()) for cell in row}
    assert {"发布", "Write the notes"} <= cells
    use(page.get_by_label("Week before"))
    expect(page.get_by_text("No usage this week")).to_be_visible()


def test_channels_language_theme_and_signing_out(team, signed_in, size, push_receiver):
    page = signed_in(team, size=size)
    go_to(page, "Settings")
    press(page, "Add a channel")
    use(page.get_by_label("Address"))
    page.get_by_label("Address").fill("not an address")
    press(page, "Add")
    expect(page.locator("#toast .failed")).to_be_visible()
    page.get_by_label("Address").fill(f"ntfy://{push_receiver.address}/secret{team.suffix}")
    page.get_by_label("Name").fill("Pocket")
    press(page, "Add")
    press(page, "Test")
    eventually(lambda: any(f"secret{team.suffix}".encode() in each.body for each in push_receiver.received))
    assert f"secret{team.suffix}" not in page.content()
    press(page, "Remove")
    confirm(page)
    expect(page.get_by_text("Pocket")).to_have_count(0)

    press(page, "Dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 19, 22)")
    opened(page)
    press(page, "中文")
    expect(page.get_by_role("heading", level=1)).to_have_text("设置")
    opened(page)
    (token,) = (cookie["value"] for cookie in page.context.cookies() if "session" in cookie["name"])
    press(page, "退出登录")
    confirm(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("请先登录")
    assert team.server.fetch("/v1/me", token=token).status_code == 401
