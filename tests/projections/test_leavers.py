"""Accounts that leave or change hands, and erasing what an account wrote or a room holds."""

import re

import pytest

from api.server.housekeeping import erase_old
from ledger.domain.rules.retention import EraseOldTexts
from ledger.store.setup import derived_tables
from ledger.store.verify import verify
from projections.catalog import VIEWS
from tests.support.steps import (
    ask,
    claim,
    given_a_turn,
    ids,
    join,
    make_card,
    open_window,
    say,
    set_policy,
    start_card,
    start_turn,
    state,
    wake,
)


def works(ledger, token):
    return ledger.fetch("/v1/me", token=token).status_code == 200


def test_a_leaver_keeps_nothing_and_comes_back_with_nothing(ledger):
    tokens = [ledger.token_for(account) for account in ("ana", "nova", "ben")]
    link = ledger.do("issue_sign_in_link", account="ana")["path"].partition("#")[2]
    make_card(ledger, assignee="ana")
    given_a_turn(ledger)
    ask(ledger)

    ledger.do("deactivate_account", account="ana")
    ledger.repeat("deactivate_account", account="ana")

    assert [works(ledger, token) for token in tokens] == [False, False, True]
    assert ids(ledger.get("/v1/tokens")["items"]) == ["token-ben"]
    assert {each["id"] for each in ledger.get("/v1/accounts")["items"] if not each["active"]} == {"ana", "nova"}
    assert [ledger.fetch(path, "ana").status_code for path in ("/v1/inbox", "/v1/wakes")] == [404, 404]
    assert {
        ledger.refused("decide_permission", "ana", permission="p1", decision="approved"),
        ledger.refused("redeem_sign_in_link", secret=link),
        ledger.refused("set_member", room="ops", account="ana"),
        ledger.refused("issue_token", id="new", account="nova"),
        ledger.refused("set_account", account="nova", kind="agent", active=True),
    } == {"not_found"}
    assert (state(ledger, "permissions", "p1"), state(ledger, "turns", "t1")) == ("withdrawn", "interrupted")
    assert ledger.get("/v1/cards/c1")["assignee"] is None

    ledger.do("set_account", account="ana", kind="person", name="Renamed")
    assert ledger.fetch("/v1/me", "ana").status_code == 404
    ledger.do("set_account", account="ana", kind="person", active=True)
    assert (ledger.get("/v1/rooms", "ana")["items"], works(ledger, tokens[0])) == ([], False)


@pytest.mark.parametrize(
    "change",
    [
        {"command": "deactivate_account", "account": "ana", "successor": "cho"},
        {"command": "set_account", "account": "nova", "kind": "agent", "owner": "cho"},
    ],
    ids=lambda change: change["command"],
)
def test_a_new_owner_ends_what_runs_on_the_old_one_s_laptop_and_keeps_the_wakes(ledger, change):
    token = ledger.token_for("nova")
    open_window(ledger)
    start_turn(ledger, session="s")
    ask(ledger)
    wake(ledger)

    ledger.batch([change])

    agent = ledger.get("/v1/agents/nova", "cho")
    assert (works(ledger, token), agent["windows"][0]["state"], agent["lanes"][0]["queued"]) == (False, "closed", 1)
    assert (state(ledger, "permissions", "p1"), ledger.get("/v1/agents/nova/sessions")["sessions"]) == ("withdrawn", [])


def given_texts_everywhere(ledger):
    """Each is marked with who wrote it, and `lab` if it is not in ops."""
    for account in ("ana", "ben", "cho"):
        for n in range(17):  # enough for a snapshot
            ledger.do("set_account", account=account, kind="person", name=f"<{account} name{n}>")
    ledger.do("set_account", account="nova", kind="agent", name="<nova name>")
    ledger.do("set_room", room="ops", name="<room name>", reply_with="<room way>", url="https://x/<room-link>")
    set_policy(ledger, overdue_after=1)
    join(ledger, "lab", "ben", "nova")
    say(ledger, "elsewhere", room="lab", text="<ben lab>")
    open_window(ledger)
    say(ledger, "m1", text="<ben first>")
    ledger.do("edit_message", "ben", message="m1", text="<ben second>")
    wake(ledger, text="<ben wake>")
    make_card(ledger, title="<ben title>", assignee=None)
    ledger.do("assign_card", "cho", card="c1", assignee="nova")
    claim(ledger, room="ops")
    start_turn(ledger, delivery="d1", title="<nova title>", folder="<nova folder>")
    ledger.do("report_delivery", "nova", delivery="d1", outcome="accepted", detail="<nova detail>")
    for n in range(17):
        ledger.do("check_consumption", "nova", delivery="d1", consumed=False, evidence=f"<nova check{n}>")
        ledger.do("report_turn", "nova", turn="t1", at_host_prompt=f"<nova prompt{n}>")
    ask(ledger, turn="t1", input={"command": "<nova input>"}, cwd="<nova cwd>")
    ledger.advance(2)
    ledger.do("decide_permission", "cho", permission="p1", decision="denied", message="<cho note>")
    start_card(ledger)
    ledger.do("finish_card", "nova", card="c1", epoch=1, outcome="failed", note="<nova note>")
    ledger.do(
        "finish_turn", "nova", turn="t1", outcome="failed", cause="login", detail="<nova why>", reply="<nova reply>"
    )
    start_turn(ledger, "typed", title="<ana typed>")
    say(ledger, "m2", "nova", text="<nova said>")
    say(ledger, "m3", "ana", text="<ana said>")


