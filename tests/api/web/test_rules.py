from playwright.sync_api import expect

from tests.api.web.browser import go, press


def test_always_allow_shows_its_history_then_approves_and_can_be_removed(team, signed_in, size):
    team.do(
        "decide_permission", team.cho, permission=team.ask("bad", input={"command": "make test bad"}), decision="denied"
    )
    id = team.ask("test")
    page = signed_in(team, size=size)

    press(page, "Always allow…")
    for text in ("begin with: make test", "denied 1 of them", "Bash: make test bad", "project's own code"):
        expect(page.locator(".always")).to_contain_text(text)
    press(page, "Allow for a week")

    assert team.answer_to(id)["decision"] == "approved"
    again = team.ask("again", input={"command": "make test again"})
    expect(go(page, f"{team.server.url}/panel/inbox?item=pending_permission/{again}").locator(".outcome")).to_have_text(
        "Allowed by a standing rule"
    )
    expect(go(page, f"{team.server.url}/panel/agents").locator("[data-key=rules]")).to_contain_text("Uses: 1")
    press(page, "Remove")
    expect(page.get_by_text("Standing rules")).to_have_count(0)
