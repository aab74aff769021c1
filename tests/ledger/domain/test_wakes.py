import pytest

from tests.support.steps import (
    check,
    claim,
    due,
    given_a_delivery,
    ids,
    join,
    make_card,
    open_window,
    recorded,
    report,
    say,
    set_policy,
    state,
    wake,
)

REQUEST = {"id": "k1", "room": "ops", "agent": "nova", "text": "text of k1"}


def overdue_holds(ledger):
    return [event.hold for event in recorded(ledger, "wake.overdue")]


def test_a_request_needs_the_edit_role_and_an_agent_that_is_a_member(ledger):
    assert ledger.refused("request_wake", "vic", **REQUEST) == "forbidden"
    assert ledger.refused("request_wake", "eve", **REQUEST) == "not_found"
    for other in ({"agent": "orbit"}, {"agent": "ana"}, {"card": "none"}):
        assert ledger.refused("request_wake", "ben", **REQUEST | other) == "not_found"


def test_a_request_from_a_sender_who_is_not_allowed_is_forbidden(ledger):
    set_policy(ledger, allowed_senders=[])

    assert ledger.refused("request_wake", "ben", **REQUEST) == "forbidden"
    ledger.do("request_wake", "ana", **REQUEST)

    assert ledger.get("/v1/wakes/k1")["reason"] == "request"


def test_requesting_again_is_safe_whatever_became_of_the_agent(ledger):
    wake(ledger)
    assert ledger.refused("request_wake", "ana", **REQUEST) == "id_conflict"
    assert ledger.refused("request_wake", "ben", **REQUEST | {"text": "other"}) == "id_conflict"

    set_policy(ledger, allowed_senders=[])
    ledger.repeat("request_wake", "ben", **REQUEST)
    ledger.do("remove_member", room="ops", account="nova")
    ledger.repeat("request_wake", "ben", **REQUEST)


def test_a_request_may_name_an_unfinished_card(ledger):
    make_card(ledger, assignee=None)
    wake(ledger, card="c1")
    ledger.do("cancel_card", card="c1")

    assert {"card": "c1", "state": "cancelled"}.items() <= ledger.get("/v1/wakes/k1").items()
    assert ledger.refused("request_wake", "ben", **REQUEST | {"id": "k2", "card": "c1"}) == "card_finished"


def test_its_sender_the_owner_an_admin_or_the_service_cancels_a_wake(ledger):
    for who in ("ben", "ana", "cho", None):
        wake(ledger, f"{who}")
        refusals = [ledger.refused("cancel_wake", other, wake=f"{who}") for other in ("vic", "nova", "eve")]
        assert refusals == ["forbidden", "forbidden", "not_found"]

        ledger.do("cancel_wake", who, wake=f"{who}")
        ledger.repeat("cancel_wake", who, wake=f"{who}")

        assert state(ledger, "wakes", who) == "cancelled"


def test_only_a_queued_wake_can_be_cancelled(ledger):
    given_a_delivery(ledger)

    assert ledger.refused("cancel_wake", "ben", wake="k1") == "not_queued"


def test_a_claim_takes_all_of_the_lane_with_the_oldest_wake(ledger):
    join(ledger, "dev", "ben", "nova")
    open_window(ledger)
    wake(ledger, "k1")
    wake(ledger, "k2", room="dev")
    mention = say(ledger, "m1", "ana", mentions=["nova"])["nova"]
    assert due(ledger) == ["ops", "dev"]

    delivery = claim(ledger)

    expected = {"id": "d1", "agent": "nova", "room": "ops", "window": "w", "state": "claimed", "reason": None}
    assert expected.items() <= delivery.items()
    fields = ("id", "reason", "sender", "text", "message", "card", "state", "delivery")
    assert [tuple(each[name] for name in fields) for each in delivery["wakes"]] == [
        ("k1", "request", "ben", "text of k1", None, None, "delivering", "d1"),
        (mention, "mention", "ana", "text of m1", "m1", None, "delivering", "d1"),
    ]
    assert ledger.get("/v1/deliveries/d1", "vic") == delivery
    assert ids(claim(ledger, "d2")["wakes"]) == ["k2"]


