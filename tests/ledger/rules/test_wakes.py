import pytest

from tests.support.steps import check, claim, given_a_delivery, open_window, say, set_policy, wake

WAKE = {"id": "k1", "room": "ops", "agent": "nova", "text": "text of k1"}
CLAIM = {"id": "d2", "window": "w", "epoch": 1}


@pytest.mark.parametrize(("sender", "then"), [("ben", ["wake.queued"]), ("eve", "not_found"), (None, "forbidden")])
def test_only_a_member_wakes_an_agent(story, sender, then):
    assert story.when("request_wake", sender, **WAKE) == then


def test_a_repeat_appends_nothing_and_another_use_of_its_id_is_refused(story):
    wake(story)
    assert story.when("request_wake", "ben", **WAKE) == []
    assert story.when("request_wake", "ben", **WAKE | {"text": "other"}) == "id_conflict"


def test_a_retracted_message_cancels_its_wake(story):
    say(story, "m1", mentions=["nova"])
    assert story.when("retract_message", "ben", message="m1") == ["message.retracted", "wake.cancelled"]


def test_a_wake_that_waits_too_long_is_overdue_once(story):
    wake(story)
    assert "wake.overdue" not in story.after(299)
    assert story.after(2) == ["wake.overdue"]
    assert story.after(86400) == []


def test_a_paused_agent_is_given_nothing(story):
    open_window(story)
    set_policy(story, paused=True)
    wake(story)
    assert claim(story) is None


def test_one_claim_takes_all_of_a_lane_and_the_next_waits_for_it(story):
    open_window(story)
    wake(story, "k1")
    wake(story, "k2")
    assert story.when("claim_wakes", "nova", **CLAIM).count("wake.claimed") == 2
    wake(story, "k3")
    assert story.when("claim_wakes", "nova", **CLAIM | {"id": "d3"}) == []


def test_an_earlier_run_of_a_window_claims_nothing(story):
    open_window(story)
    open_window(story)
    assert story.when("claim_wakes", "nova", **CLAIM) == "stale_epoch"


@pytest.mark.parametrize(
    ("outcome", "then"),
    [("accepted", None), ("refused", "wake.requeued"), ("uncertain", "delivery.blocked")],
)
def test_what_a_report_leads_to(story, outcome, then):
    given_a_delivery(story)
    first, *rest = story.when("report_delivery", "nova", delivery="d1", outcome=outcome)
    assert first == "delivery.reported"
    assert then in rest if then else rest == []


def test_an_accepted_delivery_that_nobody_consumes_is_blocked(story):
    given_a_delivery(story, "accepted")
    assert story.after(299) == []
    assert "delivery.blocked" in story.after(2)


def test_a_consumed_delivery_is_never_blocked(story):
    given_a_delivery(story, "accepted")
    check(story, True)
    assert story.after(86400) == []
