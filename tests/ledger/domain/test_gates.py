from tests.support.steps import (
    check,
    claim,
    due,
    given_a_delivery,
    ids,
    join,
    lane,
    open_window,
    report,
    set_policy,
    wake,
)


def hold(ledger, window="w", epoch=1):
    """The hold on ops, on which the agent's page, the inbox and the window must agree."""
    held = lane(ledger)["hold"]
    assert [item["reason"] for item in ledger.items("ana", "queued_input", room="ops")] == [held or "due"]
    assert ("ops" in due(ledger, window, epoch)) == (held is None)
    if held:
        assert claim(ledger, "probe", window, epoch, room="ops") is None
    return held


def ring(ledger, id, sender="ben", room="ops"):
    """One wake, delivered and consumed."""
    wake(ledger, id, sender, room=room)
    assert claim(ledger, id, room=room)
    check(ledger, True, id)


def test_only_the_owner_or_the_service_sets_a_policy_and_the_rest_of_it_is_kept(ledger):
    for who in ("nova", "cho"):
        assert ledger.refused("set_agent_policy", who, agent="nova", paused=True) == "forbidden"
    assert ledger.refused("set_agent_policy", agent="ana", paused=True) == "not_found"

    ledger.do("set_agent_policy", "ana", agent="nova", debounce=0.5)
    ledger.do("set_agent_policy", agent="nova", paused=True)
    ledger.repeat("set_agent_policy", agent="nova", paused=True)

    expected = {"paused": True, "debounce": 0.5, "daily_deliveries": 1000, "overdue_after": 300, "backoff": 5}
    expected |= {"loop_limit": 20, "allowed_senders": None, "stand_in": None}
    assert expected.items() <= ledger.get("/v1/agents/nova", "ana")["policy"].items()


def test_the_services_one_switch_stops_every_wake(ledger):
    open_window(ledger)
    wake(ledger)
    assert ledger.refused("pause_all", "cho", paused=True) == "forbidden"

    ledger.do("pause_all", paused=True)
    ledger.repeat("pause_all", paused=True)
    assert hold(ledger) == "paused"
    ledger.do("pause_all", paused=False)

    assert hold(ledger) is None


def test_the_first_hold_that_applies_is_the_reason(ledger):
    join(ledger, "ops", "orbit")
    open_window(ledger)
    open_window(ledger, "gone")
    wake(ledger, "k1", "orbit")
    claim(ledger, "d1")
    report(ledger, "uncertain")
    ledger.do("assign_window", agent="nova", room="ops", window="gone", revision=0)
    wake(ledger, "k2", "orbit")
    claim(ledger, "d2", "gone")
    ledger.do("close_window", "nova", window="gone", epoch=1)
    join(ledger, "dev", "nova")
    ledger.do("assign_window", agent="nova", room="dev", window="w", revision=0)
    wake(ledger, "k3", "orbit")
    set_policy(ledger, paused=True, loop_limit=1, daily_deliveries=1, backoff=10, debounce=20)

    for reason, release in {
        "paused": lambda: set_policy(ledger, paused=False),
        "in_flight": lambda: report(ledger, "refused", "d2"),
        "no_window": lambda: ledger.do("assign_window", agent="nova", room="dev", window=None, revision=1),
        "behind_blocked": lambda: ledger.do("resolve_delivery", delivery="d1", action="dismiss"),
        "agent_loop": lambda: wake(ledger, "k4"),
        "over_budget": lambda: set_policy(ledger, daily_deliveries=2),
        "backoff": lambda: ledger.advance(10),
        "debounce": lambda: ledger.advance(10),
    }.items():
        assert hold(ledger) == reason
        release()

    assert hold(ledger) is None


def test_a_held_lane_does_not_hold_the_agents_other_lanes(ledger):
    join(ledger, "dev", "ben", "nova")
    given_a_delivery(ledger, "accepted")
    wake(ledger, "k2")
    wake(ledger, "k3", room="dev")

    assert hold(ledger) == "in_flight"
    assert ids(claim(ledger, "d2")["wakes"]) == ["k3"]


def test_a_blocked_delivery_holds_only_the_window_and_epoch_that_swallowed_it(ledger):
    given_a_delivery(ledger, "uncertain")
    wake(ledger, "k2")
    assert hold(ledger) == "behind_blocked"

    open_window(ledger)

    assert hold(ledger, epoch=2) is None
    assert ids(claim(ledger, "d2", epoch=2)["wakes"]) == ["k2"]


