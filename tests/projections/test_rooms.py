"""Rooms that are mirrored, archived, unnamed or marked unread, and what their items carry."""

import pytest

from ledger.contract.wakes import DeliveryView
from ledger.hosts.gatekeeper.prompt import prompt_for
from tests.support.steps import (
    DEPLOY,
    ask,
    claim,
    finish,
    given_a_turn,
    join,
    make_card,
    open_window,
    say,
    set_policy,
    state,
)


def unread(ledger, who):
    return [(each["count"], each["mentions"]) for each in ledger.items(who, "unread")]


def test_in_a_mirrored_room_only_the_platform_writes_and_the_agent_is_told_how_to_answer(ledger):
    ledger.do("set_room", room="ops", mirrored=True, reply_with="Call hoop_send.")
    open_window(ledger)
    say(ledger, "900", "nova")
    say(ledger, "901", thread="t7")
    token = ledger.token_for("nova")

    refusal = ledger.post("post_message", token=token, id="r", room="ops", text="x").json()
    assert (refusal["status"], refusal["reply_with"]) == (403, "Call hoop_send.")
    assert ledger.refused("edit_message", token=token, message="900", text="x") == "forbidden"
    assert ledger.refused("retract_message", token=token, message="900") == "forbidden"
    prompt = prompt_for(DeliveryView(**claim(ledger, post_reply="always")))
    assert ("Call hoop_send." in prompt, '"thread": "t7"' in prompt, "post_message" in prompt) == (True, True, False)


def test_no_agent_takes_the_platform_s_next_id_in_another_room(ledger):
    join(ledger, "side", "nova")
    ledger.do("set_room", room="ops", mirrored=True)
    token = ledger.token_for("nova")

    assert ledger.refused("post_message", token=token, id=902, room="side", text="x") == "forbidden"
    assert ledger.refused("create_card", token=token, id=902, room="side", title="x") == "forbidden"
    ledger.do("post_message", token=token, id="m902", room="side", text="x")


def test_an_unanswered_turn_s_text_is_not_offered_for_posting_in_a_mirrored_room(ledger):
    ledger.do("set_room", room="ops", mirrored=True)
    set_policy(ledger, answer_within=0)
    given_a_turn(ledger)
    finish(ledger, reply="plain text")
    ledger.advance(1)

    assert ledger.items("ana", "stalled_turn")[0]["actions"] == ["dismiss_turn", "snooze_item"]


def test_an_archived_room_has_no_items_and_takes_no_new_work_until_it_is_back(ledger):
    given_a_turn(ledger)
    finish(ledger, "failed")
    queued = say(ledger, "m2")["nova"]
    make_card(ledger)
    ask(ledger)

    ledger.do("set_room", room="ops", archived=True)

    assert [ledger.get("/v1/inbox", who)["counts"] for who in ("ana", "ben")] == [
        ledger.get("/v1/inbox", "eve")["counts"]
    ] * 2
    assert (state(ledger, "wakes", queued), state(ledger, "permissions", "p1")) == ("cancelled", "withdrawn")
    new = {"id": "new", "room": "ops"}
    assert {
        ledger.refused("post_message", "ben", **new, text="x"),
        ledger.refused("edit_message", "ben", message="m2", text="x"),
        ledger.refused("request_wake", "ben", **new, agent="nova", text="x"),
        ledger.refused("create_card", "ben", **new, title="x"),
        ledger.refused("start_card", "nova", card="c1", holder="s"),
        ledger.refused("start_turn", "nova", **new),
        ledger.refused("request_permission", "nova", id="new", **DEPLOY),
        ledger.refused("record_card", card="7", room="ops", title="x", state="queued", assignee="nova", wake=True),
    } == {"room_archived"}
    ledger.do("set_room", room="ops", archived=False)
    assert {each["kind"] for each in ledger.items("ana")} == {"blocked_delivery", "unread"}


def test_everyone_is_one_mention_for_each_person_who_has_not_muted_the_room(ledger):
    ledger.do("mute_room", "cho", room="ops", muted=True)
    say(ledger, "m1", "ana", everyone=True, mentions=["vic"])

    assert [unread(ledger, who) for who in ("ana", "ben", "vic", "cho", "nova")] == [
        [],
        [(1, 1)],
        [(1, 1)],
        [],
        [(1, 0)],
    ]
    ledger.do("snooze_item", "ben", item="unread/ops", seconds=600)
    say(ledger, "m2", "ana", everyone=True)
    assert unread(ledger, "ben") == [(2, 2)]
    ledger.do("retract_message", message="m1")
    assert unread(ledger, "ben") == [(1, 1)]


@pytest.mark.parametrize("author", [None, "ana", "ben"])
def test_a_room_marked_unread_shows_to_one_person_until_they_read_it(ledger, author):
    if author:
        say(ledger, "m1", author)
    ledger.batch([{"command": "mark_read", "actor": who, "room": "ops"} for who in ("ben", "cho")])
    ledger.do("mute_room", "ben", room="ops", muted=True)

    ledger.do("mark_unread", "ben", room="ops")
    ledger.repeat("mark_unread", "ben", room="ops")
    assert (unread(ledger, "ben"), unread(ledger, "cho")) == ([(0, 0)], [])
    ledger.do("mark_read", "ben", room="ops")
    assert unread(ledger, "ben") == []


def test_an_item_links_back_says_if_its_preview_was_cut_and_its_snooze_is_listed(ledger):
    ledger.do("set_room", room="ops", url="https://hoop.example/31?m={message}")
    say(ledger, "消息 1")
    ask(ledger, input={"command": "ls " * 100 + "&& rm -rf /srv"})

    request, _, room = ledger.items("ana")
    assert (request["preview_cut"], request["url"]) == (True, "https://hoop.example/31?m=")
    assert (room["preview_cut"], room["url"]) == (False, "https://hoop.example/31?m=%E6%B6%88%E6%81%AF%201")
    ledger.do("snooze_item", "ana", item=room["id"], seconds=60)
    assert ledger.get("/v1/snoozes", "ana")["items"] == [{"item": "unread/ops", "until": "2026-09-30T09:01:00Z"}]
    ledger.advance(60)
    assert ledger.get("/v1/snoozes", "ana")["items"] == []
    assert ledger.refused("set_room", room="ops", url="javascript://%0aalert(1)") == "invalid"


def test_an_unnamed_room_of_two_is_named_after_the_other(ledger):
    join(ledger, "42", "ana", "ben")
    say(ledger, "m1", room="42")
    assert (ledger.items("ana")[0]["room_name"], ledger.get("/v1/rooms/42", "ben")["name"]) == ("Ben", "Ana")
    join(ledger, "42", "cho")
    assert ledger.items("ana")[0]["room_name"] == "42"


def test_a_card_s_gate_closes_under_a_pause_and_a_spent_budget(ledger):
    def reason(actor="nova"):
        gate = ledger.get("/v1/cards/7/gate", actor)
        assert gate["open"] == (gate["reason"] is None)
        return gate["reason"]

    card = {"card": "7", "room": "ops", "title": "t", "assignee": "nova"}
    ledger.do("record_card", **card, state="queued")
    assert (reason(), reason("ben")) == ("not_working", "not_assignee")
    ledger.do("record_card", **card, state="working")
    assert reason() is None
    ledger.do("set_card_budget", card="7", limit_usd="0.01")
    ledger.do("record_usage", "nova", id="u", model="claude-sonnet-4-5", card="7", output=10**5)
    assert reason() == "card_budget"
    ledger.do("pause_all", paused=True)
    assert reason() == "paused"
