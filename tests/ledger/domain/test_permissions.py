import pytest

from tests.support.steps import DEPLOY, ask, join, make_card, open_window


def state_of(ledger, id="p1"):
    return ledger.get(f"/v1/permissions/{id}")["state"]


def test_a_request_shows_to_the_owner_and_approvers_only(ledger):
    ask(ledger)

    shown = {who: ledger.items(who, "pending_permission") for who in ("ana", "ben", "cho", "vic", "eve", "nova")}

    assert {who for who, items in shown.items() if items} == {"ana", "cho"}
    (item,) = shown["ana"]
    assert (item["ref"], item["reason"], item["preview"]) == ("p1", "tool", "Bash: make deploy")
    assert (item["room_name"], item["agent_name"], item["actions"]) == (
        "Ops",
        "Nova",
        ["decide_permission", "snooze_item"],
    )


@pytest.mark.parametrize(("who", "status"), [("nova", 200), ("ana", 200), ("cho", 200), ("ben", 404), ("eve", 404)])
def test_only_its_agent_and_those_who_may_decide_can_read_a_request(ledger, who, status):
    ask(ledger)

    assert ledger.fetch("/v1/permissions/p1", who).status_code == status
    assert len(ledger.get("/v1/permissions", who)["items"]) == (status == 200)


def test_only_an_agent_that_is_a_member_may_ask(ledger):
    assert ledger.refused("request_permission", "ana", id="p1", **DEPLOY) == "forbidden"
    assert ledger.refused("request_permission", "orbit", id="p1", **DEPLOY) == "not_found"


def test_an_agent_never_decides_its_own_request(ledger):
    ask(ledger)

    assert ledger.refused("decide_permission", "nova", permission="p1", decision="approved") == "forbidden"
    assert ledger.refused("decide_permission", "ben", permission="p1", decision="approved") == "not_found"
    assert ledger.refused("decide_permission", permission="p1", decision="approved") == "forbidden"


@pytest.mark.parametrize(
    "answer", [{"decision": "approved_for_session"}, {"decision": "approved", "updated_input": {"command": "ls"}}]
)
def test_only_the_owner_gives_answers_that_reach_beyond_the_room(ledger, answer):
    ask(ledger)

    assert ledger.refused("decide_permission", "cho", permission="p1", **answer) == "forbidden"
    ledger.do("decide_permission", "ana", permission="p1", **answer)

    assert answer.items() <= ledger.get("/v1/permissions/p1").items()


def test_the_first_answer_wins(ledger):
    ask(ledger)
    ledger.do("decide_permission", "cho", permission="p1", decision="denied", message="not today")

    ledger.repeat("decide_permission", "cho", permission="p1", decision="denied", message="not today")
    late = ledger.post("decide_permission", "ana", permission="p1", decision="denied", message="not today").json()

    assert (late["code"], late["state"], late["decided_by"]) == ("already_settled", "decided", "cho")
    assert ledger.refused("decide_permission", "cho", permission="p1", decision="approved") == "already_settled"
    assert ledger.items("ana") == []


def test_an_unanswered_request_expires_and_can_no_longer_be_approved(ledger):
    ask(ledger, expires_in=60)

    ledger.advance(59.9)
    assert state_of(ledger) == "pending"
    ledger.advance(0.1)

    assert state_of(ledger) == "expired"
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="approved") == "already_settled"


def test_expiry_survives_a_restart(ledger):
    ask(ledger, expires_in=60)

    ledger.restart(away=3600)

    assert state_of(ledger) == "expired"


def test_asking_again_is_safe_but_an_id_is_for_one_request(ledger):
    ask(ledger)

    ledger.repeat("request_permission", "nova", id="p1", **DEPLOY)

    assert ledger.refused("request_permission", "nova", id="p1", **DEPLOY | {"input": {}}) == "id_conflict"


def test_withdrawing_ends_a_pending_request_and_leaves_a_settled_one(ledger):
    ask(ledger, "p1")
    ask(ledger, "p2")
    ledger.do("decide_permission", "ana", permission="p2", decision="approved")

    assert ledger.refused("withdraw_permission", "ana", permission="p1") == "forbidden"
    ledger.do("withdraw_permission", "nova", permission="p1")
    ledger.repeat("withdraw_permission", "nova", permission="p2")

    assert (state_of(ledger, "p1"), state_of(ledger, "p2")) == ("withdrawn", "decided")


@pytest.mark.parametrize(
    "end",
    [
        pytest.param(lambda ledger: ledger.do("close_window", "nova", window="w", epoch=1), id="closes"),
        pytest.param(lambda ledger: ledger.advance(180), id="lapses"),
        pytest.param(lambda ledger: ledger.do("open_window", "nova", id="w"), id="reopens"),
    ],
)
def test_a_request_is_withdrawn_when_its_window_ends(ledger, end):
    ledger.do("open_window", "nova", id="w")
    ask(ledger, window="w", epoch=1)

    end(ledger)

    assert state_of(ledger) == "withdrawn"
    assert ledger.refused("request_permission", "nova", id="p2", window="w", epoch=1, **DEPLOY) == "stale_epoch"


def test_an_input_that_imitates_the_stores_own_encoding_is_kept_as_it_is(ledger):
    tagged = {"_type_": "x", "_data_": 1, "nested": [{"大": None}, 10**30]}
    ask(ledger, input=tagged)

    ledger.restart()

    assert ledger.get("/v1/permissions/p1")["input"] == tagged


