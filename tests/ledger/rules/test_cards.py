from tests.support.steps import make_card, start_card

DONE = {"card": "c1", "epoch": 1, "outcome": "done"}


def test_a_card_wakes_its_assignee(story):
    then = story.when("create_card", "ben", id="c1", room="ops", title="t", assignee="nova")
    assert then == ["card.created", "card.assigned", "wake.queued"]


def test_a_silent_card_is_lost_and_then_lapses(story):
    make_card(story)
    start_card(story)
    assert story.after(181) == ["card.lost"]
    assert story.after(120)[:2] == ["card.lapsed", "wake.queued"]
    assert story.when("finish_card", "nova", **DONE) == "stale_epoch"


def test_a_heartbeat_keeps_a_card_and_is_not_history(story):
    make_card(story)
    start_card(story)
    story.after(170)
    assert story.when("heartbeat_card", "nova", card="c1", epoch=1) == []
    assert "card.lost" not in story.after(170)
    assert "card.lost" in story.after(11)


def test_a_card_is_not_done_before_its_children(story):
    make_card(story)
    start_card(story)
    make_card(story, "c2", parent="c1")
    assert story.when("finish_card", "nova", **DONE) == "open_children"
    story.do("cancel_card", "ben", card="c2")
    assert story.when("finish_card", "nova", **DONE)[0] == "card.finished"
