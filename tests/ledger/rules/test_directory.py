import pytest

from tests.support.steps import ask, make_card, wake


def test_only_the_service_keeps_the_directory(story):
    assert story.when("set_room", "ana", room="new") == "forbidden"
    assert story.when("set_room", room="new") == ["room.set"]
    assert story.when("set_room", room="new") == []


@pytest.mark.parametrize(
    ("fields", "then"),
    [
        ({"account": "orbit", "kind": "agent", "owner": "ben"}, ["account.set"]),
        ({"account": "orbit", "kind": "agent"}, "invalid"),
        ({"account": "orbit", "kind": "agent", "owner": "nova"}, "invalid"),
        ({"account": "ana", "kind": "agent", "owner": "ben"}, "kind_fixed"),
    ],
)
def test_an_agent_is_owned_by_a_person_and_a_kind_is_for_good(story, fields, then):
    assert story.when("set_account", **fields) == then


def test_an_agent_never_approves(story):
    assert story.when("set_member", room="ops", account="nova", can_approve=True) == "invalid"


def test_an_agent_that_leaves_a_room_leaves_no_open_work_there(story):
    wake(story)
    ask(story)
    make_card(story)
    then = story.when("remove_member", room="ops", account="nova")
    assert set(then) >= {"member.removed", "permission.withdrawn", "wake.cancelled", "card.assigned"}
    assert story.when("remove_member", room="ops", account="nova") == []


def test_a_token_is_shown_once_and_revoked_once(story):
    assert story.when("issue_token", id="t", account="ana") == ["token.issued"]
    assert story.when("issue_token", id="t", account="ana") == "id_conflict"
    assert story.when("revoke_token", id="t") == ["token.revoked"]
    assert story.when("revoke_token", id="t") == []
