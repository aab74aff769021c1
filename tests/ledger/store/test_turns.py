"""Sharing the writer. Delay is counted in events, not in seconds."""

import pytest

from ledger.contract.directory import SetRoom
from ledger.contract.errors import Refusal
from ledger.domain.rules import registry
from ledger.domain.rules.rule import SERVICE, Caller
from ledger.store.jobs import Job
from ledger.store.writer import unavailable
from tests.support.steps import DEPLOY, ask, given_a_delivery, set_policy

APPROVAL = {"command": "decide_permission", "permission": "p1", "decision": "approved"}
TURN = 10


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr("ledger.store.writer._TURN_WORK", TURN)
    monkeypatch.setattr("ledger.domain.rules.cascades.WORK_AT_ONCE", TURN)


def caller(ledger, account, id=None):
    ledger.token_for(account, id=id or account)
    return Caller(id or account, account)


def posts(prefix, n):
    return [{"command": "post_message", "id": f"{prefix}{i}", "room": "ops", "text": "x"} for i in range(n)]


def wakes(n):
    return [
        {"command": "request_wake", "actor": "ben", "id": i, "room": "ops", "agent": "nova", "text": "x"}
        for i in range(n)
    ]


def test_an_account_has_one_place_however_many_tokens_and_batches_it_sends(ledger):
    ask(ledger)
    greedy = [(caller(ledger, "nova", f"t{n}"), posts(f"m{n}-", 20)) for n in range(8)]
    ana = caller(ledger, "ana")
    start = ledger.position

    *batches, (approved,) = ledger.arrive_together(*greedy, (ana, [APPROVAL]))

    assert approved.position - start <= TURN + 1
    positions = [outcome.position for batch in batches for outcome in batch]
    assert (len(positions), positions) == (160, sorted(positions))


def test_large_texts_count_as_work(ledger):
    ask(ledger)
    large = [each | {"text": "x" * 100_000} for each in posts("m", 5)]
    nova, ana = caller(ledger, "nova"), caller(ledger, "ana")
    start = ledger.position

    _, (approved,) = ledger.arrive_together((nova, large), (ana, [APPROVAL]))

    assert approved.position - start == 2


def test_the_services_own_long_command_does_not_hold_up_its_others(ledger):
    ledger.batch(wakes(200))
    start = ledger.position
    removal = {"command": "remove_member", "room": "ops", "account": "nova"}

    (removed,), (paused,) = ledger.arrive_together(
        (SERVICE, [removal]), (SERVICE, [{"command": "pause_all", "paused": True}])
    )

    assert paused.position - start <= 2 * TURN
    assert removed.position - start > 200


def test_deadlines_take_turns_with_commands(ledger):
    ledger.batch(wakes(200))
    ask(ledger)
    ana = caller(ledger, "ana")
    start = ledger.position

    ((approved,),) = ledger.arrive_together((ana, [APPROVAL]), meanwhile=lambda: ledger.clock.tick(301))

    assert approved.position - start <= TURN + 1
    assert ledger.position - start == 201


def test_a_long_lane_with_a_tiny_overdue_after_is_looked_at_less_and_less(ledger, monkeypatch):
    given_a_delivery(ledger, consume_within=3600)
    set_policy(ledger, overdue_after=0.25)
    ledger.batch(wakes(1))
    looks, meet = [], registry.meet_deadline
    monkeypatch.setattr(registry, "meet_deadline", lambda *given: (looks.append(1), meet(*given)))

    ledger.advance(600)

    assert 10 < len(looks) < 40


def test_a_rule_that_throws_fails_alone_and_leaves_no_trace(ledger, monkeypatch):
    monkeypatch.setattr("ledger.domain.rules.messages.queue_wake", lambda *_, **__: 1 / 0)
    bad = posts("bad", 1)[0] | {"actor": "ben"}
    good = {"command": "request_permission", "actor": "nova", **DEPLOY}
    start = ledger.position

    results = ledger.request("POST", "/v1/batch", json={"commands": [good | {"id": 1}, bad, good | {"id": 2}]}).json()

    assert [result["status"] for result in results["results"]] == [200, 500, 200]
    assert [record.stream for record in ledger.events(start)] == ["permission/1", "permission/2"]


def test_a_message_that_is_undone_gives_its_number_back(ledger, monkeypatch):
    monkeypatch.setattr("ledger.domain.rules.messages.queue_wake", lambda *_, **__: 1 / 0)
    first, bad, second, third = (each | {"actor": "ben", "silent": True} for each in posts("m", 4))
    start = ledger.position

    ledger.request("POST", "/v1/batch", json={"commands": [first, bad | {"silent": False}, second]})
    ledger.request("POST", "/v1/batch", json={"commands": [bad | {"silent": False}]})
    ledger.batch([third])

    assert [(each.stream, each.event.number) for each in ledger.events(start)] == [
        ("message/m0", 1),
        ("message/m2", 2),
        ("message/m3", 3),
    ]


def test_nothing_in_a_batch_overtakes_a_command_whose_outcome_is_unknown():
    job = Job([(SERVICE, SetRoom(room=room)) for room in "abc"])

    job.take(Refusal("invalid", "no"))
    job.take(unavailable())

    assert ([outcome.code for outcome in job.outcomes], len(job.waiting)) == (
        ["invalid", "unavailable", "unavailable"],
        0,
    )
