import pytest

from tests.support.steps import ask

APPROVE = {"permission": "p1", "decision": "approved"}


@pytest.mark.parametrize(
    ("who", "then"),
    [("ana", ["permission.decided"]), ("ben", "not_found"), ("eve", "not_found"), ("nova", "forbidden")],
)
def test_only_an_owner_or_approver_decides(story, who, then):
    ask(story)
    assert story.when("decide_permission", who, **APPROVE) == then


def test_the_first_decision_stands(story):
    ask(story)
    story.do("decide_permission", "ana", **APPROVE)
    assert story.when("decide_permission", "ana", **APPROVE) == []
    assert story.when("decide_permission", "ana", permission="p1", decision="denied") == "already_settled"


def test_a_request_that_nobody_answers_expires_and_is_never_granted(story):
    ask(story, expires_in=60)
    assert story.after(61) == ["permission.expired"]
    assert story.when("decide_permission", "ana", **APPROVE) == "already_settled"


def test_a_withdrawn_request_is_never_granted(story):
    ask(story)
    assert story.when("withdraw_permission", "nova", permission="p1") == ["permission.withdrawn"]
    assert story.when("decide_permission", "ana", **APPROVE) == "already_settled"
