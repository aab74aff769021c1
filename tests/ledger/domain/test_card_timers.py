import pytest

from tests.support.steps import ask, check, claim, make_card, open_window, report, set_policy, start_card, state


def stall(ledger):
    """Why c1 is in its agent's owner's inbox, if it is."""
    return next((item["reason"] for item in ledger.items("ana", "stalled_card") if item["ref"] == "c1"), None)


def stalls_after(ledger, seconds):
    before = stall(ledger)
    ledger.advance(seconds - 0.5)
    assert stall(ledger) == before
    ledger.advance(0.5)
    return stall(ledger)


@pytest.fixture
def working(ledger):
    (id,) = make_card(ledger)
    ledger.do("cancel_wake", wake=id)
    start_card(ledger)
    return ledger


def test_a_silent_card_is_lost_until_a_heartbeat_restarts_both_timers(working):
    assert stalls_after(working, 180) == "lost"
    assert {"state": "working", "lost": True}.items() <= working.get("/v1/cards/c1").items()

    working.do("heartbeat_card", "nova", card="c1", epoch=1)

    assert (stall(working), working.get("/v1/cards/c1")["lost"]) == (None, False)
    assert stalls_after(working, 180) == "lost"
    assert stalls_after(working, 120) == "lapsed"


def test_at_the_leases_end_a_card_is_queued_and_its_assignee_woken_in_its_creators_name(working):
    working.advance(300)

    assert {"state": "queued", "lost": False, "assignee": "nova"}.items() <= working.get("/v1/cards/c1").items()
    (again,) = working.get("/v1/wakes", state="queued")["items"]
    assert (again["reason"], again["card"], again["sender"]) == ("card", "c1", "ben")
    assert working.refused("heartbeat_card", "nova", card="c1", epoch=1) == "stale_epoch"
    assert (start_card(working, holder="another"), stall(working)) == (2, None)


def test_the_third_lapse_fails_the_card(working):
    for _ in range(2):
        working.advance(300)
        start_card(working)

    working.advance(300)

    assert (state(working, "cards", "c1"), stall(working)) == ("failed", "failed")
    assert working.get("/v1/wakes", state="queued")["items"] == []
    assert working.refused("heartbeat_card", "nova", card="c1", epoch=3) == "stale_epoch"


def test_a_lease_shorter_than_lost_after_still_ends_on_time(ledger):
    make_card(ledger)
    start_card(ledger, lease=10)

    assert stalls_after(ledger, 10) == "lapsed"


def test_a_persons_card_has_no_timers_and_never_stalls(ledger):
    make_card(ledger, assignee="ana")
    ledger.advance(10**6)
    start_card(ledger, worker="ana", lease=1, lost_after=1)
    ledger.advance(10**6)

    ledger.do("finish_card", "ana", card="c1", epoch=1, outcome="failed")

    assert ledger.items("ana") == ledger.items("ben") == []


WAITS = {
    "a permission": (
        lambda ledger: ask(ledger, card="c1"),
        lambda ledger: ledger.do("decide_permission", "ana", permission="p1", decision="denied"),
    ),
    "a sub-card that ends": (
        lambda ledger: make_card(ledger, "sub", "nova", parent="c1", assignee="ben"),
        lambda ledger: ledger.do("cancel_card", "ben", card="sub"),
    ),
    "a sub-card that is taken back": (
        lambda ledger: make_card(ledger, "sub", "nova", parent="c1", assignee="ben"),
        lambda ledger: ledger.do("assign_card", "nova", card="sub", assignee="nova"),
    ),
}


@pytest.mark.parametrize("waited", [10, 5000])
@pytest.mark.parametrize("wait", WAITS)
def test_timers_stand_still_during_a_wait_then_restart_in_full(working, wait, waited):
    begin, end = WAITS[wait]
    working.advance(100)
    begin(working)
    working.advance(waited)
    assert stall(working) is None

    end(working)

    assert stalls_after(working, 180) == "lost"
    assert stalls_after(working, 120) == "lapsed"


def test_its_own_or_an_unassigned_sub_card_does_not_stop_the_timers(working):
    make_card(working, "own", "nova", parent="c1")
    make_card(working, "open", "nova", parent="c1", assignee=None)

    assert stalls_after(working, 180) == "lost"


def test_a_card_is_not_started_a_while_after_its_last_wake_is_settled(ledger):
    make_card(ledger)
    ledger.advance(1000)
    open_window(ledger)
    claim(ledger)
    report(ledger, "uncertain")
    ledger.advance(1000)
    assert stall(ledger) is None

    check(ledger, True)

    assert stalls_after(ledger, 300) == "not_started"
    start_card(ledger)
    assert stall(ledger) is None


def test_a_card_that_made_no_wake_is_not_started_too_unless_the_agent_took_it_itself(ledger):
    set_policy(ledger, allowed_senders=[], overdue_after=60)
    make_card(ledger)
    make_card(ledger, "own", "nova")

    assert stalls_after(ledger, 60) == "not_started"
    assert len(ledger.items("ana", "stalled_card")) == 1


@pytest.mark.parametrize("who", ["ana", "ben"])
def test_a_person_who_is_shown_a_stall_dismisses_it_for_all_until_the_next(working, who):
    working.advance(180)
    for other, code in {"nova": "forbidden", "cho": "forbidden", None: "forbidden", "eve": "not_found"}.items():
        assert working.refused("dismiss_card", other, card="c1") == code

    working.do("dismiss_card", who, card="c1")
    working.repeat("dismiss_card", who, card="c1")

    assert working.items("ana", "stalled_card") == working.items("ben", "stalled_card") == []
    assert stalls_after(working, 120) == "lapsed"


def test_a_stall_ends_when_the_card_is_reassigned(working):
    working.advance(300)

    working.do("assign_card", "ben", card="c1", assignee="cho")

    assert working.items("ana") == working.items("ben") == []
