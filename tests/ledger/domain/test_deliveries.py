import pytest

from tests.support.steps import (
    ask,
    check,
    claim,
    delivery_state,
    given_a_delivery,
    ids,
    join,
    make_card,
    open_window,
    recorded,
    report,
    set_policy,
    state,
    wake,
)


def states(ledger, id="d1"):
    return delivery_state(ledger, id), state(ledger, "wakes", "k1")


def finish(ledger, outcome, id="d1"):
    ledger.do("finish_turn", "nova", delivery=id, outcome=outcome)


def resolve(ledger, action, id="d1", who="ana"):
    ledger.do("resolve_delivery", who, delivery=id, action=action)


def given_one_that_is(ledger, wanted):
    reports = {"claimed": None, "unreported": None, "refused": "refused", "accepted": "accepted"}
    given_a_delivery(ledger, (reports | {"not_consumed": "accepted", "consumed": None}).get(wanted, "uncertain"))
    if wanted in ("unreported", "not_consumed"):
        ledger.advance(300)
    elif wanted in ("resent", "dismissed"):
        resolve(ledger, "resend" if wanted == "resent" else "dismiss")
    elif wanted == "consumed":
        check(ledger, True)
    assert delivery_state(ledger) == wanted


@pytest.mark.parametrize(
    ("outcome", "wake_state"), [("accepted", "delivering"), ("refused", "queued"), ("uncertain", "blocked")]
)
def test_a_delivery_is_reported_once(ledger, outcome, wake_state):
    given_a_delivery(ledger, outcome)

    ledger.repeat("report_delivery", "nova", delivery="d1", outcome=outcome)

    assert states(ledger) == (outcome, wake_state)
    for other in {"accepted", "refused", "uncertain"} - {outcome}:
        assert ledger.refused("report_delivery", "nova", delivery="d1", outcome=other) == "already_reported"


def test_only_its_agent_speaks_for_a_delivery_and_from_any_window(ledger):
    given_a_delivery(ledger)
    ledger.do("close_window", "nova", window="w", epoch=1)

    for command, fields in {
        "report_delivery": {"outcome": "accepted"},
        "check_consumption": {"consumed": True},
        "finish_turn": {"outcome": "done"},
    }.items():
        refusals = [ledger.refused(command, who, delivery="d1", **fields) for who in ("ana", None, "orbit")]
        assert refusals == ["forbidden", "forbidden", "not_found"]
        ledger.do(command, "nova", delivery="d1", **fields)


@pytest.mark.parametrize(("outcome", "reason"), [(None, "unreported"), ("accepted", "not_consumed")])
def test_accepted_is_not_consumed_and_time_never_unblocks(ledger, outcome, reason):
    given_a_delivery(ledger, consume_within=60)
    ledger.advance(30)
    if outcome:
        report(ledger, outcome)
    check(ledger, False)

    ledger.advance(29.5)
    assert states(ledger) == (outcome or "claimed", "delivering")
    ledger.advance(0.5)
    assert states(ledger) == (reason, "blocked")
    ledger.advance(10**7)

    open_window(ledger)
    assert states(ledger) == (reason, "blocked")
    assert claim(ledger, "d2", epoch=2) is None


def test_a_busy_host_moves_the_deadline_up_to_an_hour_after_the_claim(ledger):
    given_a_delivery(ledger, "accepted", consume_within=1000)

    for _ in range(3):
        ledger.advance(999)
        check(ledger, False, busy=True)
    ledger.advance(602)
    assert delivery_state(ledger) == "accepted"
    ledger.advance(1)

    assert delivery_state(ledger) == "not_consumed"


def test_a_busy_check_neither_shortens_a_long_deadline_nor_unblocks(ledger):
    given_a_delivery(ledger, "accepted", consume_within=7200)
    check(ledger, False, busy=True)

    ledger.advance(7199)
    assert delivery_state(ledger) == "accepted"
    ledger.advance(1)
    check(ledger, False, busy=True)

    assert delivery_state(ledger) == "not_consumed"


