"""A card's life, divided by what it waited for."""

import random

import pytest

from tests.support.steps import ask, claim, make_card, open_window, report, set_policy, start_card, wake


def seconds(ledger):
    return {wait: each for wait, each in ledger.get("/v1/cards/c1/time", "ben")["seconds"].items() if each}


def test_each_wait_is_counted_and_so_are_holds_that_end_with_no_event(ledger):
    set_policy(ledger, backoff=7, overdue_after=10**6)
    make_card(ledger, assignee=None)
    steps = [
        (1, "unassigned", lambda: ledger.do("assign_card", "ben", card="c1", assignee="nova")),
        (2, "no_window", lambda: (set_policy(ledger, paused=True), open_window(ledger))),
        (3, "paused", lambda: (set_policy(ledger, paused=False), claim(ledger))),
        (4, "in_flight", lambda: report(ledger, "refused")),
        (7, "backoff", lambda: None),
        (5, "due", lambda: (claim(ledger, "d2"), report(ledger, "uncertain", "d2"))),
        (6, "blocked", lambda: start_card(ledger, lease=10**4, lost_after=10**4)),
        (8, "working", lambda: ask(ledger, card="c1")),
        (9, "waiting_on_person", lambda: ledger.do("cancel_card", "ben", card="c1")),
    ]
    for length, _, then in steps:
        ledger.advance(length)
        then()
    ledger.advance(100)

    assert seconds(ledger) == {wait: length for length, wait, _ in steps}


@pytest.mark.parametrize("seed", range(3))
def test_a_queued_cards_holds_are_those_that_its_lane_showed_at_the_time(ledger, seed):
    chance, seen, epoch = random.Random(seed), {}, open_window(ledger)
    set_policy(ledger, debounce=4, backoff=1, overdue_after=10**6)
    wake(ledger)
    claim(ledger)
    make_card(ledger)
    moves = [
        lambda: ledger.post("set_agent_policy", agent="nova", paused=chance.random() < 0.3),
        lambda: ledger.post("set_agent_policy", agent="nova", daily_deliveries=chance.choice([1, 9, 9])),
        lambda: ledger.post(
            "report_delivery", actor="nova", delivery="d1", outcome=chance.choice(["uncertain", "refused"])
        ),
        lambda: ledger.post("resolve_delivery", actor="ana", delivery="d1", action="dismiss"),
        lambda: ledger.post("close_window", actor="nova", window="w", epoch=epoch + chance.randrange(3)),
        lambda: ledger.post("open_window", actor="nova", id="w", lease=3),
        *[lambda: None] * 6,
    ]
    for _ in range(40):
        chance.choice(moves)()
        hold = ledger.get("/v1/agents/nova")["lanes"][0]["hold"] or "due"
        seen[hold] = seen.get(hold, 0) + 1
        ledger.advance(1)

    assert seconds(ledger) == seen


def test_the_weekly_report_gives_the_part_that_lies_in_its_week(ledger):
    make_card(ledger, assignee="ben")
    ledger.advance(7 * 86400)
    ledger.do("record_usage", "nova", id="u", model="claude-opus-4-1", card="c1", input=10**6)

    (card,) = ledger.get("/v1/reports/weekly", time="true")["cards"]

    assert card["seconds"]["working"] + card["seconds"]["waiting_on_person"] == 2 * 86400 + 9 * 3600
    assert ledger.get("/v1/cards/c1/time")["cost"]["cost_usd"] == "15"
