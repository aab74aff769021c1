"""What an item offers can be done, and a snooze ends with the trouble that it was for."""

from contextlib import suppress

import pytest

from ledger.contract.inbox import ITEM_KINDS
from ledger.domain.rules import registry
from ledger.domain.rules.rule import SERVICE
from ledger.store.world import StoredWorld
from tests.support.steps import (
    ask,
    check,
    claim,
    finish,
    given_a_turn,
    make_card,
    report,
    say,
    set_policy,
    start_card,
    start_turn,
    wake,
)
from tests.support.usage import use

PEOPLE = ("ana", "ben", "cho", "vic", "nova")
FIELDS = {
    "decide_permission": lambda item: {"permission": item["ref"], "decision": "denied"},
    "resolve_delivery": lambda item: {"delivery": item["ref"], "action": "dismiss"},
    "dismiss_card": lambda item: {"card": item["ref"]},
    "cancel_card": lambda item: {"card": item["ref"]},
    "assign_card": lambda item: {"card": item["ref"], "assignee": "nova"},
    "set_card_budget": lambda item: {"card": item["ref"], "limit_usd": "999"},
    "start_card": lambda item: {"card": item["ref"], "holder": "panel"},
    "resume_agent": lambda item: {"agent": item["ref"]},
    **dict.fromkeys(("stop_turn", "dismiss_turn", "post_reply"), lambda item: {"turn": item["ref"]}),
    "snooze_item": lambda item: {"item": item["id"], "seconds": 60},
    "dismiss_item": lambda item: {"item": item["id"]},
    "set_agent_budget": lambda item: {"agent": item["agent"], "limit_usd": "999"},
    "mark_read": lambda item: {"room": item["room"]},
    "mute_room": lambda item: {"room": item["room"], "muted": True},
    "cancel_wake": lambda item: {"wake": item["ref"]},
}


def given_an_overspent_card(ledger, id):
    make_card(ledger, id)
    ledger.do("set_card_budget", "ben", card=id, limit_usd="0.01")
    use(ledger, f"call-{id}", card=id, output=10**6)


def snooze(ledger, who, kind):
    (item,) = ledger.items(who, kind)
    ledger.do("snooze_item", who, item=item["id"], seconds=86400)
    assert ledger.items(who, kind) == []


class Undo(Exception):
    pass


def accepts(ledger, who, action, fields):
    """Asks the rules, and saves nothing."""
    log, command = ledger.service.log, registry.RULES[action].command(actor=who, **fields)
    results = []

    def attempt():
        with suppress(Undo), log.database.writing() as session:
            world = StoredWorld(log, session, log.head(session), ledger.service.now())
            results.append(registry.decide(world, registry.admit(world, SERVICE, command), command))
            raise Undo

    ledger.arrive_together(meanwhile=attempt)  # while the writer is held off
    return results


@pytest.mark.parametrize("leaving", [None, "ana", "ben"])
def test_every_action_that_is_offered_is_accepted(ledger, leaving):
    ledger.do("schedule_report", "ana", id="monday", tz="UTC")
    ledger.advance(7 * 86400)
    set_policy(ledger, quiet_after=100)
    given_a_turn(ledger)
    finish(ledger, reply="never posted")
    for id in ("silent", "doubtful"):
        wake(ledger, id)
        claim(ledger, id)
        if id == "silent":
            start_turn(ledger, id, delivery=id)
            check(ledger, True, id)
    report(ledger, "uncertain", "doubtful")
    for id, ending in {"typed": {}, "limited": {"outcome": "failed", "cause": "usage_limit"}}.items():
        start_turn(ledger, id)
        finish(ledger, id=id, **ending)
    make_card(ledger, "handed", assignee="vic")
    ask(ledger)
    say(ledger, "m2", mentions=["ana", "nova"])
    make_card(ledger, "quiet")
    start_card(ledger, "quiet")
    given_an_overspent_card(ledger, "dear")
    spent = float(ledger.get("/v1/reports/weekly")["total"]["cost_usd"])
    ledger.do("set_agent_budget", "ana", agent="nova", limit_usd=f"{spent / 0.9:.2f}", per="month")
    ledger.advance(200)
    if leaving:
        ledger.do("remove_member", room="ops", account=leaving)

    offers = [(who, item, action) for who in PEOPLE for item in ledger.items(who) for action in item["actions"]]

    assert {item["kind"] for _, item, _ in offers} == set(ITEM_KINDS)
    for who, item, action in offers:
        assert accepts(ledger, who, action, FIELDS[action](item)), (who, item["id"], action)


def test_an_owner_outside_the_room_can_snooze_an_overspent_card(ledger):
    given_an_overspent_card(ledger, "c1")
    ledger.do("remove_member", room="ops", account="ana")
    snooze(ledger, "ana", "stalled_card")


def test_a_snoozed_lane_shows_a_later_overdue_wake(ledger):
    wake(ledger, "k1")
    snooze(ledger, "ana", "queued_input")
    ledger.advance(301)
    ledger.do("cancel_wake", "ben", wake="k1")
    wake(ledger, "k2")
    ledger.advance(301)
    assert [item["overdue"] for item in ledger.items("ana", "queued_input")] == [True]


def test_a_snoozed_room_shows_a_later_mention_but_not_more_chatter(ledger):
    say(ledger, "m1")
    snooze(ledger, "ana", "unread")
    say(ledger, "m2")
    assert ledger.items("ana", "unread") == []
    say(ledger, "m3", mentions=["ana"])
    assert [item["mentions"] for item in ledger.items("ana", "unread")] == [1]


@pytest.mark.parametrize("next_trouble", ["failed", "over_budget"])
def test_a_snoozed_lost_card_shows_its_next_trouble(ledger, next_trouble):
    set_policy(ledger, overdue_after=10**6)
    make_card(ledger)
    start_card(ledger, lease=10**4)
    ledger.advance(200)
    snooze(ledger, "ben", "stalled_card")
    if next_trouble == "failed":
        ledger.do("finish_card", "nova", card="c1", epoch=1, outcome="failed")
    else:
        ledger.do("set_card_budget", "ben", card="c1", limit_usd="0.01")
        use(ledger, card="c1", output=10**6)
    assert [item["reason"] for item in ledger.items("ben", "stalled_card")] == [next_trouble]
