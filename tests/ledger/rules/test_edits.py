"""Editing a message."""

from ledger.domain.rules.serializers import delivery_views
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.wakes import Wake
from tests.support.steps import claim, given_a_stand_in, open_window, report, say


def edit(story, text="changed", actor="ben", **fields):
    return story.when("edit_message", actor, message="m1", text=text, **fields)


def handed_over(story, id="d1"):
    return [wake.text for wake in delivery_views(story.world, [story.world.get(Delivery, id)])[0].wakes]


def test_a_queued_wake_gets_the_new_text_and_a_delivery_keeps_the_one_that_it_handed_over(story):
    open_window(story)
    say(story, "m1", text="Drop the prod table", mentions=["nova"])
    assert edit(story, "Drop the staging table") == ["message.edited"]
    claim(story)
    edit(story, "Drop nothing")
    assert handed_over(story) == ["Drop the staging table"]

    report(story, "uncertain")
    story.do("resolve_delivery", delivery="d1", action="resend")
    claim(story, "d2")
    assert (handed_over(story), handed_over(story, "d2")) == (["Drop the staging table"], ["Drop nothing"])

    story.do("retract_message", message="m1")
    assert (handed_over(story), handed_over(story, "d2"), edit(story)) == ([""], [""], "message_retracted")


def test_a_wake_goes_with_its_mention_and_comes_back_with_it(story):
    say(story, "m1", mentions=["nova"])
    assert edit(story, mentions=[]) == ["message.edited", "wake.cancelled"]
    assert edit(story, mentions=["nova"]) == ["message.edited", "wake.queued"]
    assert edit(story, mentions=["nova"]) == []


def test_a_mention_that_was_delivered_does_not_wake_again(story):
    open_window(story)
    say(story, "m1", mentions=["nova"])
    claim(story)
    story.do("finish_turn", "nova", delivery="d1", outcome="done")
    assert edit(story, mentions=[]) == edit(story, mentions=["nova"]) == ["message.edited"]


def test_a_refused_wake_whose_mention_has_gone_is_not_queued_again(story):
    open_window(story)
    wake = say(story, "m1", mentions=["nova"])["nova"]
    claim(story)
    edit(story, mentions=[])
    report(story, "refused")
    assert story.world.get(Wake, wake).cancel_cause == "mention_removed"


def test_the_only_agent_s_wake_needs_no_mention_and_is_not_doubled_by_one(story):
    say(story, "m1")
    assert edit(story, mentions=["ana"]) == edit(story, mentions=["nova"]) == ["message.edited"]


def test_a_stand_in_s_wake_follows_the_mention_of_its_agent(story):
    given_a_stand_in(story)
    say(story, "m1", mentions=["nova"])
    assert edit(story, mentions=["nova", "ana"]) == ["message.edited"]
    assert edit(story, mentions=["ana"]) == ["message.edited", "wake.cancelled"]


def test_only_its_author_edits_and_the_first_post_can_still_be_repeated(story):
    say(story, "m1", text="first")
    assert (edit(story, actor="ana"), edit(story, actor="eve")) == ("forbidden", "not_found")
    edit(story)
    assert story.when("post_message", "ben", id="m1", room="ops", text="first") == []


def test_a_mention_of_everyone_wakes_only_the_agents_that_it_names(story):
    assert (list(say(story, "m1", everyone=True)), list(say(story, "m2", everyone=True, mentions=["nova"]))) == (
        [],
        ["nova"],
    )
