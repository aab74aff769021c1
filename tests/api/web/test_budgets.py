"""Raising a budget, in a real browser."""

from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, press, spot_of, tap


def test_an_owner_who_cannot_read_every_sub_card_sees_the_true_figure_and_lowers_nothing(team, signed_in):
    orbit, part = team.id("orbit"), team.id("part")
    team.do("set_account", account=orbit, kind="agent", owner=team.ben)
    team.do("set_member", room=team.room, account=orbit)
    card = team.card()
    team.do("create_card", orbit, id=part, room=team.room, title="Unreadable", parent=card, assignee=orbit)
    team.do("remove_member", room=team.room, account=team.ana)
    team.do("set_card_budget", card=card, limit_usd="20")

    def spend(name):
        team.do("record_usage", orbit, id=team.id(name), model="claude-opus-4-1", card=part, input=1_000_000)

    def limit():
        return team.get(f"/v1/cards/{card}")["budget_usd"]

    team.spend(card)
    spend("one")
    page = signed_in(team, size="phone")
    row = open_row(page, "Ship it")
    expect(row).to_contain_text("$30.00 of $20.00")
    field = row.get_by_label("Budget in US dollars")
    field.fill("40")
    spend("two")
    expect(row).to_contain_text("$45.00 of $20.00")
    press(row, "Raise budget")
    expect(page.locator("#toast")).to_contain_text("still over budget: it has cost $45.00 of $40.00")
    expect(field).to_have_value("68")

    # Someone else raises it while this press is on its way.
    page.route("**/do/*", lambda route: (team.do("set_card_budget", card=card, limit_usd="100"), route.continue_()))
    tap(page, spot_of(row.get_by_role("button", name="Raise budget")))
    confirm(page)  # the same spot now holds another figure
    expect(page.locator("#toast")).to_contain_text("Someone has just changed this")
    assert limit() == "100"
    page.unroute("**/do/*")

    go(page, f"{team.server.url}/panel/cards?card={card}")
    expect(page.locator(".facts dd")).to_contain_text(["$45.00", "$100.00"])
    assert "Unreadable" not in page.content()
    page.get_by_label("Budget in US dollars").fill("10")
    press(page, "Set budget")
    expect(page.locator("#confirm")).to_contain_text("This lowers the limit")
    assert limit() == "100"
    confirm(page)
    expect(page.locator("#toast")).to_contain_text("still over budget: it has cost $45.00 of $10.00")
