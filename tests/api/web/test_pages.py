"""The panel over plain HTTP, on both databases."""

import re
from typing import get_args

import pytest
from pydantic import ValidationError

from api.address import item_url
from api.server.settings import Settings
from api.web import phrases
from ledger.contract.agents import Hold
from ledger.contract.audit import Verdict
from ledger.contract.cards import Stall
from ledger.contract.wakes import BlockReason
from tests.api.surface.table import PAGES as READ_WITH_A_SESSION
from tests.api.web.browser import session_headers
from tests.api.web.scene import Scene
from tests.api.web.screenshots import PAGES
from tests.support.driver import SERVICE_TOKEN

OWN = {"X-Attention-Panel": "top"}


def sign_in(ledger, account, headers=OWN, **fields):
    secret = ledger.do("issue_sign_in_link", account=account, **fields)["path"].partition("#")[2]
    response = ledger.http.post("/panel/sign-in", json={"secret": secret}, headers=headers)
    assert response.status_code == 200
    ledger.http.headers["X-Attention-Key"] = response.json()["key"]
    return response


def page(ledger, path, language="en"):
    return ledger.http.get(f"/panel/{path}", headers={"Accept": "text/html", "Accept-Language": language})


@pytest.fixture
def asked(ledger):
    ledger.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={"command": "echo s3cret"})
    return ledger


def test_every_page_is_served_in_both_languages_under_a_strict_policy(empty):
    Scene(empty, "en").play()
    sign_in(empty, "sam")
    for path in PAGES.values():
        for language, tag in (("en-GB", "en"), ("zh-CN,en;q=0.5", "zh-Hans")):
            response = page(empty, path, language)
            assert (response.status_code, response.headers["cache-control"]) == (200, "no-store"), path
            assert f'<html lang="{tag}"' in response.text
            assert "&lt;U+" not in response.text
            assert not re.search(r'(src|href)="(\w+:)?/', response.text), "a proxy's prefix needs relative links"
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_a_dear_day_is_rounded_to_fit_its_column(ledger):
    ledger.do("record_usage", "nova", id="u1", model="claude-opus-4-1", input=100_000_000)
    sign_in(ledger, "ana")
    report = page(ledger, "report").text
    assert "$1.5K" in report
    assert "$1,500.00" in report


def test_every_reason_has_its_words():
    assert set(get_args(Verdict)) <= phrases.VERDICTS.keys()
    assert {*get_args(Hold), *get_args(BlockReason), *get_args(Stall), "due"} == phrases.MEANINGS.keys()


def test_nothing_is_shown_without_a_session(asked):
    for cookie in ("", "att_wrong", SERVICE_TOKEN):
        asked.http.headers.update(session_headers(cookie))
        for path in ("inbox", "item?id=pending_permission/p1", "stream", "report.csv", "rooms", "why", "settings"):
            assert page(asked, path).status_code == 401


