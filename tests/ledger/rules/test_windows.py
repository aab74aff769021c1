from tests.support.steps import open_window


def test_a_renewal_keeps_a_window_open_and_is_not_history(story):
    open_window(story, lease=180)
    story.after(170)
    assert story.when("renew_window", "nova", window="w", epoch=1) == []
    assert story.after(170) == []
    assert story.after(11) == ["window.lapsed"]


def test_a_closed_window_does_not_lapse(story):
    open_window(story, lease=180)
    assert story.when("close_window", "nova", window="w", epoch=1) == ["window.closed"]
    assert story.after(1000) == []


def test_a_person_opens_no_window(story):
    assert story.when("open_window", "ana", id="w") == "forbidden"
