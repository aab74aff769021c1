"""Requests that really overlap, on connections of their own."""

from functools import partial

from tests.support.served import at_once
from tests.support.steps import ask, check, claim, ids, make_card, open_window, wake

ROUNDS = range(15)


def codes(answers):
    return sorted(answer.json().get("code", "ok") for answer in answers)


def test_of_several_claims_one_gets_the_wake(server):
    open_window(server)
    for n in ROUNDS:
        wake(server, f"k{n}")

        claims = at_once(*[partial(claim, server, f"d{n}{each}") for each in "abcd"])

        (delivery,) = filter(None, claims)
        assert ids(delivery["wakes"]) == [f"k{n}"]
        check(server, True, delivery["id"])


def test_of_two_answers_the_first_wins_and_the_other_is_told_whose(server):
    for n in ROUNDS:
        ask(server, n)
        decide = partial(server.post, "decide_permission", permission=n)

        answers = at_once(partial(decide, "ana", decision="approved"), partial(decide, "cho", decision="denied"))

        assert codes(answers) == ["already_settled", "ok"]
        winner = ("ana", "approved") if answers[0].is_success else ("cho", "denied")
        settled = server.get(f"/v1/permissions/{n}")
        assert (settled["decided_by"], settled["decision"]) == winner
        assert [each.json()["decided_by"] for each in answers if each.is_error] == [winner[0]]


def test_a_wake_is_either_claimed_or_cancelled(server):
    open_window(server)
    for n in ROUNDS:
        wake(server, n)

        delivery, cancel = at_once(partial(claim, server, n), partial(server.post, "cancel_wake", wake=n))

        assert codes([cancel]) == ["not_queued" if delivery else "ok"]
        if delivery:
            check(server, True, n)


def test_of_two_holders_or_two_handoffs_one_wins(server):
    for window in "vw":
        open_window(server, window)
    for n in ROUNDS:
        make_card(server, n)
        start = partial(server.post, "start_card", "nova", card=n)
        assign = partial(server.post, "assign_window", agent="nova", revision=n)

        assert codes(at_once(*[partial(start, holder=each) for each in "ab"])) == ["card_held", "ok"]
        assert codes(at_once(*[partial(assign, window=each) for each in "vw"])) == ["ok", "stale_revision"]


def test_a_request_and_its_repeats_count_once(server):
    for n in ROUNDS:
        results = at_once(*[partial(server.do, "post_message", "ben", id=n, room="ops", text="hello")] * 4)

        assert all(each["wakes"] == results[0]["wakes"] for each in results)
    assert [item["count"] for item in server.items("ana")] == [len(ROUNDS)] * 2
