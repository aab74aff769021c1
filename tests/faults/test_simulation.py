"""Random commands, repeats, restarts, clock jumps, throwing deadlines and a greedy account, under ten invariants.

By default it makes a few runs, the same each time. For a long search with fresh seeds, which also shrinks a failure:

    ATTENTION_SIMULATION_RUNS=100 pytest -s tests/faults/test_simulation.py -k hold
"""

import os
import time
from collections import Counter, deque
from contextlib import ExitStack, nullcontext
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, note, settings, strategies
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from ledger.domain.kinds import stalled_card
from ledger.domain.rules import answers, cascades, deliveries, permissions, rights, wakes
from ledger.domain.state.wakes import WakeCancelled
from ledger.store import clock as ledger_clock
from ledger.store import jobs, writer
from projections.inbox import items
from tests.faults.simulation import greed, witness
from tests.faults.simulation.run import Run
from tests.support.in_process import InProcess

pytestmark = pytest.mark.usefixtures("steady_rate_limits")

LONG_RUNS = int(os.environ.get("ATTENTION_SIMULATION_RUNS", "0"))

QUICK = settings(
    max_examples=4,
    stateful_step_count=50,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
LONG = settings(
    QUICK,
    max_examples=LONG_RUNS or 1,
    stateful_step_count=150,
    derandomize=False,
    phases=[Phase.generate, Phase.shrink],
    print_blob=True,
)


def simulate(new_database, clock, options):
    tally, start = Counter(), clock()

    class Simulation(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            clock.move_to(start)
            self.resources, self.sound = ExitStack(), True
            ledger = self.resources.enter_context(InProcess(self.resources.enter_context(new_database()), clock))
            self.run = Run(ledger, tally, note)

        # One rule, since hypothesis would pick evenly among several, and restart as often as it posts.
        @rule(seed=strategies.binary(min_size=8, max_size=8))
        def step(self, seed):
            self.sound = False
            self.run.step(seed)
            self.sound = True

        def teardown(self):
            with self.resources:
                if self.sound:
                    self.run.finish()

    run_state_machine_as_test(Simulation, settings=options)
    return tally


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr(writer, "_TURN_WORK", greed.TURN)
    monkeypatch.setattr(cascades, "WORK_AT_ONCE", greed.TURN)


@pytest.fixture
def new_sqlite(tmp_path):
    numbers = count()
    return lambda: nullcontext(str(tmp_path / f"{next(numbers)}.db"))


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, new_sqlite):
    return new_sqlite if request.param == "sqlite" else request.getfixturevalue("postgres").scratch_database


@pytest.mark.timeout(0 if LONG_RUNS else 600)
def test_the_invariants_hold(new_database, clock):
    tally = simulate(new_database, clock, LONG if LONG_RUNS else QUICK)

    print(dict(sorted(tally.items())))
    assert tally["accepted"] > tally["refused"] > tally["deliveries"] > 10, "the runs were too shallow to prove much"


def drop_a_refused_wake(patch):
    patch(deliveries, "_requeue", lambda world, wake, _: wakes.settle(world, wake, WakeCancelled("cancelled")))


def stop_at_consumed(patch):
    patch(answers, "questions_in", lambda *_: ())


def retry_by_itself(patch):
    patch(deliveries, "_block", lambda world, delivery, _: deliveries._refuse(world, delivery))


def let_any_member_decide(patch):
    patch(permissions, "visible_permission", lambda facts, _, id: rights.existing(facts, rights.Permission, id))
    patch(permissions, "may_decide", lambda facts, actor, request: not actor.is_agent)


def hide_blocked_deliveries(patch):
    rows = items._rows
    patch(items, "_rows", lambda kind, subject: [] if kind == "blocked_delivery" else rows(kind, subject))


def never_time_out(patch):
    patch(deliveries, "window_waits", lambda *_: True)


def open_every_room(patch):
    patch(rights, "sees_room", lambda *_: True)


def fold_by_the_clock(patch):
    patch(stalled_card, "preview", lambda _: str(time.time()))


def serve_in_order_of_arrival(patch):
    patch(jobs.FairQueue, "add", lambda queue, job: queue._places.setdefault("all", deque()).append(job))


def wait_for_the_latest_time(patch):
    patch(ledger_clock, "TOLERANCE", 10**9)


@pytest.mark.parametrize(
    ("fault", "invariant"),
    [
        (drop_a_refused_wake, witness.NO_WAKE_LOST),
        (stop_at_consumed, witness.ANSWERED),
        (retry_by_itself, witness.NEVER_TWICE),
        (let_any_member_decide, witness.ENTITLED),
        (hide_blocked_deliveries, witness.STALLS_SHOWN),
        (never_time_out, witness.STALLS_SHOWN),
        (open_every_room, witness.NOTHING_LEAKS),
        (serve_in_order_of_arrival, witness.BYSTANDER_SERVED),
        (wait_for_the_latest_time, witness.TIMERS_RUN),
        (fold_by_the_clock, witness.VIEWS_REBUILD),
    ],
    ids=lambda value: getattr(value, "__name__", "caught"),
)
def test_it_bites_when_a_rule_is_broken_on_purpose(new_sqlite, clock, monkeypatch, fault, invariant):
    fault(monkeypatch.setattr)

    with pytest.raises(AssertionError, match=f"^{invariant}"):
        simulate(new_sqlite, clock, settings(QUICK, max_examples=100, stateful_step_count=20))
