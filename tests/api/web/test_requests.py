"""A request offers only what its host can follow, and says what really came of it."""

from playwright.sync_api import expect

from tests.api.web.browser import confirm, go, open_row, press


def test_a_session_grant_names_its_scope_before_and_after(team, signed_in):
    id = team.ask(tool="Write", cwd="/srv/work/shop", input={"file_path": "/srv/work/shop/a.py", "content": ""})
    team.ask("web", tool="WebFetch", input={"url": "https://docs.example/a"})
    page, scope = signed_in(team, size="phone"), "Write on any file in /srv/work/shop, except hidden"
    press(page, "Approve Write in this project for the session")
    expect(page.locator("#confirm")).to_contain_text(scope)
    assert team.get(f"/v1/permissions/{id}")["state"] == "pending"
    confirm(page)
    expect(page.locator(".outcome")).to_contain_text(scope)
    expect(
        open_row(page, "WebFetch").get_by_role("button", name="Approve docs.example for the session")
    ).to_be_visible()


def test_a_note_and_an_answer_are_offered_only_where_the_host_takes_them(team, signed_in):
    id = team.ask("denial", takes_note="with_denial")
    team.ask("never", takes_note="never")
    team.ask("terminal", terminal_only=True)
    page = signed_in(team)
    expect(open_row(page, "make never").locator("textarea")).to_have_count(0)
    expect(row := open_row(page, "make terminal")).to_contain_text("only at the agent's terminal")
    expect(row.locator("textarea, button[data-command=decide_permission]")).to_have_count(0)
    (row := open_row(page, "make denial")).get_by_label("only if you say no").fill("skip step 2")
    press(row, "Approve")
    expect(page.locator("#toast")).to_contain_text("cannot be given a note with a yes")
    press(row, "Deny")
    assert team.answer_to(id)["message"] == "skip step 2"


def test_an_open_row_shows_the_input_that_was_approved_and_what_the_terminal_did(team, signed_in):
    changed = team.ask("all")
    page = signed_in(team, team.cho, size="phone")
    team.do("decide_permission", team.ana, permission=changed, decision="approved", updated_input={"command": "ls"})
    expect(page.locator(".detail").locator("h2, .code")).to_have_text(
        ["Approved with this input instead", "ls", "What the agent had asked for", "make all"]
    )

    ran = team.ask("ran")
    press(go(page, page.url), "Deny")
    expect(page.locator(".gone.over .outcome")).to_contain_text("Denied by Cho")
    team.do("withdraw_permission", team.nova, permission=ran, terminal_answer="answered")
    expect(page.locator(".outcome")).to_contain_text("It was answered at the terminal.")
    team.do("withdraw_permission", team.nova, permission=ran, terminal_answer="allowed")
    expect(page.locator(".outcome")).to_contain_text("It was allowed at the terminal, and ran.")
    expect(page.locator(".outcome")).to_contain_text("The answer that Cho gave here had no effect.")


def test_a_denied_row_stays_when_a_later_reload_overtakes_its_own(team, signed_in):
    team.ask()
    page, held = signed_in(team, size="phone"), []
    page.route("**/item?*", lambda route: held.append(route))
    page.evaluate(
        "addEventListener('done', ({ target }) => setTimeout(() => (reload(target), (window.both = true))), true)"
    )
    press(page, "Deny")
    page.wait_for_function("() => window.both")
    page.wait_for_selector(".row.gone")
    page.wait_for_timeout(200)  # for the last request to be held

    for route in held[:-1]:
        route.continue_()
    page.wait_for_timeout(500)  # in which the row would go
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("document.querySelectorAll('.row').forEach(reload)")

    expect(page.locator(".gone.over .outcome")).to_contain_text("Denied by Ana")