def test_the_cookie_opens_only_the_panel(ledger):
    cookie = sign_in(ledger, "ana").headers["set-cookie"]
    assert cookie.endswith("HttpOnly; SameSite=Lax")
    assert ledger.http.get("/v1/me", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401
    assert sign_in(ledger, "ana", OWN | {"Origin": "https://a.example"}).headers["set-cookie"].endswith("Lax; Secure")


def test_a_frame_on_a_configured_site_gets_a_partitioned_cookie(ledger, monkeypatch):
    framed = {"X-Attention-Panel": "framed", "Origin": "https://a.example"}
    assert "SameSite=Lax" in sign_in(ledger, "ana", framed).headers["set-cookie"]
    monkeypatch.setattr(ledger.app.state.settings, "frame_origins", ("https://chat.example",))
    assert sign_in(ledger, "ana", framed).headers["set-cookie"].endswith("SameSite=None; Partitioned; Secure")


def test_of_two_cookies_with_one_name_the_key_chooses(ledger):
    ana, ben = (session_headers(ledger.token_for(each)) for each in ("ana", "ben"))
    for name, own in {"Ana": ana, "Ben": ben}.items():
        headers = own | {"Cookie": f"{ana['Cookie']}; {ben['Cookie']}"}
        assert f'data-name="{name}"' in ledger.http.get("/panel/settings", headers=headers).text


def test_a_post_from_elsewhere_or_beyond_ones_rights_changes_nothing(asked):
    approval = {"permission": "p1", "decision": "approved"}
    for account, link, headers, command, fields, status in [
        ("ana", {}, {}, "decide_permission", approval, 403),
        ("ana", {}, OWN | {"Sec-Fetch-Site": "same-site"}, "decide_permission", approval, 403),
        ("ana", {"read_only": True}, OWN, "decide_permission", approval, 403),
        ("ben", {}, OWN, "decide_permission", approval, 404),
        ("ben", {}, OWN, "decide_permission", approval | {"actor": "ana"}, 403),
        ("ana", {}, OWN, "issue_sign_in_link", {"account": "cho"}, 403),
        ("ana", {}, OWN, "decide_permission", [], 422),
        ("ana", {}, OWN, "decide_permission", approval | {"message": "x" * 300_000}, 413),
    ]:
        key = {"X-Attention-Key": sign_in(asked, account, **link).json()["key"]}
        before = asked.position
        assert asked.http.post(f"/panel/do/{command}", json=fields, headers=headers | key).status_code == status
        assert asked.position == before


def test_a_cookie_that_another_port_was_handed_can_neither_read_nor_act(asked):
    others_key = sign_in(asked, "ben").json()["key"]
    signed_in = sign_in(asked, "ana")
    approval = {"permission": "p1", "decision": "approved"}

    def approve(key):
        return asked.http.post("/panel/do/decide_permission", json=approval, headers=OWN | {"X-Attention-Key": key})

    assert [approve(key).status_code for key in ("", others_key)] == [401, 401]
    assert asked.http.post("/panel/sign-out", json={}, headers=OWN | {"X-Attention-Key": ""}).status_code == 401
    del asked.http.headers["X-Attention-Key"]
    empty_page = page(asked, "inbox").text
    assert not re.search("s3cret|Ana|Nova|Ops", empty_page)
    for path in READ_WITH_A_SESSION:
        for headers in ({}, {"X-Attention-Key": others_key}, {"X-Attention-Key": "", "Accept": "text/html"}):
            assert asked.http.get(f"/panel{path}", headers=headers).status_code == 401, path
        opened = page(asked, path[1:])
        assert opened.status_code == 401 or opened.text == empty_page, path
    assert "sign-in link" in approve("").json()["message"]
    assert (
        asked.refused("decide_permission", token=signed_in.cookies["attention-session"], **approval)
        == "unauthenticated"
    )
    assert approve(signed_in.json()["key"]).status_code == 200


def test_pages_show_only_what_their_reader_may_see(asked):
    asked.do("request_wake", "ana", id="w1", room="ops", agent="nova", text="s3cret wake")
    asked.do("create_card", "ana", id="c1", room="ops", title="s3cret card")
    asked.do("post_message", "ana", id="m1", room="ops", text="s3cret message")
    items = ["pending_permission/p1", "queued_input/nova/ops", "unread/ops", "stalled_card/c1"]
    sign_in(asked, "eve")
    for path in [*(f"item?id={item}" for item in items), "why?wake=w1", "cards?card=c1", "agents?agent=nova"]:
        assert page(asked, path).status_code == 404, path
    for path in [*(f"inbox?item={item}" for item in items), "inbox?room=ops", "why?agent=nova", "cards", "rooms"]:
        assert not re.search("s3cret|Ops|Nova", page(asked, path).text), path
    sign_in(asked, "ben")
    assert page(asked, "item?id=pending_permission/p1").status_code == 404
    assert "s3cret" not in page(asked, "item?id=queued_input/nova/ops").text


def test_a_blocked_delivery_offers_each_reader_only_what_they_may_do(ledger):
    for sender in ("ana", "ben"):
        ledger.do("request_wake", sender, id=sender, room="ops", agent="nova", text="go")
    ledger.do("open_window", "nova", id="desk")
    ledger.do("claim_wakes", "nova", id="d1", window="desk", epoch=1)
    ledger.do("report_delivery", "nova", delivery="d1", outcome="uncertain")
    for reader, offered in {"ana": ["Dismiss", "Resend"], "ben": ["Resend"], "vic": []}.items():
        sign_in(ledger, reader)
        assert re.findall(">(Dismiss|Resend)<", page(ledger, "item?id=blocked_delivery/d1").text) == offered


def test_a_bad_address_gets_a_page_that_says_so(ledger):
    sign_in(ledger, "ana")
    bad = [
        "inbox?cursor=x",
        "inbox?kind=x",
        "why?at=0001-01-01T00:00",
        "why?at=soon",
        "report?week=x",
        "cards?card=%00",
    ]
    for path, status in [*((path, 422) for path in bad), ("nothing", 404), ("item?id=unread/%00", 404)]:
        response = page(ledger, path)
        assert (response.status_code, "This page cannot be shown" in response.text) == (status, True), path


@pytest.mark.parametrize(
    "setting",
    [{"public_url": "example.com"}, {"frame_origins": "*"}, {"cors_origins": "https://a.example/path"}],
    ids=lambda setting: next(iter(setting)),
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValidationError, match=f"ATTENTION_{next(iter(setting)).upper()}"):
        Settings(service_token="any", **setting)


def test_an_items_url_survives_any_id():
    assert (
        item_url("https://a.example/x", "unread/a&b #") == "https://a.example/x/panel/inbox?item=unread%2Fa%26b%20%23"
    )
