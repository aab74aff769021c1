import pytest

from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.turns import Turn
from tests.support.steps import (
    ask,
    check,
    claim,
    finish,
    given_a_delivery,
    given_a_turn,
    open_window,
    say,
    set_policy,
    start_turn,
    wake,
)

DONE = {"turn": "t1", "outcome": "done"}


def turn(story, id="t1"):
    return story.world.get(Turn, id)


def delivery(story, id="d1"):
    found = story.world.get(Delivery, id)
    return found.reason or found.state


def test_a_start_proves_nothing_and_can_be_repeated(story):
    given_a_turn(story, consumed=False)
    start = {"id": "t1", "room": "ops", "delivery": "d1", "window": "w", "epoch": 1, "session": "s1"}
    assert delivery(story) == "claimed"
    assert story.when("start_turn", "nova", **start) == []
    assert story.when("start_turn", "nova", **start | {"session": "s2"}) == "id_conflict"
    assert story.when("start_turn", "nova", **start | {"id": "t2", "session": "s2"}) == "already_reported"


def test_a_turn_whose_delivery_is_never_consumed_has_one_trouble(story):
    given_a_turn(story, consumed=False)
    assert "turn.silent" not in story.after(5000)
    assert delivery(story) == "unreported"
    check(story, True)
    assert story.after(901) == ["turn.silent"]


def test_signs_of_life_are_not_history_and_keep_a_delivery_in_flight(story):
    given_a_turn(story, consumed=False)
    for _ in range(30):
        assert story.after(200) == []
        assert story.when("report_turn", "nova", turn="t1") == []


def test_a_turn_is_silent_until_its_next_sign_of_life(story):
    given_a_turn(story)
    assert story.after(899) == []
    assert story.after(2) == ["turn.silent"]
    assert story.after(86400) == []
    assert story.when("report_turn", "nova", turn="t1") == ["turn.resumed"]
    assert turn(story).stall is None


def test_the_timer_stands_still_at_a_prompt_and_at_a_request(story):
    start_turn(story)
    story.do("report_turn", "nova", turn="t1", at_host_prompt="Which region?")
    assert story.after(5000) == []
    assert turn(story).stall == "at_host_prompt"
    story.do("report_turn", "nova", turn="t1")
    ask(story, turn="t1")
    assert "turn.silent" not in story.after(5000)
    story.do("decide_permission", "ana", permission="p1", decision="approved")
    assert story.after(899) == []
    assert story.after(2) == ["turn.silent"]


def test_a_turn_needs_approval_while_a_request_of_its_own_is_overdue(story):
    given_a_turn(story)
    ask(story, window="w", epoch=1)
    story.after(301)
    ask(story, "p2", turn="t1")
    assert (turn(story).stall, turn(story).deciders) == ("needs_approval", ("ana",))
    story.do("decide_permission", "ana", permission="p1", decision="denied")
    assert turn(story).stall is None


def test_a_lease_tells_a_dead_machine_from_a_quiet_turn(story):
    start_turn(story, lease=180)
    story.after(170)
    assert story.when("report_turn", "nova", turn="t1", quiet_for=900) == ["turn.silent"]
    story.after(170)
    assert story.when("report_turn", "nova", turn="t1", quiet_for=1070) == []
    assert story.after(179) == []
    assert story.after(2) == ["turn.interrupted"]


@pytest.mark.parametrize(
    ("who", "then"),
    [("ana", "turn.stop_requested"), ("ben", "turn.stop_requested"), ("nova", "forbidden"), ("eve", "not_found")],
)
def test_who_may_stop_a_turn(story, who, then):
    given_a_turn(story)
    assert then in story.when("stop_turn", who, turn="t1")


def test_a_typed_turn_is_its_owner_s_alone(story):
    start_turn(story)
    story.do("set_member", room="ops", account="ben", role="admin")
    assert story.when("stop_turn", "ben", turn="t1") == "not_found"


def test_a_stop_withdraws_requests_and_lasts_until_the_host_confirms(story):
    given_a_turn(story)
    ask(story, turn="t1")
    assert story.when("stop_turn", "ben", turn="t1") == ["turn.stop_requested", "permission.withdrawn"]
    assert story.when("stop_turn", "ana", turn="t1") == []
    ask(story, "p2", turn="t1")
    assert story.when("decide_permission", "ana", permission="p2", decision="approved") == "already_settled"
    assert story.after(31) == ["turn.stop_unconfirmed"]
    finish(story, "stopped")
    assert (story.after(5000), turn(story).stall, delivery(story)) == ([], None, "consumed")


def test_an_ending_stands(story):
    given_a_turn(story)
    finish(story)
    assert story.when("finish_turn", "nova", **DONE) == []
    assert story.when("finish_turn", "nova", delivery="d1", outcome="done") == []
    assert story.when("finish_turn", "nova", **DONE | {"outcome": "failed"}) == "already_reported"
    assert story.when("stop_turn", "ana", turn="t1") == "not_running"


