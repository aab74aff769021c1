import pytest

from tests.support.steps import ask, join, make_card, set_policy, start_card, state

CARD = {"id": "c1", "room": "ops", "title": "title of c1", "assignee": "nova"}
FINISH = {"card": "c1", "epoch": 1}


def gate_opens_for(ledger):
    return {who for who in ("nova", "ana", "ben", None) if ledger.get("/v1/cards/c1/gate", who)["open"]}


def wakes_for(ledger, card):
    return [each for each in ledger.get("/v1/wakes")["items"] if each["card"] == card]


def test_making_a_card_needs_the_edit_role_and_a_member_as_assignee(ledger):
    assert ledger.refused("create_card", "vic", **CARD) == "forbidden"
    assert ledger.refused("create_card", "eve", **CARD) == "not_found"
    assert ledger.refused("create_card", "ben", **CARD | {"assignee": "orbit"}) == "not_found"


def test_a_parent_is_an_unfinished_card_of_the_same_room(ledger):
    join(ledger, "dev", "ben")
    make_card(ledger, "elsewhere", room="dev", assignee=None)
    make_card(ledger, "over")
    ledger.do("cancel_card", card="over")

    for parent, code in {"elsewhere": "not_found", "c1": "not_found", "over": "card_finished"}.items():
        assert ledger.refused("create_card", "ben", **CARD, parent=parent) == code


def test_only_an_agent_that_someone_else_assigns_is_woken(ledger):
    (id,) = make_card(ledger)

    expected = {"reason": "card", "card": "c1", "sender": "ben", "text": "title of c1"}
    assert expected.items() <= ledger.get(f"/v1/wakes/{id}").items()
    assert make_card(ledger, "own", "nova") == make_card(ledger, "a person's", assignee="ana") == []
    set_policy(ledger, allowed_senders=[])
    assert make_card(ledger, "barred") == []
    assert ledger.do("assign_card", "ben", card="a person's", assignee="nova")["wakes"] == []


def test_making_a_card_again_gives_the_same_wakes_whatever_became_of_it(ledger):
    first = ledger.do("create_card", "ben", **CARD)
    ledger.do("assign_card", "ben", card="c1", assignee="ana")

    assert ledger.repeat("create_card", "ben", **CARD)["wakes"] == first["wakes"]
    assert ledger.refused("create_card", "ana", **CARD) == "id_conflict"
    assert ledger.refused("create_card", "ben", **CARD | {"assignee": "ana"}) == "id_conflict"


def test_assigning_needs_the_edit_role_and_naming_the_present_assignee_changes_nothing(ledger):
    make_card(ledger)
    start_card(ledger)

    assert ledger.refused("assign_card", "vic", card="c1", assignee="ana") == "forbidden"
    assert ledger.refused("assign_card", "ben", card="c1", assignee="eve") == "not_found"
    assert ledger.repeat("assign_card", "ana", card="c1", assignee="nova")["wakes"] == []


def test_reassigning_voids_the_work_under_way_and_wakes_the_new_assignee(ledger):
    join(ledger, "ops", "orbit")
    (old,) = make_card(ledger)
    start_card(ledger)
    ask(ledger, card="c1")

    (new,) = ledger.do("assign_card", "ana", card="c1", assignee="orbit")["wakes"]

    assert (new["agent"], state(ledger, "wakes", new["id"]), state(ledger, "cards", "c1")) == ("orbit", *["queued"] * 2)
    assert (state(ledger, "wakes", old), state(ledger, "permissions", "p1")) == ("cancelled", "withdrawn")
    assert ledger.refused("heartbeat_card", "nova", **FINISH) == "stale_epoch"
    assert start_card(ledger, worker="orbit") == 2
    assert ledger.refused("finish_card", "nova", **FINISH, outcome="done") == "stale_epoch"


def test_one_session_of_the_assignee_works_on_a_card(ledger):
    make_card(ledger)
    assert ledger.refused("start_card", "ana", card="c1", holder="session") == "forbidden"

    assert start_card(ledger) == ledger.repeat("start_card", "nova", card="c1", holder="session")["epoch"] == 1

    assert ledger.refused("start_card", "nova", card="c1", holder="another") == "card_held"
    assert ledger.refused("heartbeat_card", "ana", **FINISH) == "forbidden"
    assert ledger.refused("finish_card", "cho", **FINISH, outcome="done") == "forbidden"
    assert ledger.refused("heartbeat_card", "nova", card="c1", epoch=2) == "stale_epoch"


