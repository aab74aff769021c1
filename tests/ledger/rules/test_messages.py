import pytest

from tests.support.steps import given_a_stand_in, open_window, say, set_policy

HELLO = {"id": "m1", "room": "ops", "text": "hello"}


def test_a_person_wakes_a_room_s_only_agent_unless_it_takes_only_mentions(story):
    assert list(say(story, "m1")) == ["nova"]
    story.do("set_room", room="ops", mentions_only=True)
    assert list(say(story, "m2")) == []
    assert list(say(story, "m3", mentions=["nova"])) == ["nova"]


def test_an_agent_does_not_wake_itself(story):
    assert story.when("post_message", "nova", **HELLO, mentions=["nova"]) == ["message.posted"]


@pytest.mark.parametrize(("author", "woken"), [("ben", []), ("ana", ["nova"])])
def test_an_owner_may_wake_whatever_the_list_of_senders(story, author, woken):
    set_policy(story, allowed_senders=[])
    assert list(say(story, "m1", author)) == woken


def test_the_stand_in_is_woken_only_while_the_agent_has_no_window(story):
    given_a_stand_in(story)
    assert list(say(story, "m1")) == ["spare"]
    open_window(story)
    assert list(say(story, "m2")) == ["nova"]


@pytest.mark.parametrize(("who", "then"), [("ben", "message.retracted"), ("ana", "forbidden"), ("eve", "not_found")])
def test_only_its_author_retracts_a_message(story, who, then):
    say(story, "m1")
    assert then in story.when("retract_message", who, message="m1")


def test_what_was_read_stays_read(story):
    say(story, "m1")
    say(story, "m2")
    assert story.when("mark_read", "ana", room="ops") == ["member.read"]
    assert story.when("mark_read", "ana", room="ops", message="m1") == []


def test_only_an_item_that_one_could_see_is_snoozed(story):
    assert story.when("snooze_item", "ana", item="unread/ops", seconds=60) == ["item.snoozed"]
    assert story.when("snooze_item", "eve", item="unread/ops", seconds=60) == "not_found"
