"""The clock begins on Wednesday 2026-09-30 at 09:00 UTC. 10,000 output tokens cost $0.15."""

import pytest

from tests.support.usage import mirror, use


def budget(ledger, limit="1", actor="ana", **fields):
    return ledger.do("set_agent_budget", actor, **{"agent": "nova", "limit_usd": limit, "per": "day"} | fields)


def shown(ledger, who="ana"):
    return [
        (item["kind"], item["reason"]) for item in ledger.items(who) if item["kind"] not in ("unread", "queued_input")
    ]


def hold(ledger):
    return ledger.get("/v1/agents/nova")["lanes"][0]["hold"]


@pytest.fixture
def waiting(ledger):
    ledger.do("open_window", "nova", id="w", lease=10**7)
    ledger.do("request_wake", "ben", id="w1", room="ops", agent="nova", text="go")
    return ledger


def test_it_warns_at_four_fifths_and_holds_past_the_limit_until_it_rises(waiting):
    budget(waiting)
    use(waiting, "u1", output=50_000)
    assert shown(waiting) == []
    use(waiting, "u2", output=10_000)
    assert (shown(waiting), shown(waiting, "ben"), hold(waiting)) == ([("near_budget", None)], [], None)
    use(waiting, "u3", output=10_000)
    assert shown(waiting) == shown(waiting, "ben") == [("agent_unavailable", "budget")]
    assert hold(waiting) == "agent_unavailable"
    assert waiting.refused("resume_agent", "ana", agent="nova") == "over_budget"
    budget(waiting, "5", per=None)
    assert (shown(waiting), hold(waiting)) == ([], None)


@pytest.mark.parametrize(
    ("per", "tz", "hours"), [("day", "Asia/Shanghai", 7), ("week", "UTC", 111), ("month", "UTC", 15)]
)
def test_the_period_is_summed_from_the_log_and_ends_in_its_own_zone(waiting, per, tz, hours):
    use(waiting, "earlier", output=10**6, at="2026-08-31T00:00:00Z")
    use(waiting, "u1", output=100_000)
    budget(waiting, per=per, tz=tz)
    assert waiting.get("/v1/agents/nova")["budget"]["spent_usd"] == "1.5"
    waiting.advance(hours * 3600 - 1)
    assert hold(waiting) == "agent_unavailable"
    waiting.advance(2)
    assert (shown(waiting), hold(waiting)) == ([], None)


def test_a_dismissed_warning_stays_away_until_the_next_period(ledger):
    budget(ledger)
    use(ledger, "u1", output=55_000)
    ledger.do("dismiss_item", "ana", item="near_budget/nova")
    use(ledger, "u2", output=1000)
    assert shown(ledger) == []
    ledger.advance(86400)
    use(ledger, "u3", output=55_000)
    assert shown(ledger) == [("near_budget", None)]


def test_a_card_with_a_budget_and_unpriced_calls_is_shown_and_holds_nothing(waiting):
    mirror(waiting, "c1")
    waiting.do("set_card_budget", "ana", card="c1", limit_usd="1")
    use(waiting, model="nobody-knows", card="c1", input=440_000_000)
    assert shown(waiting) == [("stalled_card", "unpriced")]
    assert waiting.get("/v1/cards/c1/gate", "nova")["reason"] is None
