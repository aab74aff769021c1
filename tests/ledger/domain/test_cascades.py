"""Commands that reach more things than one commit holds."""

import pytest

from ledger.contract.directory import RemoveMember
from ledger.contract.wakes import ClaimWakes
from ledger.domain.rules.rule import SERVICE
from tests.support.steps import DEPLOY, ids, make_card, open_window, recorded, state, wake

MANY = range(40)


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr("ledger.domain.rules.cascades.WORK_AT_ONCE", 8)


def given_wakes(ledger, **fields):
    wanted = {"command": "request_wake", "actor": "ben", "room": "ops", "agent": "nova", "text": "go", **fields}
    ledger.batch([wanted | {"id": f"k{n}"} for n in MANY])


def given_requests(ledger, **fields):
    ledger.batch([{"command": "request_permission", "actor": "nova", "id": n, **DEPLOY, **fields} for n in MANY])


def given_a_tree(ledger):
    """Each card has three sub-cards, and a wake."""
    make_card(ledger, "c0")
    card = {"command": "create_card", "actor": "ben", "room": "ops", "title": "part", "assignee": "nova"}
    ledger.batch([card | {"id": f"c{n}", "parent": f"c{(n - 1) // 3}"} for n in MANY[1:]])


def states(ledger, kind):
    return {each["state"] for each in ledger.get(f"/v1/{kind}", limit=1000)["items"]}


def was_split(ledger):
    steps = recorded(ledger, "cascade.advanced")
    return len(steps) > 2 and steps[-1].left == ()


def test_removing_an_agent_is_whole_before_its_answer_and_before_the_batchs_next_command(ledger):
    given_wakes(ledger)
    given_requests(ledger)
    given_a_tree(ledger)
    member = {"room": "ops", "account": "nova"}
    anew = {"command": "request_wake", "actor": "ben", "id": "new", "room": "ops", "agent": "nova", "text": "go"}

    removed, back, _ = ledger.batch([{"command": "remove_member", **member}, {"command": "set_member", **member}, anew])

    assert ids(ledger.get("/v1/wakes", state="queued")["items"]) == ["new"]
    assert states(ledger, "permissions") == {"withdrawn"}
    assert {card["assignee"] for card in ledger.get("/v1/cards")["items"]} == {None}
    assert back["position"] == removed["position"] + 1
    assert was_split(ledger)


def test_cancelling_a_card_reaches_every_descendant_and_their_wakes(ledger):
    given_a_tree(ledger)

    ledger.do("cancel_card", "ben", card="c0")

    assert states(ledger, "cards") == states(ledger, "wakes") == {"cancelled"}
    assert was_split(ledger)


def test_reassigning_a_card_spares_the_new_assignees_wake(ledger):
    ledger.do("set_member", room="ops", account="orbit")
    make_card(ledger)
    given_wakes(ledger, card="c1")

    woken = ledger.do("assign_card", "ben", card="c1", assignee="orbit")["wakes"]

    assert ids(ledger.get("/v1/wakes", state="queued")["items"]) == ids(woken) != []
    assert was_split(ledger)


def test_closing_a_window_withdraws_every_request(ledger):
    given_requests(ledger, window="w", epoch=open_window(ledger))

    ledger.do("close_window", "nova", window="w", epoch=1)

    assert states(ledger, "permissions") == {"withdrawn"}
    assert was_split(ledger)


def test_reassigned_usage_is_all_moved_though_the_calls_share_one_instant(ledger):
    make_card(ledger)
    calls = [{"id": n, "model": "claude-sonnet-4-5", "output": 1, "session": "s"} for n in MANY]
    ledger.do("record_calls", "nova", calls=calls)

    assert ledger.do("reassign_usage", "ana", agent="nova", session="s", card="c1")["calls"] == len(MANY)

    assert len(recorded(ledger, "usage.reassigned")) == len(MANY)
    assert was_split(ledger)


def test_a_passed_budget_withholds_the_wakes_of_a_whole_tree_and_a_raised_one_frees_them(ledger):
    given_a_tree(ledger)
    ledger.do("set_card_budget", "ben", card="c0", limit_usd="0.001")

    ledger.do("record_usage", "nova", id="call", model="claude-sonnet-4-5", output=10_000, card="c0")
    assert len(recorded(ledger, "wake.withheld")) == len(MANY)
    ledger.do("set_card_budget", "ben", card="c0", limit_usd="5")

    assert len(recorded(ledger, "wake.released")) == len(MANY)
    assert was_split(ledger)


def test_a_cascade_outlives_its_server_and_meanwhile_hands_over_nothing(ledger):
    open_window(ledger)
    given_wakes(ledger)
    ledger.service.writer_thread.stop()
    writer = ledger.service.writer

    writer.take_turn([(SERVICE, RemoveMember(room="ops", account="nova"))])
    assert states(ledger, "wakes") == {"queued", "cancelled"}
    (claimed,) = writer.commit([(SERVICE, ClaimWakes(actor="nova", id="d1", window="w", epoch=1))])
    ledger.restart()

    assert claimed.delivery is None
    assert was_split(ledger)
    assert states(ledger, "wakes") == {"cancelled"}


def test_a_short_cascade_leaves_no_trace_of_itself(ledger):
    wake(ledger)

    ledger.do("remove_member", room="ops", account="nova")

    assert (state(ledger, "wakes", "k1"), recorded(ledger, "cascade.advanced")) == ("cancelled", [])