def test_a_question_is_answered_with_the_answers_and_who_gave_them(ledger):
    make_card(ledger)
    question = {"questions": [{"question": "Which region?"}]}
    ask(ledger, kind="question", tool="AskUserQuestion", input=question, cwd="/srv", card="c1")
    assert ledger.items("cho")[0]["preview"] == "Which region?"

    ledger.do("decide_permission", "cho", permission="p1", decision="approved", answers={"Which region?": "东京"})

    expected = {"id": "p1", "agent": "nova", "room": "ops", "kind": "question", "tool": "AskUserQuestion"}
    expected |= {"input": question, "cwd": "/srv", "card": "c1", "expires_at": "2026-10-01T09:00:00Z"}
    expected |= {"state": "decided", "decision": "approved", "decided_by": "cho", "message": None}
    expected |= {"updated_input": None, "answers": {"Which region?": "东京"}}
    assert expected.items() <= ledger.get("/v1/permissions/p1", "nova").items()


def test_the_right_to_decide_is_judged_when_the_answer_comes(ledger):
    ask(ledger)
    join(ledger, "dev", "eve", can_approve=True)
    ledger.do("set_member", room="ops", account="cho", can_approve=False)
    ledger.do("set_member", room="ops", account="ben", can_approve=True)

    for who in ("cho", "eve"):
        assert ledger.refused("decide_permission", who, permission="p1", decision="approved") == "not_found"
        assert ledger.items(who) == []
    ledger.do("decide_permission", "ben", permission="p1", decision="abort")


def test_an_answer_after_withdrawal_is_refused(ledger):
    ask(ledger)
    ledger.do("withdraw_permission", "nova", permission="p1")
    ledger.repeat("withdraw_permission", "nova", permission="p1")

    late = ledger.post("decide_permission", "ana", permission="p1", decision="approved").json()

    assert (late["code"], late["state"], late["decided_by"]) == ("already_settled", "withdrawn", None)


def test_a_request_names_its_own_window_with_its_epoch_and_an_unfinished_card_of_the_room(ledger):
    open_window(ledger)
    open_window(ledger, "theirs", "orbit")
    make_card(ledger)
    ledger.do("cancel_card", card="c1")

    for fields, code in [
        ({"window": "w"}, "invalid"),
        ({"epoch": 1}, "invalid"),
        ({"window": "theirs", "epoch": 1}, "not_found"),
        ({"card": "none"}, "not_found"),
        ({"card": "c1"}, "card_finished"),
    ]:
        assert ledger.refused("request_permission", "nova", id="p1", **DEPLOY | fields) == code


def test_asking_again_is_safe_after_the_window_has_ended(ledger):
    open_window(ledger)
    ask(ledger, window="w", epoch=1)
    open_window(ledger)

    ledger.repeat("request_permission", "nova", id="p1", window="w", epoch=1, **DEPLOY)

    assert state_of(ledger) == "withdrawn"


def test_a_request_says_what_an_approval_for_the_session_would_allow_and_then_what_it_did(ledger):
    ask(ledger, tool="Write", input={"file_path": "a.py"}, cwd="/srv/shop")
    ask(ledger, "p2", kind="plan")
    assert ledger.get("/v1/permissions/p1")["session_scope"] == {"kind": "folder", "target": "/srv/shop"}
    assert ledger.get("/v1/permissions/p2")["session_scope"] is None

    changed = {"file_path": "b.py"}
    ledger.do("decide_permission", "ana", permission="p1", decision="approved_for_session", updated_input=changed)

    seen = ledger.get("/v1/permissions/p1", "cho")
    assert (seen["updated_input"], seen["session_scope"]) == (changed, {"kind": "call", "target": None})


@pytest.mark.parametrize("takes_note", ["with_denial", "never"])
def test_an_approval_is_refused_with_a_note_that_the_agent_would_never_hear(ledger, takes_note):
    ask(ledger, takes_note=takes_note)

    assert ledger.refused("decide_permission", "ana", permission="p1", decision="approved", message="but") == "invalid"
    ledger.do("decide_permission", "ana", permission="p1", decision="denied", message="no")


def test_a_request_that_only_the_terminal_can_answer_is_shown_and_cannot_be_decided(ledger):
    ask(ledger, terminal_only=True)

    (item,) = ledger.items("ana", "pending_permission")
    assert (item["reason"], item["actions"]) == ("terminal_only", ["snooze_item"])
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="denied") == "invalid"


def test_an_answer_at_the_terminal_ends_a_request_and_can_only_become_more_exact(ledger):
    ask(ledger)
    assert ledger.refused("withdraw_permission", "ana", permission="p1", terminal_answer="allowed") == "forbidden"

    for answer in ("answered", "allowed"):
        ledger.do("withdraw_permission", "nova", permission="p1", terminal_answer=answer)
        ledger.repeat("withdraw_permission", "nova", permission="p1", terminal_answer=answer)
    ledger.repeat("withdraw_permission", "nova", permission="p1", terminal_answer="answered")

    assert (state_of(ledger), ledger.get("/v1/permissions/p1")["terminal_answer"]) == ("withdrawn", "allowed")
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="denied") == "already_settled"


def test_an_input_holds_at_most_200_000_values(ledger):
    request = {"id": "p1", "room": "ops", "tool": "Write"}
    assert ledger.refused("request_permission", "nova", **request, input={"rows": [0] * 199_999}) == "too_large"
    ledger.do("request_permission", "nova", **request, input={"rows": [0] * 199_998})
