import pytest

from tests.support.steps import join, make_card, open_window, say, set_policy, wake


@pytest.fixture
def night(ledger):
    """nova has no window, and its stand-in owl has one."""
    ledger.do("set_account", account="owl", kind="agent", owner="ana")
    join(ledger, "ops", "owl")
    set_policy(ledger, stand_in="owl")
    open_window(ledger, "perch", "owl")
    return ledger


def test_a_stand_in_is_another_agent_of_the_same_owner(ledger):
    for stand_in, code in {"nova": "invalid", "orbit": "invalid", "ana": "not_found", "nobody": "not_found"}.items():
        assert ledger.refused("set_agent_policy", "ana", agent="nova", stand_in=stand_in) == code


def test_a_message_goes_to_the_stand_in_while_only_it_can_be_rung(night):
    plain, mention = say(night, "m1"), say(night, "m2", mentions=["nova"])

    assert plain.keys() == mention.keys() == {"owl"}
    assert [night.get(f"/v1/wakes/{each['owl']}")["reason"] for each in (plain, mention)] == ["message", "mention"]


def test_mentioning_both_wakes_the_stand_in_once(night):
    say(night, "m1", mentions=["nova", "owl"])

    assert [each["agent"] for each in night.get("/v1/wakes")["items"]] == ["owl"]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(open_window, id="the principal has a window"),
        pytest.param(lambda night: night.do("close_window", "owl", window="perch", epoch=1), id="neither has one"),
        pytest.param(lambda night: set_policy(night, paused=True), id="the principal is paused"),
        pytest.param(lambda night: set_policy(night, "owl", allowed_senders=[]), id="the stand-in bars the sender"),
        pytest.param(lambda night: night.do("remove_member", room="ops", account="owl"), id="it is no member"),
    ],
)
def test_otherwise_it_goes_to_the_principal(night, change):
    change(night)

    assert say(night, "m1").keys() == say(night, "m2", mentions=["nova"]).keys() == {"nova"}


def test_a_window_that_rings_only_for_another_room_does_not_count(night):
    join(night, "dev", "nova")
    open_window(night)
    night.do("assign_window", agent="nova", room="dev", window="w", revision=0)

    assert say(night, "m1").keys() == {"owl"}


def test_a_sender_whom_the_principal_bars_wakes_neither(night):
    set_policy(night, allowed_senders=[])

    assert say(night, "m1") == {}


def test_a_stand_in_that_changed_hands_is_an_agent_like_any_other(night):
    night.do("set_account", account="owl", kind="agent", owner="ben")

    assert say(night, "m1") == {}
    assert say(night, "m2", mentions=["nova"]).keys() == {"nova"}


def test_a_stand_in_is_not_woken_by_its_own_message(night):
    assert say(night, "m1", "owl", mentions=["nova"]).keys() == {"nova"}


def test_requests_and_cards_stay_with_the_principal(night):
    wake(night)
    make_card(night)

    assert [each["agent"] for each in night.get("/v1/wakes")["items"]] == ["nova", "nova"]
