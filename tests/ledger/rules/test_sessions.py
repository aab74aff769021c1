import pytest

from ledger.domain.rules.gates import routing_of


def rings(story):
    window = routing_of(story.world, "nova").window_for("ops")
    return window and window.id


@pytest.fixture
def two_terminals(story):
    for session in ("a", "b"):
        story.do("open_window", "nova", id=f"window-{session}", session=session)
    for session in ("a", "b"):
        story.do("start_turn", "nova", id=f"turn-{session}", room="ops", session=session)
    return story


def test_the_session_that_was_last_at_work_rings_and_after_its_end_another(two_terminals):
    assert rings(two_terminals) == "window-b"
    two_terminals.do("end_session", "nova", session="b")
    assert rings(two_terminals) == "window-a"


@pytest.mark.parametrize(("who", "then"), [("ana", "window-a"), ("ben", "window-b")])
def test_only_the_owners_reply_to_a_turn_chooses_its_session(two_terminals, who, then):
    two_terminals.when("post_message", who, id="m", room="ops", text="yes", turn="turn-a")
    assert rings(two_terminals) == then


def test_a_default_window_that_a_person_chose_stays(two_terminals):
    two_terminals.do("open_window", "nova", id="night", kind="sentinel")
    two_terminals.do("assign_window", "ana", agent="nova", window="night", revision=2)
    two_terminals.do("start_turn", "nova", id="later", room="ops", session="a")
    assert rings(two_terminals) == "night"