@pytest.mark.parametrize("waited", [10, 5000])
def test_the_deadline_stands_still_while_the_window_waits_for_a_person_then_restarts_in_full(ledger, waited):
    given_a_delivery(ledger, "accepted")
    ledger.advance(200)
    for id in ("p1", "p2"):
        ask(ledger, id, window="w", epoch=1)
    for id in ("p1", "p2"):
        ledger.advance(waited)
        ledger.do("decide_permission", "ana", permission=id, decision="approved")

    ledger.advance(299)
    assert delivery_state(ledger) == "accepted"
    ledger.advance(1)

    assert delivery_state(ledger) == "not_consumed"


def test_another_windows_permission_does_not_stop_the_deadline(ledger):
    given_a_delivery(ledger, "accepted")
    open_window(ledger, "other")
    ask(ledger, "p1", window="other", epoch=1)
    ask(ledger, "p2")

    ledger.advance(300)

    assert delivery_state(ledger) == "not_consumed"


def test_checks_are_recorded_until_the_first_positive_one_less_quick_repeats(ledger):
    given_a_delivery(ledger, "accepted")

    check(ledger, False)
    ledger.advance(29)
    ledger.repeat("check_consumption", "nova", delivery="d1", consumed=False)
    ledger.advance(1)
    check(ledger, False)
    check(ledger, False, busy=True)
    check(ledger, True, evidence="line 12")
    ledger.repeat("check_consumption", "nova", delivery="d1", consumed=True, evidence="line 13")
    ledger.repeat("check_consumption", "nova", delivery="d1", consumed=False)

    assert [event.consumed for event in recorded(ledger, "delivery.checked")] == [False, False, False, True]


@pytest.mark.parametrize(
    "before", ["claimed", "accepted", "refused", "uncertain", "unreported", "not_consumed", "resent", "dismissed"]
)
def test_a_positive_check_wins_however_late(ledger, before):
    given_one_that_is(ledger, before)

    check(ledger, True)

    assert states(ledger) == ("consumed", "consumed")
    assert ledger.items("ana") == []


def test_a_late_check_leaves_a_wake_with_the_newer_delivery_that_holds_it(ledger):
    given_one_that_is(ledger, "resent")
    claim(ledger, "d2")

    check(ledger, True, "d1")
    assert (*states(ledger), ledger.get("/v1/wakes/k1")["delivery"]) == ("consumed", "delivering", "d2")
    report(ledger, "refused", "d2")

    assert (state(ledger, "wakes", "k1"), ledger.get("/v1/wakes/k1")["delivery"]) == ("consumed", "d1")


@pytest.mark.parametrize(("action", "after"), [(None, "blocked"), ("dismiss", "cancelled"), ("resend", "queued")])
def test_a_wake_whose_earlier_turn_failed_goes_out_again_only_on_a_resend(ledger, action, after):
    set_policy(ledger, backoff=0)
    given_one_that_is(ledger, "refused")
    claim(ledger, "d2")
    check(ledger, True, "d1")
    finish(ledger, "failed", "d1")
    if action:
        resolve(ledger, action)

    report(ledger, "refused", "d2")

    assert state(ledger, "wakes", "k1") == after


def test_a_turn_that_is_done_is_a_positive_check_and_ends_once(ledger):
    given_one_that_is(ledger, "not_consumed")

    finish(ledger, "done")
    ledger.repeat("finish_turn", "nova", delivery="d1", outcome="done")

    assert states(ledger) == ("consumed", "consumed")
    assert ledger.refused("finish_turn", "nova", delivery="d1", outcome="failed") == "already_reported"


@pytest.mark.parametrize("before", ["claimed", "accepted", "unreported", "consumed"])
def test_a_failed_turn_blocks_and_no_later_check_clears_it(ledger, before):
    given_one_that_is(ledger, before)

    finish(ledger, "failed")
    check(ledger, True)

    assert states(ledger) == ("turn_failed", "blocked")
    resolve(ledger, "resend")
    assert ids(claim(ledger, "d2")["wakes"]) == ["k1"]


