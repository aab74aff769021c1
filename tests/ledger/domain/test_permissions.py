import pytest

DEPLOY = {"room": "ops", "tool": "Bash", "input": {"command": "make deploy"}}


def given_a_request(ledger, id="p1", **fields):
    ledger.do("request_permission", "nova", id=id, **DEPLOY | fields)


def state_of(ledger, id="p1"):
    return ledger.get(f"/v1/permissions/{id}")["state"]


def test_a_request_shows_to_the_owner_and_approvers_only(ledger):
    given_a_request(ledger)

    shown = {who: ledger.items(who, "pending_permission") for who in ("ana", "ben", "cho", "vic", "eve", "nova")}

    assert {who for who, items in shown.items() if items} == {"ana", "cho"}
    (item,) = shown["ana"]
    assert (item["ref"], item["reason"], item["preview"]) == ("p1", "tool", "Bash: make deploy")
    assert (item["room_name"], item["agent_name"], item["actions"]) == ("Ops", "Nova", ["decide_permission"])


@pytest.mark.parametrize(("who", "status"), [("nova", 200), ("ana", 200), ("cho", 200), ("ben", 404), ("eve", 404)])
def test_only_its_agent_and_those_who_may_decide_can_read_a_request(ledger, who, status):
    given_a_request(ledger)

    assert ledger.fetch("/v1/permissions/p1", who).status_code == status
    assert len(ledger.get("/v1/permissions", who)["items"]) == (status == 200)


def test_only_an_agent_that_is_a_member_may_ask(ledger):
    assert ledger.refused("request_permission", "ana", id="p1", **DEPLOY) == "forbidden"
    assert ledger.refused("request_permission", "orbit", id="p1", **DEPLOY) == "not_found"


def test_an_agent_never_decides_its_own_request(ledger):
    given_a_request(ledger)

    assert ledger.refused("decide_permission", "nova", permission="p1", decision="approved") == "forbidden"
    assert ledger.refused("decide_permission", "ben", permission="p1", decision="approved") == "not_found"
    assert ledger.refused("decide_permission", permission="p1", decision="approved") == "forbidden"


@pytest.mark.parametrize(
    "answer", [{"decision": "approved_for_session"}, {"decision": "approved", "updated_input": {"command": "ls"}}]
)
def test_only_the_owner_gives_answers_that_reach_beyond_the_room(ledger, answer):
    given_a_request(ledger)

    assert ledger.refused("decide_permission", "cho", permission="p1", **answer) == "forbidden"
    ledger.do("decide_permission", "ana", permission="p1", **answer)

    assert answer.items() <= ledger.get("/v1/permissions/p1").items()


def test_the_first_answer_wins(ledger):
    given_a_request(ledger)
    ledger.do("decide_permission", "cho", permission="p1", decision="denied", message="not today")

    ledger.repeat("decide_permission", "cho", permission="p1", decision="denied", message="not today")
    late = ledger.post("decide_permission", "ana", permission="p1", decision="denied", message="not today").json()

    assert (late["code"], late["state"], late["decided_by"]) == ("already_settled", "decided", "cho")
    assert ledger.refused("decide_permission", "cho", permission="p1", decision="approved") == "already_settled"
    assert ledger.items("ana") == []


def test_an_unanswered_request_expires_and_can_no_longer_be_approved(ledger):
    given_a_request(ledger, expires_in=60)

    ledger.advance(59.9)
    assert state_of(ledger) == "pending"
    ledger.advance(0.1)

    assert state_of(ledger) == "expired"
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="approved") == "already_settled"


def test_expiry_survives_a_restart(ledger):
    given_a_request(ledger, expires_in=60)

    ledger.restart(away=3600)

    assert state_of(ledger) == "expired"


def test_asking_again_is_safe_but_an_id_is_for_one_request(ledger):
    given_a_request(ledger)

    ledger.repeat("request_permission", "nova", id="p1", **DEPLOY)

    assert ledger.refused("request_permission", "nova", id="p1", **DEPLOY | {"input": {}}) == "id_conflict"


def test_withdrawing_ends_a_pending_request_and_leaves_a_settled_one(ledger):
    given_a_request(ledger, "p1")
    given_a_request(ledger, "p2")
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
    given_a_request(ledger, window="w", epoch=1)

    end(ledger)

    assert state_of(ledger) == "withdrawn"
    assert ledger.refused("request_permission", "nova", id="p2", window="w", epoch=1, **DEPLOY) == "stale_epoch"


def test_an_input_that_imitates_the_stores_own_encoding_is_kept_as_it_is(ledger):
    tagged = {"_type_": "x", "_data_": 1, "nested": [{"大": None}, 10**30]}
    given_a_request(ledger, input=tagged)

    ledger.restart()

    assert ledger.get("/v1/permissions/p1")["input"] == tagged
