"""Wake health."""

from tests.api.audit.scenes import claim, consume, join, open_window, policy, report, wake


def health(ledger, actor="ana", **params):
    (nova,) = ledger.get("/v1/reports/health", actor, agent="nova", **params)["agents"]
    return nova


def an_hour_of_work(ledger):
    """Twenty wakes consumed after 1 to 20 seconds, then a refusal, one that is never consumed, and one in flight."""
    policy(ledger, backoff=0)
    open_window(ledger)
    for n in range(1, 21):
        wake(ledger, f"w{n}")
        claim(ledger, f"d{n}")
        ledger.advance(n)
        consume(ledger, f"d{n}")
    ledger.advance(600 - 210)
    wake(ledger, "stuck")
    claim(ledger, "refused")
    report(ledger, "refused", "refused")
    claim(ledger, "late")
    ledger.advance(3000)
    report(ledger, "accepted", "late")
    join(ledger, "lab", "nova", "eve")
    wake(ledger, "fresh", "eve", "lab")
    claim(ledger, "flying")


def test_it_counts_what_came_of_wakes_and_deliveries(ledger):
    an_hour_of_work(ledger)
    assert health(ledger) == {
        "agent": "nova",
        "name": "Nova",
        "wakes": 22,
        "wakes_by_state": {"consumed": 20, "blocked": 1, "delivering": 1},
        "deliveries": 23,
        "in_flight": 1,
        "consumed": 20,
        "consumed_share": 20 / 22,
        "median_seconds": 10.5,
        "p95_seconds": 19,
        "failures": {"refused": 1, "not_consumed": 1},
        **dict.fromkeys(("asked", "answered", "unanswered"), 0),
        **dict.fromkeys(("answered_share", "median_answer_seconds", "p95_answer_seconds")),
        "turns": 22,
        "alarm_clock_turns": 12,
        "turns_saved": 0,
    }


def test_a_late_consumption_counts_as_consumed_and_stays_a_failure(ledger):
    an_hour_of_work(ledger)
    consume(ledger, "late")
    found = health(ledger, since="2026-09-30T09:10:00Z", until="2026-09-30T10:00:00Z")
    assert (found["wakes"], found["deliveries"], found["consumed"], found["median_seconds"]) == (1, 2, 1, 3000)
    assert found["failures"] == {"refused": 1, "not_consumed": 1}
    assert (found["alarm_clock_turns"], found["turns_saved"]) == (10, 9)


def test_an_idle_agent_saves_a_turn_every_five_minutes_of_the_last_week(ledger):
    ledger.advance(30 * 86400)
    idle = health(ledger)
    assert (idle["turns_saved"], idle["consumed_share"], idle["median_seconds"]) == (7 * 288, None, None)


def test_a_member_sees_only_the_rooms_that_they_share_with_an_agent(ledger):
    an_hour_of_work(ledger)
    assert [
        (each["wakes"], each["deliveries"], each["turns_saved"])
        for each in (health(ledger, "eve"), health(ledger, "ben"))
    ] == [(1, 1, None), (21, 22, None)]
    listed = {actor: ledger.get("/v1/reports/health", actor)["agents"] for actor in (None, "ben", "cho")}
    assert {actor: [each["agent"] for each in agents] for actor, agents in listed.items()} == {
        None: ["nova", "orbit"], "ben": ["nova", "orbit"], "cho": ["nova"]
    }  # fmt: skip
    assert ledger.fetch("/v1/reports/health", "cho", agent="orbit").status_code == 404


def test_a_period_that_runs_backwards_is_refused(ledger):
    backwards = {"since": "2026-09-30T10:00:00Z", "until": "2026-09-30T09:00:00Z"}
    assert ledger.fetch("/v1/reports/health", **backwards).status_code == 422