@pytest.mark.parametrize("before", ["refused", "resent", "dismissed"])
def test_a_failure_of_a_settled_delivery_is_only_recorded(ledger, before):
    given_one_that_is(ledger, before)
    was = states(ledger)

    finish(ledger, "failed")

    assert states(ledger) == was
    assert len(recorded(ledger, "delivery.turn_finished")) == 1


@pytest.mark.parametrize(
    ("before", "outcome", "after"),
    [
        ("unreported", "refused", ("refused", "queued")),
        ("unreported", "accepted", ("not_consumed", "blocked")),
        ("unreported", "uncertain", ("unreported", "blocked")),
        ("consumed", "refused", ("consumed", "consumed")),
        ("consumed", "uncertain", ("consumed", "consumed")),
    ],
)
def test_a_late_report_is_recorded_and_changes_only_an_unreported_delivery(ledger, before, outcome, after):
    given_one_that_is(ledger, before)

    report(ledger, outcome)

    assert (states(ledger), ledger.get("/v1/deliveries/d1")["report"]) == (after, outcome)


def test_a_refusal_that_comes_after_a_dismissal_queues_nothing(ledger):
    given_one_that_is(ledger, "unreported")
    resolve(ledger, "dismiss")

    report(ledger, "refused")

    assert states(ledger) == ("dismissed", "cancelled")


@pytest.mark.parametrize(
    ("action", "other", "after"),
    [("resend", "dismiss", ("resent", "queued")), ("dismiss", "resend", ("dismissed", "cancelled"))],
)
def test_a_delivery_is_resolved_only_while_it_is_blocked(ledger, action, other, after):
    given_a_delivery(ledger)
    assert ledger.refused("resolve_delivery", "ana", delivery="d1", action=action) == "not_blocked"
    report(ledger, "uncertain")

    resolve(ledger, action)
    ledger.repeat("resolve_delivery", "ana", delivery="d1", action=action)

    assert states(ledger) == after
    assert ledger.refused("resolve_delivery", "ana", delivery="d1", action=other) == "not_blocked"


@pytest.mark.parametrize("who", ["ana", "cho", "ben", None])
def test_the_owner_an_admin_its_only_sender_or_the_service_dismisses(ledger, who):
    given_one_that_is(ledger, "uncertain")
    ledger.do("remove_member", room="ops", account="ana")

    resolve(ledger, "dismiss", who=who)

    assert delivery_state(ledger) == "dismissed"


def test_one_of_several_senders_may_only_resend_and_an_agent_may_do_neither(ledger):
    join(ledger, "ops", "nova", "orbit", role="admin")
    wake(ledger, "k0", "orbit")
    given_one_that_is(ledger, "uncertain")

    for who, code in {"nova": "forbidden", "orbit": "forbidden", "vic": "forbidden", "eve": "not_found"}.items():
        assert ledger.refused("resolve_delivery", who, delivery="d1", action="resend") == code
    assert ledger.refused("resolve_delivery", "ben", delivery="d1", action="dismiss") == "forbidden"
    resolve(ledger, "resend", who="ben")


@pytest.mark.parametrize("way_back", ["refused", "resent"])
@pytest.mark.parametrize(
    "ending",
    [
        [{"command": command, "room": "ops", "account": "nova"} for command in ("remove_member", "set_member")],
        [{"command": "cancel_card", "card": "c1"}],
        [{"command": "assign_card", "actor": "ben", "card": "c1", "assignee": who} for who in ("ana", "nova")],
    ],
    ids=["agent removed and back", "card finished", "card reassigned and back"],
)
def test_a_wake_whose_cause_has_ended_is_cancelled_instead_of_queued_again(ledger, ending, way_back):
    (card_wake,) = make_card(ledger)
    open_window(ledger)
    claim(ledger)
    ledger.batch(ending)

    report(ledger, "refused" if way_back == "refused" else "uncertain")
    if way_back == "resent":
        resolve(ledger, "resend")

    assert (delivery_state(ledger), state(ledger, "wakes", card_wake)) == (way_back, "cancelled")