def test_any_editor_takes_an_unassigned_card_by_starting_it(ledger):
    make_card(ledger, assignee=None)
    assert ledger.refused("start_card", "vic", card="c1", holder="session") == "forbidden"

    start_card(ledger)

    assert {"assignee": "nova", "state": "working", "epoch": 1}.items() <= ledger.get("/v1/cards/c1").items()


def test_the_gate_is_open_only_for_the_assignee_of_a_working_card(ledger):
    make_card(ledger)
    assert gate_opens_for(ledger) == set()
    start_card(ledger)
    assert gate_opens_for(ledger) == {"nova"}
    ledger.do("cancel_card", card="c1")
    assert gate_opens_for(ledger) == set()
    assert ledger.fetch("/v1/cards/c1/gate", "eve").status_code == 404


@pytest.mark.parametrize(
    ("command", "fields", "final"),
    [
        ("finish_card", FINISH | {"outcome": "done", "note": "shipped"}, "done"),
        ("finish_card", FINISH | {"outcome": "failed"}, "failed"),
        ("cancel_card", {"card": "c1"}, "cancelled"),
    ],
)
def test_a_finished_card_is_final_and_leaves_nothing_open(ledger, command, fields, final):
    (id,) = make_card(ledger)
    start_card(ledger)
    ask(ledger, card="c1")

    ledger.do(command, "nova", **fields)
    ledger.repeat(command, "nova", **fields)

    assert state(ledger, "cards", "c1") == final
    assert (state(ledger, "wakes", id), state(ledger, "permissions", "p1")) == ("cancelled", "withdrawn")
    assert {
        ledger.refused("start_card", "nova", card="c1", holder="session"),
        ledger.refused("heartbeat_card", "nova", **FINISH),
        ledger.refused("finish_card", "nova", **FINISH, outcome="failed" if final == "done" else "done"),
        ledger.refused("assign_card", "ben", card="c1", assignee="ana"),
        ledger.refused("cancel_card", "ben", card="c1"),
    } == {"card_finished"}


@pytest.mark.parametrize("command", ["finish_card", "cancel_card"])
def test_a_card_with_open_sub_cards_cannot_be_done_and_any_other_end_cancels_them(ledger, command):
    make_card(ledger)
    start_card(ledger)
    make_card(ledger, "child", parent="c1", assignee="ana")
    (id,) = make_card(ledger, "grandchild", parent="child")
    make_card(ledger, "over", parent="c1", assignee="ana")
    ledger.do("finish_card", "ana", card="over", epoch=start_card(ledger, "over", "ana"), outcome="done")
    assert ledger.refused("finish_card", "nova", **FINISH, outcome="done") == "open_children"

    ledger.do(command, "nova", **(FINISH | {"outcome": "failed"} if command == "finish_card" else {"card": "c1"}))

    assert ledger.get("/v1/cards/c1")["children"] == ["child", "over"]
    assert [state(ledger, "cards", id) for id in ("child", "grandchild", "over")] == ["cancelled", "cancelled", "done"]
    assert state(ledger, "wakes", id) == "cancelled"
    assert ledger.get("/v1/wakes", state="queued")["items"] == []


def test_its_creator_assignee_the_owner_an_admin_or_the_service_cancels_a_card(ledger):
    for who in ("ben", "nova", "ana", "cho", None):
        make_card(ledger, f"{who}")
        assert ledger.refused("cancel_card", "vic", card=f"{who}") == "forbidden"
        assert ledger.refused("cancel_card", "eve", card=f"{who}") == "not_found"

        ledger.do("cancel_card", who, card=f"{who}")

        assert state(ledger, "cards", who) == "cancelled"


@pytest.mark.parametrize(("last_ended_by", "senders"), [("cho", ["cho"]), ("nova", []), (None, ["ana"])])
def test_an_agent_is_woken_when_someone_else_ends_its_last_sub_card(ledger, last_ended_by, senders):
    make_card(ledger, creator="nova")
    start_card(ledger)
    for id in ("first", "last"):
        make_card(ledger, id, "nova", parent="c1", assignee="ana")
    ledger.do("finish_card", "ana", card="first", epoch=start_card(ledger, "first", "ana"), outcome="done")
    assert wakes_for(ledger, "c1") == []

    ledger.do("cancel_card", last_ended_by, card="last")

    assert [each["sender"] for each in wakes_for(ledger, "c1")] == senders