def test_a_claim_may_name_its_room(ledger):
    join(ledger, "dev", "ben", "nova")
    open_window(ledger)
    wake(ledger, "k1")
    assert claim(ledger, room="dev") is None
    wake(ledger, "k2", room="dev")

    assert ids(claim(ledger, room="dev")["wakes"]) == ["k2"]


def test_looking_and_claiming_nothing_append_nothing(ledger):
    open_window(ledger)
    assert ledger.repeat("claim_wakes", "nova", id="d1", window="w", epoch=1)["delivery"] is None
    wake(ledger)
    position = ledger.position

    assert due(ledger) == ["ops"]

    assert ledger.position == position


@pytest.mark.parametrize(
    ("texts", "sizes"),
    [(["x"] * 201, [200, 1]), (["大" * 40_000] * 3, [2, 1]), (["x" * 262_144, "x", "x" * 262_143], [1, 2])],
    ids=["200 wakes", "256 KiB in bytes", "at least one"],
)
def test_a_delivery_is_bounded_and_the_rest_waits_for_the_next(ledger, texts, sizes):
    open_window(ledger)
    post = {"command": "post_message", "actor": "ben", "room": "ops"}
    ledger.batch([post | {"id": n, "text": text} for n, text in enumerate(texts)])

    first = claim(ledger, "d1")["wakes"]
    check(ledger, True)
    second = claim(ledger, "d2")["wakes"]

    assert [len(first), len(second)] == sizes
    assert [each["message"] for each in first + second] == [str(n) for n in range(len(texts))]


def test_a_repeated_claim_gives_the_delivery_as_it_now_stands(ledger):
    given_a_delivery(ledger, "accepted")
    open_window(ledger, "other")
    wake(ledger, "k2")

    again = ledger.repeat("claim_wakes", "nova", id="d1", window="w", epoch=1)["delivery"]

    assert (again["state"], ids(again["wakes"])) == ("accepted", ["k1"])
    assert ledger.refused("claim_wakes", "nova", id="d1", window="other", epoch=1) == "id_conflict"
    assert ledger.refused("claim_wakes", "nova", id="d1", window="w", epoch=1, room="ops") == "id_conflict"


def test_a_wake_left_queued_is_marked_overdue_once_with_its_hold(ledger):
    wake(ledger)

    ledger.advance(299)
    assert overdue_holds(ledger) == []
    ledger.advance(1)
    assert ledger.get("/v1/wakes/k1")["overdue"]
    ledger.advance(1000)

    assert overdue_holds(ledger) == ["no_window"]


def test_a_wake_that_its_window_never_claims_is_overdue_as_due(ledger):
    set_policy(ledger, overdue_after=10)
    open_window(ledger)
    wake(ledger)

    ledger.advance(10)

    assert overdue_holds(ledger) == ["due"]


@pytest.mark.parametrize("hold", ["in_flight", "debounce"])
def test_under_a_hold_that_ends_by_itself_a_wake_gets_that_long_again(ledger, hold):
    set_policy(ledger, overdue_after=10, debounce=25)
    given_a_delivery(ledger)
    wake(ledger, "k2")
    if hold == "debounce":
        check(ledger, True)

    ledger.advance(29)
    check(ledger, True)
    assert overdue_holds(ledger) == []
    ledger.advance(1)

    assert overdue_holds(ledger) == ["due"]


def test_waiting_appends_nothing_however_tiny_overdue_after_is(ledger):
    given_a_delivery(ledger)
    set_policy(ledger, overdue_after=1e-9)
    wake(ledger, "k2")
    before = ledger.position

    ledger.advance(8)
    assert ledger.position == before
    check(ledger, True)
    ledger.advance(2)

    assert overdue_holds(ledger) == ["due"]


def test_a_refusal_does_not_make_a_wake_young_again(ledger):
    set_policy(ledger, overdue_after=10)
    given_a_delivery(ledger)
    ledger.advance(11)
    assert overdue_holds(ledger) == []

    report(ledger, "refused")

    assert overdue_holds(ledger) == ["backoff"]
