"""What a real browser does with links, other sites and users' text."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.api.web.browser import go, open_row, opened, press, sign_in
from tests.support.process import ServerProcess
from tests.support.receivers import HttpReceiver

# With no slash, so that an id can hold it too.
MARKUP = "\"'><img class=injected src=x onerror=alert(1)>{{7*7}}&amp;"
UNNAMED_CONTROLS = """[...document.querySelectorAll('a, button, summary, input, select, textarea')].filter(
    (each) => !each.closest('dialog:not([open])')
).filter(
    (each) => !(each.ariaLabel || each.labels?.length || (!each.matches('select') && each.textContent.trim()))
).map((each) => each.outerHTML)"""


def test_markup_in_every_field_stays_text_and_fits_the_screen(make_team, signed_in, size, push_receiver):
    team, text = make_team(MARKUP), f"</textarea></title><script>alert(2)</script>{MARKUP}{'W' * 300}"
    card = team.card(text)
    team.spend(card, model=MARKUP)
    team.do("set_card_budget", team.ana, card=card, limit_usd="1")
    failed = team.card(text, "failed")
    team.do("finish_card", team.nova, card=failed, epoch=1, outcome="failed", note=text)
    question = {"question": text, "header": text, "options": [{"label": text, "description": text}]}
    plan = f"# {text}\n[x](javascript:alert(3)) ![y](x) <b class=injected>\n```{MARKUP}\n{text}\n```\n`{text}`"
    requests = [
        team.ask("q", kind="question", input={"questions": [question]}),
        team.ask("tool", tool=text, cwd=text, card=card, input={"command": text, text: {text: [text]}}),
        team.ask("edit", input={"file_path": text, "old_string": text, "new_string": text * 2}),
        team.ask("plan", kind="plan", input={"plan": plan}),
        team.ask("denied"),
    ]
    team.do(
        "decide_permission", team.cho, permission=requests[-1], decision="denied", message=text, answers={text: text}
    )
    delivery = team.block(text, detail=text)
    team.wake(text, "queued")
    team.say(text)
    team.do("set_agent_policy", agent=team.nova, allowed_senders=[team.ben])
    team.do("mute_room", team.ana, room=team.add_room(f"Muted{MARKUP}"), muted=True)
    team.do("snooze_item", team.ana, item=f"stalled_card/{failed}", seconds=3600)
    team.do("add_channel", team.ana, id=team.id("ch"), url=f"ntfy://{push_receiver.address}/t", label=MARKUP)

    items = [f"pending_permission/{id}" for id in requests] + [f"stalled_card/{id}" for id in (card, failed)]
    items += [f"blocked_delivery/{delivery}", f"queued_input/{team.nova}/{team.room}", f"unread/{team.room}"]
    paths = [(name, {}) for name in ("why", "agents", "cards", "report", "settings")]
    paths += [("why", {"wake": team.id("w")}), ("cards", {"card": failed}), ("inbox", {"room": team.room})]
    paths += [("room", {"id": team.room}), ("why", {"message": team.id("m")}), ("cards", {"find": MARKUP})]
    page = signed_in(team, size=size)
    press(page, "All rooms")
    expect(page.locator("#room-choices a:first-of-type")).to_have_text(["All rooms", f"Muted{MARKUP}", f"Ops{MARKUP}"])
    for name, query in paths + [("inbox", {"item": item}) for item in items]:
        go(page, f"{team.server.url}/panel/{name}?{urlencode(query)}")
        assert MARKUP in page.locator("main").text_content(), (name, query)
        assert page.locator(".injected, main script, main img, a[href^=javascript]").count() == 0, (name, query)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], (name, query)
        assert page.evaluate(UNNAMED_CONTROLS) == []

    page.goto(f"{team.server.url}/panel/inbox")
    page.get_by_role("radio").check()
    press(page, "Send answer")
    assert team.answer_to(requests[0])["answers"] == {text: text}


def test_an_approver_passes_the_whole_command_on_the_way_to_approve(team, signed_in, size):
    command = "echo \u202egnp.exe\u200b\x1b[2K" + "\n" * 80 + " " * 500 + "; rm -r data"
    team.ask("decoy")
    team.ask("p", input={"command": command, "timeout": 5}, cwd="/srv/app", card=team.card("Tidy up"))
    page = signed_in(team, team.cho, size)
    assert page.get_by_role("button", name="Approve").count() == 1, "a closed row offers none, nor cho the session"
    row = open_row(page, "echo")
    expect(row.locator("mark")).to_have_text(["<U+202E>", "<U+200B>", "<U+001B>"])
    expect(row.get_by_text("hidden or direction-changing")).to_be_visible()
    code = row.locator(".code")
    assert code.text_content().endswith("\n" * 80 + " " * 500 + "; rm -r data")
    assert code.evaluate("each => each.scrollHeight <= each.clientHeight && each.scrollWidth <= each.clientWidth")
    for shown in ("timeout", "/srv/app", "Tidy up", "Expires"):
        expect(row.locator(".detail")).to_contain_text(shown)
    approve, box = row.get_by_role("button", name="Approve"), code.bounding_box()
    assert approve.bounding_box()["y"] > box["y"] + box["height"]


def test_a_preview_that_runs_scripts_leaves_the_link_for_its_person(team, new_browser):
    url = team.server.url + team.do("issue_sign_in_link", account=team.ana)["path"]
    preview, person, asked = new_browser(), new_browser("phone"), []
    preview.goto(url)
    expect(preview.get_by_text("This link signs in as Ana")).to_be_visible()
    preview.evaluate("document.querySelector('button').click()")
    preview.wait_for_load_state("networkidle")

    person.on("request", lambda request: asked.append(request.url))
    person.goto(url)
    press(person, "Sign in")
    person.wait_for_url("**/panel/inbox")
    opened(person)
    assert all(each.startswith(team.server.url) and url.partition("#")[2] not in each for each in asked)
    assert person.evaluate("document.cookie") == ""

    press(preview, "Sign in")
    expect(preview.get_by_text("This link no longer works")).to_be_visible()


def test_other_sites_and_a_second_ledger_on_the_same_host(team, make_team, new_browser, tmp_path):
    with HttpReceiver() as friend, HttpReceiver() as stranger:
        allowed = dict.fromkeys(("ATTENTION_FRAME_ORIGINS", "ATTENTION_CORS_ORIGINS"), f"http://{friend.address}")
        with ServerProcess(str(tmp_path / "second.db"), tmp_path, **allowed) as second:
            other = make_team(server=second)
            id, page = other.ask(), new_browser()
            sign_in(sign_in(page, team.server, team.ana), second, other.ana)
            expect(go(page, f"{team.server.url}/panel/inbox").get_by_text("Nothing needs you")).to_be_visible()

            call = "([url, options]) => fetch(url, options).then((answer) => answer.status, () => 'blocked')"
            bearer = {"headers": {"Authorization": f"Bearer {second.token_for(other.ana)}"}}
            body = f'{{"permission": "{id}", "decision": "approved"}}'
            forged = {"method": "POST", "credentials": "include", "body": body}
            for site, status in ((friend, 200), (stranger, "blocked")):
                site.headers, site.answer = (
                    {"Content-Type": "text/html"},
                    f"<iframe src={second.url}/></iframe>".encode(),
                )
                page.goto(f"http://{site.address}/")
                expect(page.frames[1].locator(".head")).to_have_count(int(site is friend))
                assert page.evaluate(call, [f"{second.url}/v1/me", bearer]) == status
                for options in (forged | {"mode": "no-cors"}, forged | {"headers": {"X-Attention-Panel": "top"}}):
                    page.evaluate(call, [f"{second.url}/panel/do/decide_permission", options])
            assert other.get(f"/v1/permissions/{id}")["state"] == "pending"
            page.context.faults[:] = [each for each in page.context.faults if "frame-ancestors" not in str(each)]
