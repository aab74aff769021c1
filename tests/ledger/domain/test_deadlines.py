import pytest

from ledger.domain.rules import registry
from ledger.domain.state.permissions import Permission, PermissionExpired
from projections.inbox import items
from tests.support.steps import (
    DEPLOY,
    ask,
    check,
    claim,
    delivery_state,
    given_a_delivery,
    join,
    lane,
    make_card,
    open_window,
    set_policy,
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
    ask(ledger, expires_in=60)
    wake(ledger)

    ledger.restart(away=3600)

    assert (state(ledger, "permissions", "p1"), ledger.get("/v1/wakes/k1")["overdue"]) == ("expired", True)


def test_nobody_is_blamed_for_what_they_could_not_report_while_the_ledger_was_away(ledger):
    join(ledger, "lab", "ben", "nova")
    set_policy(ledger, overdue_after=10)
    make_card(ledger, "unstarted")
    make_card(ledger, "working")
    start_card(ledger, "working", lease=300, lost_after=10)
    open_window(ledger, consume_within=10)
    check(ledger, True, id=claim(ledger, "d0")["id"])
    wake(ledger)
    claim(ledger)
    wake(ledger, "k2", room="lab")

    def troubles():
        items = ledger.items("ana")
        return sorted(item["ref"] for item in items if item["kind"] != "queued_input" or item["overdue"])

    ledger.clock.tick(16)
    ledger.advance(9)
    assert troubles() == []
    ledger.advance(1)

    assert troubles() == ["d1", "k2", "unstarted", "working"]


def test_renewals_and_routine_heartbeats_append_nothing_and_outlast_a_restart(ledger):
    open_window(ledger, lease=60)
    make_card(ledger, creator="nova")
    start_card(ledger, lease=100, lost_after=60)

    before = ledger.position
    for _ in range(5):
        ledger.advance(50)
        ledger.do("renew_window", "nova", window="w", epoch=1)
        ledger.do("heartbeat_card", "nova", card="c1", epoch=1)
    ledger.restart()
    ledger.advance(59)
    assert ledger.position == before
    ledger.advance(1)
    assert (lane(ledger)["window"], ledger.get("/v1/cards/c1")["stalled"]) == (None, "lost")
    ledger.advance(39)
    assert state(ledger, "cards", "c1") == "working"
    ledger.advance(1)

    assert ledger.get("/v1/cards/c1")["stalled"] == "lapsed"


def test_a_renewal_in_the_commit_that_opened_its_window_does_not_outlast_a_reopening(ledger):
    opening = {"command": "open_window", "actor": "nova", "id": "w"}
    renewal = {"command": "renew_window", "actor": "nova", "window": "w", "epoch": 1}

    ledger.batch([opening | {"lease": 600}, renewal, opening | {"lease": 10}])
    ledger.advance(10)

    assert lane(ledger)["window"] is None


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


def test_a_request_is_not_approved_late_though_its_expiry_waits_behind_others(ledger, monkeypatch):
    monkeypatch.setattr("ledger.store.writer._TURN_WORK", 2)
    ledger.batch([{"command": "request_permission", "actor": "nova", "id": n, **DEPLOY} for n in range(100)])
    ledger.advance(1)
    ask(ledger, "last")

    ledger.clock.tick(86_400)
    late = ledger.post("decide_permission", "ana", permission="last", decision="approved").json()
    ledger.settle()

    assert (late["code"], late["state"]) == ("already_settled", "expired")
    assert ledger.get("/v1/inbox", "ana")["badge"] == 0


def throw_after_recording(world, permission, due):
    world.record(Permission, permission.id, PermissionExpired())
    raise ZeroDivisionError


@pytest.mark.parametrize("fault", ["it throws", "it does nothing", "its fold throws"])
def test_a_deadline_that_fails_is_undone_parked_and_reported_and_the_rest_goes_on(ledger, monkeypatch, fault):
    rows = items._rows
    if fault == "its fold throws":
        monkeypatch.setattr(items, "_rows", lambda kind, each: 1 / 0 if each.state == "expired" else rows(kind, each))
    else:
        monkeypatch.setitem(
            registry._DEADLINES, Permission, throw_after_recording if fault == "it throws" else lambda *_: None
        )
    ask(ledger, expires_in=10)
    open_window(ledger, lease=10)

    ledger.advance(10)
    ledger.restart()
    wake(ledger)

    assert (state(ledger, "permissions", "p1"), lane(ledger)["hold"]) == ("pending", "no_window")
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="approved") == "already_settled"
    health = ledger.http.get("/healthz")
    assert (health.status_code, health.json()["status"], health.json()["parked_deadlines"]) == (200, "degraded", 1)
    assert "attention_parked_deadlines 1.0" in ledger.fetch("/metrics").text

    monkeypatch.undo()
    ledger.advance(60)

    assert (state(ledger, "permissions", "p1"), ledger.http.get("/healthz").json()["status"]) == ("expired", "ok")
