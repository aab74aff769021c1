"""Reading and replying, and asking why nobody answered, in a real browser."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.api.web.browser import go, open_row, opened, press, use


def visit(page, team, path):
    return go(page, f"{team.server.url}/panel/{path}")


def newest(team):
    return team.get(f"/v1/rooms/{team.room}/messages")["items"][0]


def test_a_room_opens_at_an_old_mention_and_a_reply_wakes_the_agent(team, signed_in, size):
    for n in range(150):
        team.say(f"line {n}.", f"m{n}", mentions=[team.ana] if n == 20 else [])
    page = signed_in(team, size=size)
    use(open_row(page, "line 149.").get_by_role("link", name="Open the room"))

    expect(page.locator("#aim")).to_contain_text("line 20.")
    expect(page.locator("#aim")).to_be_in_viewport()
    use(page.get_by_role("link", name="First unread"))
    expect(page.locator(".message").first).to_contain_text("line 0.")
    press(opened(page), "@Nova")
    page.keyboard.type("go on")
    press(page, "Send")

    expect(page.locator(".message").last).to_contain_text("@Nova go on")
    assert (newest(team)["text"], newest(team)["mentions"]) == ("@Nova go on", [team.nova])
    assert team.get("/v1/wakes", agent=team.nova)["items"][0]["from_owner"]


def test_a_room_follows_new_messages_and_keeps_a_half_typed_reply(team, signed_in):
    page = visit(signed_in(team), team, f"room?id={team.room}")
    page.get_by_label("Your reply").fill("half a")
    team.say("meanwhile")
    expect(page.locator(".message")).to_contain_text(["meanwhile"])
    page.keyboard.type(" thought\n")
    expect(page.get_by_label("Your reply")).to_have_value("")
    expect(page.locator(".message")).to_have_count(2)
    page.keyboard.type("and another\n")

    expect(page.locator(".message .text")).to_have_text(["meanwhile", "half a thought", "and another"])
    assert team.server.items(team.ana) == []


def test_a_finished_turn_is_answered_from_its_row(team, signed_in):
    team.do("start_turn", team.nova, id=team.id("t"), room=team.room, session="s", title="Migrate")
    team.do("finish_turn", team.nova, turn=team.id("t"), outcome="done", reply="Shall I go on?")
    row = open_row(signed_in(team, size="phone"), "Nova")
    row.get_by_label("Your reply").fill("Yes")
    press(row, "Send")

    expect(row.page.locator("#toast")).to_contain_text("Sent")
    assert (newest(team)["text"], newest(team)["mentions"]) == ("Yes", [team.nova])


def test_a_mirrored_room_links_to_its_platform_instead(team, signed_in):
    team.do("set_room", room=team.room, mirrored=True, url="https://chat.example/r?m={message}")
    team.say()
    page = visit(signed_in(team), team, f"room?id={team.room}")

    expect(page.get_by_role("link", name="Open in the chat")).to_have_attribute(
        "href", re.compile(f"m={team.id('m')}$")
    )
    expect(page.get_by_role("link", name="Reply in the chat")).to_be_visible()
    expect(page.get_by_label("Your reply")).to_have_count(0)


def test_a_message_that_woke_nobody_says_why_from_the_room_and_from_a_search(team, signed_in):
    team.do("set_agent_policy", team.ana, agent=team.nova, allowed_senders=[])
    team.say("please deploy", mentions=[team.nova])
    page = visit(signed_in(team, team.ben, timezone_id="UTC"), team, f"room?id={team.room}")
    page.get_by_role("link", name="Why did nobody answer?").click()
    expect(page.get_by_text("not among those allowed to wake Nova")).to_be_visible()

    for agent in (team.nova, ""):
        visit(page, team, f"why?agent={agent}&at={datetime.now(UTC):%Y-%m-%dT%H:%M}")
        expect(page.locator(".found")).to_contain_text(re.compile("Sender not allowed.*please deploy"))


def test_an_empty_search_names_its_range_and_offers_a_wider_one_in_both_directions(team, signed_in):
    team.wake("two hours later")
    earlier = datetime.fromtimestamp(datetime.now(UTC).timestamp() - 7200, UTC)
    page = visit(signed_in(team, timezone_id="UTC"), team, f"why?agent=&at={earlier:%Y-%m-%dT%H:%M}")
    expect(page.locator(".empty")).to_contain_text(re.compile(r"From .*\d:\d\d, until .*\d:\d\d · UTC"))

    page.get_by_role("link", name="to either side").click()
    page.get_by_text("two hours later").click()

    expect(page.locator(".timeline small").first).to_contain_text("Ana")
