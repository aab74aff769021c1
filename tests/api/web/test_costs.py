from playwright.sync_api import expect

from tests.api.web.browser import press, sign_in, use


def test_a_budget_is_set_on_the_agents_page_and_raised_from_its_item(team, new_browser):
    page = new_browser()
    sign_in(page, team.server, team.ana)
    page.get_by_role("link", name="Agents").first.click()
    page.get_by_label("Budget in US dollars").fill("10")
    press(page, "Save")
    expect(page.get_by_text("$0.00 of $10.00")).to_be_visible()

    team.spend(None)
    page.get_by_role("link", name="Deal with it").click()
    page.get_by_label("Budget in US dollars").fill("16")
    press(page, "Save")
    page.locator(".row.near_budget .head").click()
    use(page.get_by_role("button", name="Dismiss"))
    expect(page.locator(".row.near_budget")).to_have_count(0)
    assert team.get(f"/v1/agents/{team.nova}")["unavailable"] is None


def test_the_report_turns_to_any_period_and_is_ordered_for_mondays(team, new_browser):
    team.spend(team.card("Ship it"))
    page = new_browser()
    sign_in(page, team.server, team.ana)
    page.get_by_role("link", name="Report").first.click()
    press(page, "Send me this each Monday")
    expect(page.get_by_role("button", name="Stop the Monday report")).to_be_visible()

    page.get_by_text("Another period").click()
    page.locator("select[name=by]").select_option("card")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("columnheader", name="Card", exact=True)).to_be_visible()
    expect(page.get_by_role("row", name="Ship it")).to_contain_text("$15.00")
