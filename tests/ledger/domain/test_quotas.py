"""Each limit on what an account piles up, made small."""

import pytest

from ledger.domain.rules import quotas
from tests.support.steps import DEPLOY, ask, claim, make_card, open_window, report, say, wake

WAKE = {"room": "ops", "agent": "nova", "text": "go"}
CARD = {"id": "more", "room": "ops", "title": "more"}


@pytest.fixture
def limit(monkeypatch):
    return lambda name, n: monkeypatch.setattr(quotas, name, getattr(quotas, name)._replace(limit=n))


def test_windows(ledger, limit):
    limit("WINDOWS", 2)
    open_window(ledger, "a"), open_window(ledger, "b")

    refusal = ledger.post("open_window", "nova", id="c").json()
    assert (refusal["status"], refusal["detail"].partition(".")[0]) == (
        413,
        "The limit is 2 online windows for an agent",
    )
    assert open_window(ledger, "b") == 2
    ledger.do("close_window", "nova", window="a", epoch=1)
    assert open_window(ledger, "c") == 1


def test_an_agent_that_fills_a_lane_loses_no_message_and_does_not_shut_people_out(ledger, limit):
    limit("WAKES", 2)
    ledger.do("set_member", room="ops", account="orbit")
    wake(ledger, "k1", "orbit"), wake(ledger, "k2", "orbit")

    assert ledger.refused("request_wake", "orbit", id="k3", **WAKE) == "too_large"
    assert say(ledger, "m1", "orbit", mentions=["nova"]) == {}
    assert make_card(ledger, creator="orbit") == []
    assert {each["agent"]: each["verdict"] for each in ledger.get("/v1/messages/m1/why")["agents"]}[
        "nova"
    ] == "lane_full"
    assert list(say(ledger, "m2", "ben", mentions=["nova"])) == ["nova"]


def test_requests(ledger, limit):
    limit("PERMISSIONS", 1)
    ask(ledger)

    assert ledger.refused("request_permission", "nova", id="p2", **DEPLOY) == "too_large"
    ledger.repeat("request_permission", "nova", id="p1", **DEPLOY)
    ledger.do("withdraw_permission", "nova", permission="p1")
    ask(ledger, "p2")


def test_blocked_deliveries(ledger, limit):
    limit("BLOCKED_DELIVERIES", 1)
    open_window(ledger), wake(ledger), claim(ledger), report(ledger, "uncertain")
    open_window(ledger), wake(ledger, "k2")

    assert ledger.refused("claim_wakes", "nova", id="d2", window="w", epoch=2) == "too_large"
    ledger.do("resolve_delivery", "ana", delivery="d1", action="dismiss")
    assert claim(ledger, "d2", epoch=2)["id"] == "d2"


@pytest.mark.parametrize(("name", "n", "allowed"), [("CARD_DEPTH", 3, "c2"), ("CARDS_IN_TREE", 2, None)])
def test_trees_of_cards(ledger, limit, name, n, allowed):
    limit(name, n)
    make_card(ledger, "c1"), make_card(ledger, "c2", parent="c1"), make_card(ledger, "c3", parent="c2")

    assert ledger.refused("create_card", "ben", **CARD, parent="c3") == "too_large"
    ledger.do("create_card", "ben", **CARD, parent=allowed)


def test_unfinished_cards(ledger, limit):
    limit("OPEN_CARDS", 1)
    make_card(ledger)

    assert ledger.refused("create_card", "ben", **CARD) == "too_large"
    make_card(ledger, "hers", creator="ana")
    ledger.do("cancel_card", "ben", card="c1")
    ledger.do("create_card", "ben", **CARD)


def test_calls(ledger, limit):
    limit("FUTURE_CALLS", 1), limit("CALLS_MOVED", 1)
    make_card(ledger)
    call = {"model": "claude-sonnet-4-5", "session": "s", "at": "2030-01-01T00:00:00Z"}
    move = {"agent": "nova", "session": "s", "card": "c1"}
    ledger.do("record_usage", "nova", id="1", **call)

    assert ledger.refused("record_usage", "nova", id="2", **call) == "too_large"
    ledger.do("record_usage", "nova", id="2", **call | {"at": "2026-09-01T00:00:00Z"})
    assert ledger.refused("reassign_usage", "ana", **move) == "too_large"
    assert ledger.do("reassign_usage", "ana", **move, until="2027-01-01T00:00:00Z")["calls"] == 1


def test_what_one_command_of_an_account_reads(ledger, monkeypatch):
    monkeypatch.setattr("ledger.store.writer._COMMAND_WORK", 100)
    for n in range(4):
        make_card(ledger, f"c{n}", title="x" * 200_000, assignee=None)
    calls = [{"id": n, "model": "claude-sonnet-4-5", "card": f"c{n}"} for n in range(4)]
    token = ledger.token_for("nova")

    assert ledger.refused("record_calls", token=token, calls=calls) == "too_large"
    assert ledger.do("record_calls", token=token, calls=calls[:1])["added"] == 1


def test_the_largest_request_can_still_be_answered(ledger):
    make_card(ledger)
    ask(ledger, card="c1", input={"content": "," * 2_000_000})

    ledger.do("decide_permission", token=ledger.token_for("ana"), permission="p1", decision="approved")


def test_bytes_a_day_are_counted_over_all_of_an_accounts_tokens(ledger, monkeypatch):
    monkeypatch.setattr("ledger.store.allowance.BYTES_A_DAY", 1500)
    one, other, hers = ledger.token_for("ben"), ledger.token_for("ben", id="other"), ledger.token_for("ana")
    post = {"room": "ops", "text": "x" * 1000}
    ledger.do("post_message", token=one, id="m1", **post)

    assert ledger.refused("post_message", token=other, id="m2", **post) == "rate_limited"
    ledger.do("post_message", token=hers, id="m3", **post)
    ledger.advance(86_400)
    ledger.do("post_message", token=other, id="m2", **post)