def stored_marks(ledger):
    ledger.settle()
    with ledger.service.log.database.reading() as session:
        tables = ["log", "snapshots", *(table.name for table in derived_tables(VIEWS))]
        cells = (cell for table in tables for row in session.query(f"SELECT * FROM {table}") for cell in row)
        return {mark for cell in cells for mark in re.findall(r"<(\w+[ -]\w+)>", str(cell))}


def assert_views_equal_a_fresh_fold(ledger):
    ledger.__exit__()
    try:
        verify(ledger.database, VIEWS, lambda *_: None)
    finally:
        ledger.__enter__()


@pytest.mark.parametrize("account", ["ana", "ben", "cho", "nova"])
def test_erasing_an_account_blanks_all_that_it_wrote_and_little_else(ledger, account):
    given_texts_everywhere(ledger)
    before = stored_marks(ledger)
    assert ledger.refused("erase_account", account=account) == "still_in_use"

    ledger.do("deactivate_account", account=account, **{"successor": "eve"} if account == "ana" else {})
    ledger.do("erase_account", account=account)
    ledger.repeat("erase_account", account=account)

    along = {"cho": {"nova cwd"}, "nova": {"cho note", "ana typed"}}.get(account, set())
    assert before - stored_marks(ledger) == {mark for mark in before if mark.startswith(account)} | along
    assert_views_equal_a_fresh_fold(ledger)


def test_erasing_a_room_blanks_all_that_it_holds_in_however_many_commits(ledger, monkeypatch):
    monkeypatch.setattr("ledger.domain.rules.cascades.WORK_AT_ONCE", 3)
    given_texts_everywhere(ledger)
    assert ledger.refused("erase_room", room="ops") == "still_in_use"

    last = {"command": "post_message", "actor": "ana", "id": "last", "room": "ops", "text": "<ana last>"}
    ledger.batch(
        [last, {"command": "set_room", "room": "ops", "archived": True}, {"command": "erase_room", "room": "ops"}]
    )

    assert {mark for mark in stored_marks(ledger) if not re.match(r"(ana|ben|cho|nova) name", mark)} == {"ben lab"}
    assert [each["erased"] for each in ledger.get("/v1/rooms/ops/messages")["items"]] == [True] * 4
    assert_views_equal_a_fresh_fold(ledger)


def test_old_texts_go_once_they_are_settled(ledger):
    def sweep():
        ledger.http.portal.call(erase_old, ledger.service, EraseOldTexts, 30)
        return stored_marks(ledger)

    say(ledger, "m1", "nova", text="<old message>")
    say(ledger, "m2", "nova", text="<old edited>")
    waiting = say(ledger, "m3", text="<old waiting>")["nova"]
    wake(ledger, text="<old wake>")
    ledger.advance(31 * 86400)
    ledger.do("edit_message", "nova", message="m2", text="<new edit>")

    assert sweep() == {"old edited", "new edit", "old waiting", "old wake"}
    for id in (waiting, "k1"):
        ledger.do("cancel_wake", wake=id)
    assert sweep() == {"old edited", "new edit"}
    ledger.advance(31 * 86400)
    assert sweep() == set()
    assert ledger.items("ben", "unread")[0]["count"] == 2
    ledger.advance(31 * 86400)
    position = ledger.position
    assert (sweep(), ledger.position) == (set(), position)
    assert_views_equal_a_fresh_fold(ledger)
