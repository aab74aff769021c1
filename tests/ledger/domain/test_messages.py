import pytest

from tests.support.steps import claim, join, open_window, report, say, set_policy, state

HELLO = {"id": "m1", "room": "ops", "text": "hello"}


def reasons(ledger, wakes):
    return {agent: ledger.get(f"/v1/wakes/{id}")["reason"] for agent, id in wakes.items()}


def unread(ledger, who):
    return [(item["count"], item["mentions"], item["ref"]) for item in ledger.items(who, "unread")]


def test_posting_needs_the_edit_role(ledger):
    assert ledger.refused("post_message", "vic", **HELLO) == "forbidden"
    assert ledger.refused("post_message", "eve", **HELLO) == "not_found"
    assert ledger.refused("post_message", **HELLO) == "forbidden"


def test_a_persons_message_wakes_the_rooms_only_agent(ledger):
    wakes = say(ledger, "m1", mentions=["ana"])

    expected = {"agent": "nova", "room": "ops", "reason": "message", "sender": "ben", "text": "text of m1"}
    expected |= {"message": "m1", "card": None, "state": "queued", "delivery": None}
    assert expected.items() <= ledger.get(f"/v1/wakes/{wakes['nova']}").items()


def test_a_message_makes_one_wake_for_an_agent_however_often_it_is_mentioned(ledger):
    assert reasons(ledger, say(ledger, "m1", mentions=["nova", "nova"])) == {"nova": "mention"}
    assert len(ledger.get("/v1/wakes")["items"]) == 1


def test_in_a_mentions_only_room_only_a_mention_wakes(ledger):
    ledger.do("set_room", room="ops", mentions_only=True)

    assert say(ledger, "m1") == {}
    assert say(ledger, "m2", mentions=["nova"]).keys() == {"nova"}


def test_among_several_agents_only_those_mentioned_wake(ledger):
    join(ledger, "ops", "orbit")

    assert say(ledger, "m1") == {}
    assert say(ledger, "m2", mentions=["orbit"]).keys() == {"orbit"}
    assert say(ledger, "m3", mentions=["orbit", "nova"]).keys() == {"orbit", "nova"}
    assert say(ledger, "m4", "orbit", mentions=["nova"]).keys() == {"nova"}


def test_mentions_of_non_members_and_of_oneself_have_no_effect(ledger):
    assert say(ledger, "m1", "nova", mentions=["nova", "orbit", "eve", "nobody"]) == {}
    assert reasons(ledger, say(ledger, "m2", mentions=["orbit", "ben"])) == {"nova": "message"}

    assert (unread(ledger, "eve"), unread(ledger, "ben")) == ([], [(1, 0, "m1")])


def test_posting_again_gives_the_same_wakes_and_an_id_is_for_one_message(ledger):
    first = ledger.do("post_message", "ben", **HELLO)
    join(ledger, "ops", "orbit")

    assert ledger.repeat("post_message", "ben", **HELLO)["wakes"] == first["wakes"]
    assert ledger.refused("post_message", "ana", **HELLO) == "id_conflict"
    for other in ({"text": "bye"}, {"mentions": ["nova"]}, {"silent": True}, {"at": "2026-01-01T00:00:00Z"}):
        assert ledger.refused("post_message", "ben", **HELLO | other) == "id_conflict"


def test_your_own_messages_are_never_unread_and_posting_marks_nothing_read(ledger):
    say(ledger, "m1", "ana", mentions=["ben"])
    say(ledger, "m2", "ben")

    assert (unread(ledger, "ben"), unread(ledger, "ana")) == ([(1, 1, "m1")], [(1, 0, "m2")])


def test_the_read_cursor_moves_through_a_message_or_the_newest_and_never_back(ledger):
    for id in ("m1", "m2", "m3"):
        say(ledger, id)

    ledger.do("mark_read", "vic", room="ops", message="m2")
    ledger.repeat("mark_read", "vic", room="ops", message="m1")
    assert unread(ledger, "vic") == [(1, 0, "m3")]
    ledger.do("mark_read", "vic", room="ops")

    assert unread(ledger, "vic") == []


