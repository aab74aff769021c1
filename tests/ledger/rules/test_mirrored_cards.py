"""A platform's own board, and wakes with a key."""

import pytest

from ledger.domain.kinds import stalled_card
from ledger.domain.state.cards import Card
from ledger.domain.state.wakes import Wake
from tests.support.steps import ask, claim, hold_of, open_window, report, set_policy, wake

CARD = {"card": "7", "room": "ops", "title": "Ship it", "state": "queued", "assignee": "nova"}


def record(story, **fields):
    return story.when("record_card", **CARD | fields)


def stall(story):
    trouble = stalled_card.trouble(story.world.get(Card, "7"))
    return trouble and (trouble.reason, trouble.preview(), list(trouble.actions))


def test_only_a_new_assignee_is_woken_and_only_if_asked(story):
    assert record(story, card="quiet") == ["card.recorded"]
    (woken,) = story.do("record_card", **CARD, wake=True, by="ben")["wakes"]
    assert story.world.get(Wake, woken["id"]).made.sender == "ben"
    assert story.do("record_card", **CARD, wake=True, by="ben")["wakes"] == [woken]
    assert record(story, wake=True, state="working") == ["card.recorded"]
    assert record(story, card="theirs", wake=True, assignee="ben") == ["card.recorded"]
    assert record(story, card="own", wake=True, by="nova") == ["card.recorded"]


@pytest.mark.parametrize("change", [{"state": "cancelled"}, {"state": "done"}, {"assignee": "ben"}, {"assignee": None}])
def test_its_end_or_a_new_assignee_takes_its_wake_and_its_request_along(story, change):
    record(story, wake=True)
    ask(story, card="7")
    assert record(story, **change) == ["card.recorded", "card.work_ended", "permission.withdrawn", "wake.cancelled"]


def test_a_wake_that_comes_back_after_its_card_has_ended_is_void_and_a_reopened_card_wakes_afresh(story):
    open_window(story)
    record(story, wake=True)
    first = claim(story)["wakes"][0]["id"]
    record(story, state="done")
    assert record(story, wake=True) == ["card.recorded", "wake.queued"]
    report(story, "refused")
    assert story.world.get(Wake, first).state == "cancelled"


def test_a_late_record_changes_nothing(story):
    record(story, wake=True, at="2026-09-30T09:00:00Z")
    assert record(story, state="failed", wake=True, at="2026-09-30T08:00:00Z") == ["card.recorded"]
    assert stall(story) is None


def test_it_stalls_when_its_board_says_so_until_that_ends_or_is_dismissed(story):
    record(story, state="working", stalled="No commit for a day")
    assert stall(story) == ("reported", "Ship it: No commit for a day", ["dismiss_card"])
    assert story.after(10**6) == []
    story.do("dismiss_card", "ana", card="7")
    record(story, state="working", stalled="No commit for two days")
    assert stall(story) is None
    record(story, state="failed")
    assert stall(story)[0] == "failed"
    record(story, state="working")
    assert stall(story) is None


def test_a_key_keeps_one_wake_queued(story):
    open_window(story)
    wake(story, key="ci")
    again = {"room": "ops", "agent": "nova", "text": "again"}
    assert story.when("request_wake", "ben", id="k2", key="ci", **again) == []
    assert story.when("request_wake", "ben", id="k3", key="other", **again) == ["wake.queued"]
    claim(story)
    assert story.when("request_wake", "ben", id="k4", key="ci", **again) == ["wake.queued"]


@pytest.mark.parametrize(("key", "hold"), [("watch", None), (None, "agent_loop")])
def test_what_an_agent_s_own_gatekeeper_finds_is_no_loop(story, key, hold):
    open_window(story)
    set_policy(story, loop_limit=2)
    for id in ("d1", "d2"):
        wake(story, id, "nova", key=key)
        claim(story, id)
        story.do("finish_turn", "nova", delivery=id, outcome="done")
    assert hold_of(story.world, "nova", "ops") == hold
