"""Each trouble after consumption is one item, for the right people, and `why` and health say the same."""

import json

import pytest

from api.server.housekeeping import erase_old
from ledger.domain.rules.retention import ErasePermissionInputs
from tests.support.steps import (
    ask,
    claim,
    finish,
    given_a_stand_in,
    given_a_turn,
    join,
    make_card,
    open_window,
    say,
    set_policy,
    start_card,
    start_turn,
    wake,
)


def shown(ledger):
    """Each person's items, apart from unread rooms."""
    inboxes = {who: ledger.items(who) for who in ("ana", "ben", "cho", "vic", "eve")}
    items = {
        who: [(each["kind"], each["reason"]) for each in found if each["kind"] != "unread"]
        for who, found in inboxes.items()
    }
    return {who: found for who, found in items.items() if found}


def verdict(ledger, id, **at):
    return ledger.get(f"/v1/wakes/{id}/why", "ben", **at)["verdict"]


def health(ledger):
    return ledger.get("/v1/reports/health", agent="nova")["agents"][0]


def both(*item):
    return {"ana": [item], "ben": [item]}


def test_a_turn_is_followed_to_its_answer_and_can_be_replayed(ledger):
    woken, seen = given_a_turn(ledger), {}

    def now_it_is(expected):
        assert verdict(ledger, woken) == expected
        seen[ledger.position] = expected

    now_it_is("working")
    assert shown(ledger) == {}
    ask(ledger, turn="t1", subagent="tester")
    now_it_is("waiting_on_permission")
    ledger.advance(301)
    request = [("pending_permission", "tool")]
    assert shown(ledger) == {"ana": request, "cho": request, "ben": [("stalled_turn", "needs_approval")]}
    (item,) = ledger.items("ben", "stalled_turn")
    assert (item["preview"], item["agent"], item["actions"]) == (
        "Ana, Cho",
        "nova",
        ["stop_turn", "dismiss_turn", "snooze_item"],
    )
    ledger.do("decide_permission", "cho", permission="p1", decision="approved")
    now_it_is("working")
    ledger.do("report_turn", "nova", turn="t1", at_host_prompt="Which region?")
    now_it_is("at_host_prompt")
    assert [ledger.items(who, "stalled_turn")[0]["preview"] for who in ("ana", "ben")] == [
        "Which region?",
        "text of m1",
    ]
    finish(ledger, reply="the secret is 42")
    ledger.advance(61)
    now_it_is("unanswered")
    assert shown(ledger) == both("stalled_turn", "unanswered")
    assert (health(ledger)["answered_share"], health(ledger)["unanswered"]) == (0, 1)
    paths = ["/v1/turns/t1", "/v1/turns", "/v1/inbox", f"/v1/wakes/{woken}/why"]
    for who in ("ben", "cho", "nova"):
        assert "secret" not in json.dumps([ledger.get(path, who) for path in paths] + [ledger.get("/v1/events")])
    assert "make deploy" not in json.dumps([ledger.get(path, "ben") for path in paths])

    ledger.do("post_reply", "ana", turn="t1")

    now_it_is("consumed")
    assert shown(ledger) == {}
    posted = ledger.get("/v1/rooms/ops/messages", "ben")["items"][0]
    assert (posted["author"], posted["text"]) == ("nova", "the secret is 42")
    assert (health(ledger)["answered_share"], health(ledger)["median_answer_seconds"]) == (1, 362)
    types = [step["type"] for step in ledger.get(f"/v1/wakes/{woken}/why", "ana")["timeline"]]
    assert {"turn.started", "permission.requested", "permission.decided", "turn.ended", "turn.answered"} <= set(types)
    assert {position: verdict(ledger, woken, at=position) for position in seen} == seen


def test_an_asker_who_may_decide_has_only_the_request(ledger):
    given_a_turn(ledger)
    ask(ledger, turn="t1")
    ledger.advance(301)
    ledger.do("set_member", room="ops", account="ben", can_approve=True)
    assert shown(ledger)["ben"] == [("pending_permission", "tool")]


def test_a_hang_before_any_proof_of_consumption_is_one_item(ledger):
    set_policy(ledger, quiet_after=100)
    woken = given_a_turn(ledger, consumed=False)
    ledger.advance(5000)
    assert (shown(ledger), verdict(ledger, woken)) == (both("stalled_turn", "silent"), "silent")
    ledger.do("stop_turn", "ben", turn="t1")
    ledger.advance(31)
    assert shown(ledger) == both("stalled_turn", "stop_unconfirmed")
    finish(ledger, "stopped")
    assert shown(ledger) == {}


def test_a_machine_that_dies_in_mid_turn_blocks_the_delivery_and_shows_in_health(ledger):
    woken = given_a_turn(ledger)
    open_window(ledger)
    assert (shown(ledger), verdict(ledger, woken)) == (both("blocked_delivery", "interrupted"), "interrupted")
    figures = health(ledger)
    assert (figures["consumed_share"], figures["answered_share"], figures["turns_saved"]) == (0, 0, 0)