def test_a_failed_turn_does_not_hold_the_lane(ledger):
    given_a_delivery(ledger, "uncertain")
    wake(ledger, "k2")

    ledger.do("finish_turn", "nova", delivery="d1", outcome="failed")

    assert hold(ledger) is None


def test_agents_that_only_wake_each_other_are_stopped_until_a_person_speaks(ledger):
    join(ledger, "ops", "orbit")
    set_policy(ledger, loop_limit=2)
    open_window(ledger)
    for round in "ab":
        ring(ledger, f"{round}1", "orbit")
        ring(ledger, f"{round}2", "orbit")
        wake(ledger, f"{round}3", "orbit")
        assert hold(ledger) == "agent_loop"

        ring(ledger, f"{round}4", "ben")

        assert ids(ledger.get(f"/v1/deliveries/{round}4")["wakes"]) == [f"{round}3", f"{round}4"]


def test_the_budget_counts_all_the_agents_rooms_over_the_last_24_hours(ledger):
    join(ledger, "dev", "ben", "nova")
    set_policy(ledger, daily_deliveries=2)
    open_window(ledger)
    ring(ledger, "d1", room="dev")
    ledger.advance(3600)
    ring(ledger, "d2")
    wake(ledger)

    ledger.advance(23 * 3600 - 1)
    assert hold(ledger) == "over_budget"
    ledger.advance(1)

    assert hold(ledger) is None


def test_deliveries_of_one_hour_leave_the_budget_one_by_one(ledger):
    set_policy(ledger, daily_deliveries=3)
    open_window(ledger)
    for id, pause in (("d1", 600), ("d2", 3600), ("d3", 0)):
        ledger.advance(600)
        ring(ledger, id)
        ledger.advance(pause)
    wake(ledger)

    ledger.advance(24 * 3600 - 5400 - 1)
    assert hold(ledger) == "over_budget"
    ledger.advance(1)
    assert hold(ledger) is None
    set_policy(ledger, daily_deliveries=2)
    assert hold(ledger) == "over_budget"


def test_backoff_doubles_with_each_refusal_up_to_900_seconds(ledger):
    set_policy(ledger, backoff=200)
    open_window(ledger)
    wake(ledger)

    for n, seconds in enumerate([200, 400, 800, 900, 900]):
        claim(ledger, f"d{n}")
        report(ledger, "refused", f"d{n}")
        ledger.advance(seconds - 1)
        assert hold(ledger) == "backoff"
        ledger.advance(1)
        assert hold(ledger) is None


def test_a_consumed_delivery_ends_the_run_of_refusals(ledger):
    given_a_delivery(ledger, "refused")
    ledger.advance(5)
    ring(ledger, "d2")
    wake(ledger, "k3")
    claim(ledger, "d3")

    report(ledger, "refused", "d3")
    ledger.advance(5)

    assert hold(ledger) is None


def test_any_window_of_the_agent_opening_clears_its_backoff(ledger):
    given_a_delivery(ledger, "refused")
    open_window(ledger, "theirs", "orbit")
    assert hold(ledger) == "backoff"

    open_window(ledger, "another", kind="sentinel")

    assert hold(ledger) is None


def test_debounce_gathers_wakes_and_ends_without_an_event(ledger):
    set_policy(ledger, debounce=30)
    open_window(ledger)
    ring(ledger, "d1")
    wake(ledger, "k2")
    ledger.advance(29.5)
    wake(ledger, "k3")
    assert hold(ledger) == "debounce"
    position = ledger.position

    ledger.advance(0.5)

    assert ledger.position == position
    assert ids(claim(ledger, "d2")["wakes"]) == ["k2", "k3"]


def test_a_refused_delivery_counts_toward_no_limit(ledger):
    join(ledger, "ops", "orbit")
    set_policy(ledger, loop_limit=1, daily_deliveries=1, debounce=1000, backoff=0)
    open_window(ledger)
    wake(ledger, sender="orbit")
    claim(ledger)

    report(ledger, "refused")

    assert hold(ledger) is None


def test_nor_do_two_that_are_refused_late_in_either_order(ledger):
    join(ledger, "ops", "orbit")
    for order in ("12", "43"):
        set_policy(ledger, loop_limit=20, debounce=0, backoff=0)
        for n in sorted(order):
            epoch = open_window(ledger, consume_within=1)
            wake(ledger, f"k{n}", "orbit")
            assert claim(ledger, f"d{n}", epoch=epoch)
            ledger.advance(1)
        set_policy(ledger, loop_limit=1, debounce=1000)

        for n in order:
            report(ledger, "refused", f"d{n}")

        assert hold(ledger, epoch=epoch) is None
