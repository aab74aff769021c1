"""What a wake's timeline holds, and what it keeps from whom."""

import json

import pytest

from api.audit.steps import STEPS
from ledger.domain.rules.registry import EVENTS
from tests.api.audit.scenes import ask, claim, consume, in_flight, join, open_window, policy, report, types, wake, why


def test_it_tells_the_story_of_an_unconsumed_delivery_with_the_hosts_answers(ledger):
    in_flight(ledger)
    report(ledger, "accepted", route="desktop", detail="200 delivered", host_session="s-17")
    ledger.advance(60)
    ledger.do("check_consumption", "nova", delivery="d1", consumed=False, evidence="marker not in the replay")
    ledger.advance(241)
    answer = why(ledger)
    assert [(step["type"], step["actor"], step["at"][11:19]) for step in answer["timeline"]] == [
        ("window.opened", "nova", "09:00:00"),
        ("wake.queued", "ben", "09:00:00"),
        ("delivery.claimed", "nova", "09:00:00"),
        ("wake.claimed", "nova", "09:00:00"),
        ("delivery.reported", "nova", "09:00:00"),
        ("delivery.checked", "nova", "09:01:00"),
        ("delivery.blocked", None, "09:05:00"),
        ("wake.blocked", None, "09:05:00"),
    ]
    reported, checked = (step["detail"] for step in answer["timeline"][4:6])
    assert reported.splitlines()[1:] == ["Route: desktop", "Host session: s-17", "The host said: 200 delivered"]
    assert checked == "Check: not consumed.\nEvidence: marker not in the replay"
    assert not answer["truncated"]


def test_it_holds_every_delivery_of_the_wake(ledger):
    in_flight(ledger)
    report(ledger, "refused", detail="first")
    ledger.advance(6)
    claim(ledger, "d2")
    report(ledger, "uncertain", "d2", detail="second")
    ledger.do("resolve_delivery", "ana", delivery="d2", action="resend")
    claim(ledger, "d3")
    consume(ledger, "d3", evidence="third")
    quoted = [step["detail"].split()[-1] for step in why(ledger)["timeline"] if "\n" in step["detail"]]
    assert quoted == ["first", "second", "third"]


def test_it_holds_the_pauses_and_windows_that_held_the_wake_and_nothing_after_it_was_settled(ledger):
    open_window(ledger, "old")
    ledger.do("close_window", "nova", window="old", epoch=1)
    policy(ledger, paused=True)
    wake(ledger)
    policy(ledger, paused=False)
    ledger.do("pause_all", paused=True)
    ledger.do("pause_all", paused=False)
    open_window(ledger)
    ledger.do("renew_window", "nova", window="desk", epoch=1)
    claim(ledger)
    consume(ledger)
    settled = types(why(ledger))
    assert settled[:7] == [
        "window.closed", "policy.set", "wake.queued", "policy.set", "switch.set", "switch.set", "window.opened"
    ]  # fmt: skip
    assert "window.renewed" not in settled
    policy(ledger, paused=True)
    ask(ledger)
    ledger.do("close_window", "nova", window="desk", epoch=1)
    assert types(why(ledger)) == settled


def test_it_leaves_out_windows_that_would_not_have_rung_and_names_no_other_room(ledger):
    join(ledger, "secret-project", "nova")
    open_window(ledger)
    wake(ledger)
    open_window(ledger, "spare", kind="sentinel")
    ledger.do("close_window", "nova", window="spare", epoch=1)
    ledger.do("assign_window", "ana", agent="nova", room="secret-project", window="desk", revision=0)
    answer = why(ledger, actor="ben")
    assert (answer["verdict"], types(answer)) == ("no_window", ["window.opened", "wake.queued", "window.assigned"])
    assert "secret-project" not in json.dumps(answer)


def test_it_shows_the_window_dying_under_a_delivery(ledger):
    open_window(ledger, lease=30)
    wake(ledger)
    claim(ledger)
    ledger.advance(301)
    assert types(why(ledger))[-3:] == ["window.lapsed", "delivery.blocked", "wake.blocked"]


@pytest.mark.parametrize("asked_first", [True, False])
def test_of_a_permission_that_the_reader_may_not_read_it_says_only_that_one_was_pending(ledger, asked_first):
    open_window(ledger)
    wake(ledger)
    for step in (ask, claim) if asked_first else (claim, ask):
        step(ledger)
    pending_at = ledger.position
    ledger.do("decide_permission", "cho", permission="p1", decision="denied", message="not on a Friday")
    approvers = why(ledger, actor="cho")
    assert [each for each in types(approvers) if "permission" in each] == ["permission.requested", "permission.decided"]
    assert "hunter2" in json.dumps(approvers)
    for answer in (why(ledger, actor="ben"), why(ledger, actor="ben", at=pending_at)):
        (step,) = [step for step in answer["timeline"] if "permission" in step["type"]]
        assert (step["actor"], step["detail"]) == (None, "A permission request was pending.")
        assert [word for word in ("hunter2", "Bash", "p1", "cho", "Friday") if word in json.dumps(answer)] == []