def test_a_session_shows_its_latest_typed_turn_to_its_owner_alone(ledger):
    where = {"session": "s1", "title": "Mend the tests", "folder": "/srv/app", "branch": "main"}
    start_turn(ledger, **where)
    (session,) = ledger.get("/v1/agents/nova/sessions", "ana")["sessions"]
    assert session.items() >= (where | {"state": "working"}).items()
    finish(ledger, reply="Shall I also migrate the database?")
    assert shown(ledger) == {"ana": [("finished_turn", None)]}
    assert ledger.items("ana", "finished_turn")[0]["preview"] == "Shall I also migrate the database?"
    assert [
        len(ledger.get("/v1/turns", who, **only)["items"]) for who in ("ana", "cho") for only in ({}, {"room": "ops"})
    ] == [1, 1, 0, 0]

    start_turn(ledger, "t2", **where)
    assert shown(ledger) == {}
    finish(ledger, "failed", "t2", detail="API error")
    ledger.do("end_session", "nova", session="s1")
    assert shown(ledger) == {"ana": [("stalled_turn", "failed")]}
    assert ledger.get("/v1/agents/nova/sessions", "ana")["sessions"] == []

    start_turn(ledger, "t3", **where)
    finish(ledger, id="t3")
    ledger.do("end_session", "nova", session="s1")
    assert shown(ledger) == {}


def test_a_turn_s_texts_are_erased_with_permissions_inputs(ledger):
    start_turn(ledger, title="hush title")
    ledger.do("report_turn", "nova", turn="t1", at_host_prompt="hush prompt")
    finish(ledger, reply="hush reply")
    ledger.advance(2 * 86400)

    ledger.http.portal.call(erase_old, ledger.service, ErasePermissionInputs, 1)

    assert "hush" not in repr([ledger.events(), ledger.get("/v1/turns/t1", "ana"), ledger.items("ana")])


def test_an_unavailable_agent_is_one_item_for_its_owner_and_for_each_person_who_waits(ledger):
    join(ledger, "dev", "eve", "nova")
    woken = given_a_turn(ledger)
    finish(ledger, "failed", cause="billing", detail="Credit balance is too low")
    assert shown(ledger) == both("agent_unavailable", "billing")

    wake(ledger, "k1", "eve", room="dev")
    ledger.advance(600)
    (item, lane), badge = ledger.items("eve"), ledger.get("/v1/inbox", "eve")["badge"]
    assert (item["room"], item["preview"], item["actions"], badge) == ("dev", "", ["snooze_item"], 1)
    assert (lane["reason"], lane["overdue"]) == ("agent_unavailable", False)
    assert ledger.items("ana")[0]["preview"] == "Credit balance is too low"
    assert "Credit" not in json.dumps(ledger.get("/v1/wakes/k1/why", "eve"))

    ledger.do("cancel_wake", "eve", wake="k1")
    ledger.do("resume_agent", "ana", agent="nova")
    assert (shown(ledger), verdict(ledger, woken)) == (both("blocked_delivery", "turn_failed"), "turn_failed")


def test_a_wake_that_moved_is_the_stand_in_s_everywhere(ledger):
    given_a_stand_in(ledger)
    open_window(ledger, lease=180)
    woken = say(ledger, "m1")["nova"]
    before = ledger.position
    ledger.advance(181)

    assert [(each["agent"], each["reason"]) for each in ledger.items("ben", "queued_input")] == [("spare", "due")]
    reactions = {each["agent"]: each["verdict"] for each in ledger.get("/v1/messages/m1/why")["agents"]}
    assert reactions == {"nova": "stood_in", "spare": "due"}
    assert ledger.get(f"/v1/wakes/{woken}/why", at=before)["agent"] == "nova"
    assert claim(ledger, window="night", agent="spare")["wakes"][0]["id"] == woken


@pytest.mark.parametrize(
    "end",
    [
        lambda ledger: start_card(ledger, worker="ben"),
        lambda ledger: ledger.do("dismiss_card", "ben", card="c1"),
        lambda ledger: ledger.do("cancel_card", "nova", card="c1"),
        lambda ledger: ledger.do("assign_card", "ben", card="c1", assignee=None),
    ],
)
def test_a_card_that_someone_else_assigns_to_a_person_is_news_to_them(ledger, end):
    make_card(ledger, "own", "ben", assignee="ben")
    make_card(ledger, creator="nova", assignee="ben")
    assert shown(ledger) == {"ben": [("assigned_card", None)]}
    assert ledger.refused("dismiss_card", "ana", card="c1") == "forbidden"
    end(ledger)
    assert shown(ledger) == {}
