from datetime import UTC, datetime

import pytest

from ledger.domain.state.wakes import Wake
from tests.support.steps import (
    claim,
    finish,
    given_a_stand_in,
    given_a_turn,
    hold_of,
    make_card,
    open_window,
    say,
    start_card,
    start_turn,
    wake,
)


def holds(story):
    return [hold_of(story.world, "nova", room) for room in ("ops", "dev")]


@pytest.fixture
def limited(story):
    """nova has reached its limit, and ben has woken it since in dev, and then in ops."""
    story.do("set_room", room="dev")
    for account in ("ben", "nova"):
        story.do("set_member", room="dev", account=account)
    given_a_turn(story)
    finish(story, "failed", cause="usage_limit", retry_at=datetime.fromtimestamp(story.world.now + 3600, UTC))
    wake(story, "k1", room="dev")
    wake(story, "k2")
    return story


def test_every_lane_is_held_until_the_host_s_time_and_then_only_the_oldest_is_tried(limited):
    limited.after(3599)
    assert holds(limited) == ["agent_unavailable"] * 2
    limited.after(2)
    assert holds(limited) == ["agent_unavailable", None]
    assert claim(limited, "d2")["room"] == "dev"
    assert claim(limited, "d3") is None
    limited.do("finish_turn", "nova", delivery="d2", outcome="done")
    assert holds(limited) == [None, None]


def test_a_trial_that_fails_holds_for_a_quarter_of_an_hour(limited):
    limited.after(3601)
    claim(limited, "d2")
    limited.do("finish_turn", "nova", delivery="d2", outcome="failed", cause="usage_limit", nothing_done=True)
    assert limited.world.get(Wake, "k1").state == "queued"
    assert "availability.trial_opened" not in limited.after(899)
    assert "availability.trial_opened" in limited.after(2)


def test_a_trial_whose_lane_has_emptied_goes_to_another(limited):
    limited.after(3601)
    limited.do("cancel_wake", "ben", wake="k1")
    limited.after(900)
    assert claim(limited, "d2")["room"] == "ops"


def test_only_the_owner_resumes(limited):
    assert limited.when("resume_agent", "ben", agent="nova") == "forbidden"
    assert limited.when("resume_agent", "ana", agent="nova") == ["availability.regained"]
    assert limited.when("resume_agent", "ana", agent="nova") == []


def test_a_typed_turn_that_is_done_ends_the_hold(limited):
    start_turn(limited, "t2")
    finish(limited, id="t2")
    assert holds(limited) == [None, None]


def test_a_message_that_waits_moves_to_the_stand_in_when_its_window_lapses(story):
    given_a_stand_in(story)
    open_window(story, lease=180)
    woken = say(story, "m1")["nova"]
    wake(story)
    assert story.after(181) == ["window.lapsed", "wake.moved"]
    assert [each["id"] for each in claim(story, window="night", agent="spare")["wakes"]] == [woken]


def test_it_moves_when_the_stand_in_comes_online(story):
    given_a_stand_in(story, online=False)
    say(story, "m1")
    assert story.when("open_window", "spare", id="night") == ["window.opened", "wake.moved"]


def test_it_moves_when_the_agent_becomes_unavailable_and_new_ones_follow(story):
    given_a_stand_in(story)
    given_a_turn(story)
    say(story, "m2")
    assert story.when("finish_turn", "nova", turn="t1", outcome="failed", cause="login").count("wake.moved") == 1
    assert list(say(story, "m3")) == ["spare"]


def test_a_stand_in_that_was_mentioned_too_gets_the_message_once(story):
    given_a_stand_in(story)
    open_window(story, lease=180)
    say(story, "m1", mentions=["nova", "spare"])
    assert story.after(181) == ["window.lapsed"]


@pytest.mark.parametrize(("outcome", "others", "woken"), [("done", 0, True), ("done", 1, False), ("failed", 1, True)])
def test_a_card_that_was_never_started_hears_of_its_last_or_failed_sub_card(story, outcome, others, woken):
    make_card(story, "top", "nova")
    for n in range(others + 1):
        make_card(story, f"c{n}", "nova", assignee="ben", parent="top")
    start_card(story, "c0", "ben")
    assert ("wake.queued" in story.when("finish_card", "ben", card="c0", epoch=1, outcome=outcome)) == woken