def test_it_tells_of_the_turns_requests_that_did_not_go_as_asked_and_of_no_later_one(ledger):
    def asked(id):
        ledger.do("request_permission", "nova", id=id, room="ops", tool="Bash", input={"command": "make deploy"})

    in_flight(ledger)
    consume(ledger)
    asked("p1")
    changed = {"decision": "approved_for_session", "updated_input": {"command": "make check"}}
    ledger.do("decide_permission", "ana", permission="p1", **changed)
    asked("p2")
    ledger.do("decide_permission", "cho", permission="p2", decision="denied")
    ledger.do("withdraw_permission", "nova", permission="p2", terminal_answer="allowed")
    ledger.do("finish_turn", "nova", delivery="d1", outcome="done")
    asked("p3")
    ledger.do("withdraw_permission", "nova", permission="p3", terminal_answer="allowed")
    told = [step["detail"] for step in why(ledger, actor="cho")["timeline"] if "permission" in step["type"]]
    assert told[1].splitlines()[1:] == [
        "What was approved instead: Bash: make check",
        "For the session, it allows this very Bash call, in the same folder.",
    ]
    assert (
        told[-1] == "Permission p2 was allowed at the terminal, and ran.\nThe answer that cho gave here had no effect."
    )
    assert "make check" not in json.dumps(why(ledger, actor="ben"))


def test_the_past_is_shown_under_todays_rights_and_retractions(ledger):
    open_window(ledger)
    (made,) = ledger.do("post_message", "ben", id="m1", room="ops", text="the password is swordfish")["wakes"]
    claim(ledger)
    ask(ledger)
    then = ledger.position
    assert "swordfish" in why(ledger, made["id"], "cho", at=then)["text"]
    ledger.do("retract_message", "ben", message="m1")
    ledger.do("set_member", room="ops", account="cho", can_approve=False)
    ledger.do("remove_member", room="ops", account="vic")
    join(ledger, "ops", "eve")
    shown = json.dumps(why(ledger, made["id"], "cho", at=then))
    assert "swordfish" not in shown
    assert "hunter2" not in shown
    assert ledger.fetch(f"/v1/wakes/{made['id']}/why", "vic", at=then).status_code == 404
    assert why(ledger, made["id"], "eve", at=then)["verdict"] == "waiting_on_permission"


def test_an_owner_outside_the_room_may_ask_and_a_stranger_may_not(ledger):
    wake(ledger)
    ledger.do("remove_member", room="ops", account="ana")
    assert why(ledger, actor="ana")["verdict"] == why(ledger, actor=None)["verdict"] == "no_window"
    assert ledger.fetch("/v1/wakes/w1/why", "eve").status_code == 404


def test_a_very_long_story_keeps_its_start_and_its_end_and_says_that_it_is_cut(ledger):
    policy(ledger, backoff=0)
    open_window(ledger)
    wake(ledger)
    for n in range(0, 120, 40):
        tries = [
            (
                {"command": "claim_wakes", "id": f"d{k}", "window": "desk", "epoch": 1},
                {"command": "report_delivery", "delivery": f"d{k}", "outcome": "refused"},
            )
            for k in range(n, n + 40)
        ]
        ledger.batch([{"actor": "nova", **command} for pair in tries for command in pair])
    answer = why(ledger)
    assert answer["truncated"]
    assert types(answer)[:2] == ["window.opened", "wake.queued"]
    assert types(answer).count("delivery.reported") == 20
    assert answer["timeline"][-1]["position"] == ledger.position


def test_wakes_are_found_by_a_rough_time_the_unsettled_first(ledger):
    join(ledger, "lab", "nova", "eve")
    open_window(ledger)
    for n in range(5):  # at 09:00, 09:20, 09:40, 10:00 and 10:20
        wake(ledger, f"w{n}")
        claim(ledger, f"d{n}")
        ledger.do("finish_turn", "nova", delivery=f"d{n}", outcome="failed" if n == 1 else "done")
        ledger.advance(1200)
    wake(ledger, "elsewhere", "eve", "lab")

    def found(actor, around="2026-09-30T17:45:00+08:00", **params):
        answer = ledger.get("/v1/agents/nova/why", actor, around=around, **params)
        return [each["wake"] for each in answer["wakes"]], answer["more"]

    assert found("ben") == (["w1", "w2", "w3"], False)
    assert found("ben", limit=1) == (["w1"], True)
    assert found("ben", within=300) == (["w2"], False)
    assert [found(actor, "2026-09-30T10:40:00Z")[0] for actor in ("ana", "ben", "eve")] == [
        ["elsewhere", "w4"], ["w4"], ["elsewhere"]
    ]  # fmt: skip
    assert ledger.fetch("/v1/agents/orbit/why", "eve", around="2026-09-30T10:40:00Z").status_code == 404


def test_every_event_that_a_timeline_can_hold_has_words():
    never_shown = {
        "window.renewed",
        "window.reprieved",
        "wake.outlived",
        "push.queued",
        "push.tried",
        "delivery.served",
    }
    never_shown |= {f"turn.{name}" for name in ("joined", "unwatched", "followed", "session_ended")}
    never_shown |= {name for name, event in EVENTS.items() if event.ERASES}
    families = (
        "wake.",
        "delivery.",
        "window.",
        "policy.",
        "switch.",
        "permission.",
        "push.",
        "timers.",
        "turn.",
        "availability.",
    )
    shown = {name for name in EVENTS if name.startswith(families)} - never_shown
    assert shown == {key.partition("/")[0] for key in STEPS}