@pytest.mark.parametrize(
    "lose",
    [
        lambda story: story.after(10**6 + 1),
        open_window,
        lambda story: story.do("close_window", "nova", window="w", epoch=1),
    ],
)
def test_a_turn_is_interrupted_with_its_window_and_a_late_finish_still_counts(story, lose):
    given_a_turn(story)
    lose(story)
    assert (turn(story).state, delivery(story)) == ("interrupted", "interrupted")
    finish(story)
    assert (turn(story).state, delivery(story)) == ("done", "consumed")


def test_proof_of_consumption_does_not_clear_an_interruption(story):
    given_a_turn(story, consumed=False)
    open_window(story)
    check(story, True)
    assert delivery(story) == "interrupted"
    story.do("resolve_delivery", "ben", delivery="d1", action="resend")
    assert claim(story, "d2", epoch=2) is not None


def test_a_session_s_next_turn_stops_the_last_and_proves_nothing(story):
    given_a_turn(story, consumed=False)
    start_turn(story, "t2", session="s1")
    assert turn(story).state == "stopped"
    story.after(301)
    assert delivery(story) == "unreported"


def test_a_turn_that_posts_nothing_is_unanswered_until_a_later_post(story):
    given_a_turn(story)
    finish(story, reply="42")
    assert story.after(59) == []
    assert story.after(2) == ["turn.unanswered"]
    assert story.when("post_message", "nova", id="m2", room="ops", text="42") == ["message.posted", "turn.answered"]


def test_an_answer_counts_from_the_claim_even_before_the_turn_is_reported(story):
    open_window(story)
    say(story, "m0", "nova")
    say(story, "m1")
    claim(story)
    say(story, "m2", "nova")
    for n in range(300):
        say(story, f"other{n}")
    say(story, "m3", "nova")
    start_turn(story, delivery="d1")
    assert turn(story).answer == "m2"


def test_a_delivery_that_joins_needs_an_answer_of_its_own(story):
    given_a_turn(story)
    say(story, "m2", "nova")
    say(story, "m3", "ana")
    claim(story, "d2")
    story.do("report_turn", "nova", turn="t1", delivery="d2")
    finish(story)
    story.after(61)
    assert (turn(story).stall, turn(story).askers, delivery(story, "d2")) == ("unanswered", ("ana",), "consumed")


@pytest.mark.parametrize(
    "excuse",
    [
        lambda story: finish(story, no_reply=True),
        lambda story: finish(story, "stopped"),
        lambda story: (story.do("no_reply", "nova", delivery="d1"), finish(story)),
        lambda story: (finish(story), story.after(61), story.do("no_reply", "nova", delivery="d1")),
        lambda story: (finish(story), story.after(61), story.do("retract_message", "ben", message="m1")),
    ],
)
def test_what_needs_no_answer(story, excuse):
    given_a_turn(story)
    excuse(story)
    story.after(5000)
    assert turn(story).stall is None


def test_a_wake_with_no_message_needs_no_answer(story):
    given_a_delivery(story)
    start_turn(story, delivery="d1")
    finish(story)
    assert story.after(5000) == []


def test_only_the_owner_posts_the_last_text_and_only_once(story):
    given_a_turn(story)
    finish(story, reply="42")
    assert story.when("post_reply", "ben", turn="t1") == "forbidden"
    assert story.when("post_reply", "ana", turn="t1") == ["message.posted", "turn.answered"]
    assert story.when("post_reply", "ana", turn="t1") == []


def test_a_last_text_is_not_posted_after_the_agent_s_own_answer(story):
    given_a_turn(story)
    finish(story, reply="42")
    say(story, "m2", "nova")
    assert story.when("post_reply", "ana", turn="t1") == "nothing_to_post"


@pytest.mark.parametrize(
    ("mode", "shared", "fields", "posted"),
    [
        ("never", False, {}, False),
        ("always", True, {}, True),
        ("always", True, {"no_reply": True}, False),
        ("always", True, {"reply": " "}, False),
        ("if_private", True, {}, False),
        ("if_private", False, {}, True),
    ],
)
def test_a_claim_can_ask_for_the_last_text_to_be_posted(story, mode, shared, fields, posted):
    given_a_turn(story, post_reply=mode)
    if not shared:
        story.do("remove_member", room="ops", account="ben")
    assert ("message.posted" in story.when("finish_turn", "nova", **DONE | {"reply": "42"} | fields)) == posted


def test_the_text_of_a_turn_that_was_typed_is_not_posted_in_a_shared_room(story):
    open_window(story)
    start_turn(story)
    say(story, "m1")
    claim(story, post_reply="always")
    story.do("report_turn", "nova", turn="t1", delivery="d1")
    assert "message.posted" not in story.when("finish_turn", "nova", **DONE, reply="private")


def test_a_dismissal_ends_with_its_trouble(story):
    given_a_turn(story)
    story.after(901)
    assert story.when("dismiss_turn", "ben", turn="t1") == ["turn.dismissed"]
    assert story.when("dismiss_turn", "ben", turn="t1") == []
    story.do("report_turn", "nova", turn="t1")
    story.after(901)
    assert turn(story).stall == "silent"


def test_a_wake_behind_a_running_turn_is_not_overdue(story):
    set_policy(story, quiet_after=10**5)
    given_a_turn(story)
    wake(story)
    assert story.after(5000) == []
    finish(story, no_reply=True)
    assert story.after(301) == ["wake.overdue"]
