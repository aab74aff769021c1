import pytest

from tests.support.steps import (
    DEPLOY,
    ask,
    delivery_state,
    given_a_delivery,
    lane,
    make_card,
    open_window,
    start_card,
    state,
    wake,
)


def test_deadlines_keep_their_time_across_a_restart(ledger):
    given_a_delivery(ledger, "accepted", consume_within=60)

    ledger.restart(away=30)
    ledger.advance(29)
    assert delivery_state(ledger) == "accepted"
    ledger.advance(1)

    assert delivery_state(ledger) == "not_consumed"


def test_deadlines_that_passed_while_the_ledger_was_away_are_met_before_it_answers(ledger):
    given_a_delivery(ledger, "accepted")
    wake(ledger, "k2")

    ledger.restart(away=3600)

    assert (delivery_state(ledger), ledger.get("/v1/wakes/k2")["overdue"]) == ("not_consumed", True)


def test_a_command_after_a_deadline_is_judged_as_if_its_event_had_been_appended(ledger):
    ask(ledger, expires_in=60)

    ledger.clock.tick(60)
    late = ledger.post("decide_permission", "ana", permission="p1", decision="approved").json()

    assert (late["code"], late["state"], late["decided_by"]) == ("already_settled", "expired", None)


def test_a_lease_found_five_seconds_late_has_ended(ledger):
    open_window(ledger, lease=60)
    make_card(ledger)
    start_card(ledger, lease=60)

    ledger.restart(away=65)

    assert (lane(ledger)["window"], state(ledger, "cards", "c1")) == (None, "queued")


@pytest.mark.parametrize("away", [65.5, 86_400])
def test_a_lease_found_later_means_that_the_ledger_was_away_and_restarts_in_full(ledger, away):
    open_window(ledger, lease=60)
    make_card(ledger)
    start_card(ledger, lease=60, lost_after=30)

    ledger.restart(away=away)
    assert not ledger.get("/v1/cards/c1")["lost"]
    ledger.advance(59)
    assert (lane(ledger)["window"], state(ledger, "cards", "c1")) == ("w", "working")
    ledger.advance(1)

    assert (lane(ledger)["window"], state(ledger, "cards", "c1")) == (None, "queued")


def test_more_deadlines_than_one_commit_holds_are_all_met_before_the_next_command(ledger):
    for ids in (range(600), range(600, 1200)):
        ledger.batch([{"command": "request_permission", "actor": "nova", "id": n, **DEPLOY} for n in ids])

    ledger.clock.tick(86_400)

    assert ledger.post("decide_permission", "ana", permission=999, decision="approved").status_code == 409
    assert ledger.get("/v1/inbox", "ana")["badge"] == 0


def test_a_clock_that_is_set_back_never_dates_an_event_before_the_last(ledger):
    wake(ledger, "k1")

    ledger.clock.tick(-3600)
    ledger.restart()
    wake(ledger, "k2")

    assert ledger.get("/v1/wakes/k2")["at"] == ledger.get("/v1/wakes/k1")["at"]
