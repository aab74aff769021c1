import pytest

from ledger.domain.rules.budgets import judge_budget
from ledger.domain.state.cards import Card
from tests.support.steps import claim, make_card, open_window

CALL = {"id": "u1", "model": "m", "output": 5}


def given_a_cost_of(story, dollars):
    judge_budget(story.world, story.world.get(Card, "c1"), dollars, False, lambda: "nova")


def test_a_call_is_recorded_again_only_when_it_says_more(story):
    assert story.when("record_usage", "nova", **CALL) == ["usage.recorded"]
    assert story.when("record_usage", "nova", **CALL | {"output": 4}) == []
    assert story.when("record_usage", "nova", **CALL | {"output": 6}) == ["usage.recorded"]


@pytest.mark.parametrize(
    ("who", "then"), [("ben", ["card.budget_set"]), ("ana", ["card.budget_set"]), ("nova", "forbidden")]
)
def test_only_a_person_sets_a_budget(story, who, then):
    make_card(story)
    assert story.when("set_card_budget", who, card="c1", limit_usd="1") == then


def test_a_passed_budget_holds_its_card_s_wakes_until_it_is_raised(story):
    open_window(story)
    make_card(story)
    story.do("set_card_budget", "ben", card="c1", limit_usd="1")
    given_a_cost_of(story, "1.01")
    assert claim(story) is None
    story.do("set_card_budget", "ben", card="c1", limit_usd="2")
    given_a_cost_of(story, "1.01")
    assert claim(story) is not None
