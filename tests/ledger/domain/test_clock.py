"""A clock that was wrong, and is put right."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from ledger.contract.directory import SetAccount
from ledger.contract.windows import OpenWindow
from ledger.domain.rules.rule import SERVICE
from ledger.store import clock as ledger_clock
from ledger.store.setup import open_log
from ledger.store.writer import Writer
from projections.catalog import VIEWS
from tests.faults.simulation.invariants import check_views
from tests.support.steps import (
    ask,
    check,
    claim,
    delivery_state,
    given_a_delivery,
    ids,
    lane,
    make_card,
    open_window,
    recorded,
    set_policy,
    start_card,
    state,
    wake,
)

pytestmark = pytest.mark.usefixtures("steady_rate_limits")

A_YEAR = 365 * 86_400


def test_a_clock_a_little_behind_never_dates_an_event_before_the_last(ledger):
    wake(ledger, "k1")

    ledger.clock.tick(-10)
    ledger.restart()
    wake(ledger, "k2")

    assert ledger.get("/v1/wakes/k2")["at"] == ledger.get("/v1/wakes/k1")["at"]
    assert recorded(ledger, "clock.set_back") == []


def test_after_one_commit_a_year_ahead_timers_run_and_usage_lands_in_its_week(ledger):
    ledger.clock.tick(A_YEAR)
    wake(ledger, "ahead")
    ledger.clock.tick(-A_YEAR + 1)

    ask(ledger, expires_in=60)
    ledger.do("record_usage", "nova", id="call", model="claude-sonnet-4-5", output=7)
    ledger.advance(59)
    assert state(ledger, "permissions", "p1") == "pending"
    ledger.advance(1)

    assert state(ledger, "permissions", "p1") == "expired"
    assert ledger.get("/v1/reports/weekly", week="2026-W40")["total"]["output"] == 7


@pytest.mark.parametrize("frozen_by_an_earlier_release", [False, True])
def test_every_timer_that_was_set_by_the_wrong_clock_starts_over(ledger, monkeypatch, frozen_by_an_earlier_release):
    monkeypatch.setattr("ledger.domain.rules.clock._EVENTS_AT_ONCE", 3)
    ledger.clock.tick(A_YEAR)
    set_policy(ledger, overdue_after=60)
    if frozen_by_an_earlier_release:
        monkeypatch.setattr(ledger_clock, "TOLERANCE", 2 * A_YEAR)
        ledger.clock.tick(-A_YEAR)
    given_a_delivery(ledger, "accepted", lease=60, consume_within=60)
    wake(ledger, "k2")
    ask(ledger, expires_in=60)
    make_card(ledger, creator="nova")
    start_card(ledger, lost_after=60)
    token = ledger.token_for("ana", expires_in=60)
    link = ledger.do("issue_sign_in_link", account="ana", expires_in=60)["path"].partition("#")[2]
    ledger.do("post_message", "nova", id="m1", room="ops", text="hello")
    ledger.do("snooze_item", "ana", item="unread/ops", seconds=60)

    def ended():
        return [
            delivery_state(ledger) == "not_consumed",
            lane(ledger)["window"] is None,
            state(ledger, "permissions", "p1") == "expired",
            ledger.get("/v1/cards/c1")["lost"],
            ledger.fetch("/v1/me", token=token).status_code == 401,
            ledger.items("ana", "unread") != [],
        ]

    ledger.__exit__()
    monkeypatch.setattr(ledger_clock, "TOLERANCE", 10)
    ledger.clock.move_to("2026-09-30T09:00:00Z")
    ledger.__enter__()
    ledger.advance(59)
    assert ended() == [False] * 6
    ledger.advance(1)
    assert ended() == [True] * 6
    assert ledger.refused("redeem_sign_in_link", secret=link) == "not_found"
    ledger.advance(60)

    assert [(item["overdue"], item["since"]) for item in ledger.items("ana", "queued_input")] == [
        (True, "2026-09-30T09:00:00Z")
    ]
    check_views(ledger.database)


def test_holds_that_the_wrong_clock_began_do_not_last_a_year(ledger):
    set_policy(ledger, debounce=30, daily_deliveries=1)
    ledger.clock.tick(A_YEAR)
    given_a_delivery(ledger)
    check(ledger, True)

    ledger.clock.tick(-A_YEAR)
    wake(ledger, "k2")
    ledger.advance(30)

    assert ids(claim(ledger, "d2")["wakes"]) == ["k2"]


def test_a_renewal_by_the_wrong_clock_does_not_keep_a_window_online(ledger):
    open_window(ledger, lease=3600)
    ledger.clock.tick(3000)
    ledger.do("renew_window", "nova", window="w", epoch=1)

    ledger.restart(away=-3000)
    ledger.advance(3600)

    assert lane(ledger)["window"] is None


def test_a_card_that_was_started_by_the_wrong_clock_gets_its_sessions_usage(ledger):
    make_card(ledger)
    ledger.clock.tick(A_YEAR)
    start_card(ledger)

    ledger.clock.tick(-A_YEAR)
    ledger.advance(1)
    ledger.do("record_usage", "nova", id="call", model="claude-sonnet-4-5", output=7, session="session")

    assert [card["card"] for card in ledger.get("/v1/reports/weekly", week="2026-W40")["cards"]] == ["c1"]
    check_views(ledger.database)


def test_searches_by_time_see_past_the_events_that_are_dated_ahead(ledger):
    wake(ledger, "early")
    ledger.clock.tick(A_YEAR)
    for n in range(20):
        ledger.do("set_room", room=f"r{n}")
    ledger.clock.tick(-A_YEAR + 100)
    wake(ledger, "middle")
    ledger.clock.tick(100)
    wake(ledger, "late")

    assert ids(ledger.get("/v1/wakes", since="2026-09-30T09:01:00Z")["items"]) == ["late", "middle"]
    assert ids(ledger.get("/v1/wakes", until="2026-09-30T09:02:00Z")["items"]) == ["middle", "early"]
    assert ids(ledger.get("/v1/wakes", until="2026-10-30T00:00:00Z")["items"]) == ["late", "middle", "early"]
    assert ledger.get("/v1/wakes/middle/why", at="2026-09-30T09:02:00Z")["verdict"] == "no_window"


def test_a_clock_that_was_never_set_is_not_followed_and_health_says_so(ledger):
    ask(ledger, expires_in=60)

    ledger.clock.move_to(datetime(1970, 1, 2, tzinfo=UTC))
    wake(ledger)
    assert "clock is not set" in ledger.http.get("/healthz").json()["problems"][0]
    ledger.clock.move_to("2026-09-30T09:00:30Z")
    ledger.settle()

    assert (state(ledger, "permissions", "p1"), ledger.http.get("/healthz").json()["status"]) == ("pending", "ok")


def test_two_servers_whose_clocks_differ_do_not_keep_undoing_each_others_timers(postgres_database, clock):
    with closing(open_log(postgres_database, VIEWS)) as one, closing(open_log(postgres_database, VIEWS)) as other:
        right, ahead = Writer(one, VIEWS, lambda _: None), Writer(other, VIEWS, lambda _: None)
        team = SetAccount(account="ana", kind="person"), SetAccount(account="nova", kind="agent", owner="ana")
        right.commit([(SERVICE, each) for each in (*team, OpenWindow(actor="nova", id="w"))])
        heads = []

        for _ in range(4):
            clock.tick(A_YEAR)
            ahead.look()
            fault = ahead.clock.fault
            clock.tick(-A_YEAR)
            right.look()
            with one.database.reading() as session:
                heads.append(one.head(session))

    assert heads[1] == heads[-1]
    assert "ahead of another server's" in fault