def test_a_member_marks_read_only_through_a_message_of_that_room(ledger):
    join(ledger, "dev", "ben")
    say(ledger, "m1", room="dev")

    assert ledger.refused("mark_read", "ben", room="ops", message="m1") == "not_found"
    assert ledger.refused("mark_read", "eve", room="ops") == "not_found"


def test_a_muted_room_shows_only_while_it_holds_a_mention(ledger):
    ledger.do("mute_room", "vic", room="ops", muted=True)
    ledger.repeat("mute_room", "vic", room="ops", muted=True)
    say(ledger, "m1")
    assert unread(ledger, "vic") == []

    say(ledger, "m2", mentions=["vic"])
    say(ledger, "m3")
    assert unread(ledger, "vic") == [(3, 1, "m3")]

    ledger.do("mark_read", "vic", room="ops", message="m2")
    assert unread(ledger, "vic") == []
    ledger.do("mute_room", "vic", room="ops", muted=False)
    assert unread(ledger, "vic") == [(1, 0, "m3")]


@pytest.mark.parametrize("who", ["ben", "cho", None])
def test_its_author_an_admin_or_the_service_retracts_a_message(ledger, who):
    wakes = say(ledger, "m1", mentions=["vic"])
    assert ledger.refused("retract_message", "ana", message="m1") == "forbidden"
    assert ledger.refused("retract_message", "eve", message="m1") == "not_found"

    ledger.do("retract_message", who, message="m1")
    ledger.repeat("retract_message", who, message="m1")

    assert unread(ledger, "vic") == []
    assert state(ledger, "wakes", wakes["nova"]) == "cancelled"


def test_a_late_repeat_of_a_retracted_message_does_not_bring_it_back(ledger):
    ledger.do("post_message", "ben", **HELLO)
    ledger.do("retract_message", "ben", message="m1")

    ledger.repeat("post_message", "ben", **HELLO)

    assert [(each["text"], each["retracted"]) for each in ledger.get("/v1/rooms/ops/messages")["items"]] == [("", True)]


def test_retraction_leaves_a_wake_that_is_on_its_way_until_it_would_be_queued_again(ledger):
    open_window(ledger)
    id = say(ledger, "m1")["nova"]
    claim(ledger)

    ledger.do("retract_message", "ben", message="m1")
    assert state(ledger, "wakes", id) == "delivering"
    report(ledger, "refused")

    assert state(ledger, "wakes", id) == "cancelled"


def test_only_the_service_token_loads_history(ledger):
    token = ledger.token_for("ben")

    assert ledger.refused("post_message", token=token, **HELLO, silent=True) == "forbidden"
    assert ledger.refused("post_message", token=token, **HELLO, at="2026-01-01T00:00:00Z") == "forbidden"
    ledger.do("post_message", token=token, **HELLO, silent=False)


def test_a_silent_message_is_unread_wakes_nobody_and_may_be_a_former_members(ledger):
    ledger.do("remove_member", room="ops", account="ben")

    assert say(ledger, "m1", mentions=["nova", "vic"], silent=True, at="2026-01-01T08:00:00+08:00") == {}

    assert unread(ledger, "vic") == [(1, 1, "m1")]
    assert ledger.items("vic")[0]["since"] == "2026-01-01T00:00:00Z"


def test_with_allowed_senders_only_they_and_the_owner_wake_the_agent(ledger):
    set_policy(ledger, allowed_senders=["cho"])

    woke = {who for who in ("ana", "ben", "cho") if say(ledger, who, who, mentions=["nova"])}

    assert woke == {"ana", "cho"}
    assert say(ledger, "plain") == {}
    set_policy(ledger, allowed_senders=None)
    assert say(ledger, "again").keys() == {"nova"}
