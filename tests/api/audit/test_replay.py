"""`at=` gives the verdict that was given live."""

import random
from collections import defaultdict
from datetime import UTC, datetime
from typing import get_args

import pytest

from api.audit.reading import explain_wake
from ledger.contract.audit import ExplainWake, Verdict
from ledger.domain.model import Tally
from ledger.domain.state.wakes import Wake
from ledger.store.verify import verify
from projections.audit.findings import judge
from projections.audit.past import as_of
from projections.catalog import VIEWS
from projections.queries import Reading
from tests.api.audit.scenes import claim, consume, in_flight, join, policy, report, wake, why
from tests.support.steps import hold_of


def test_a_time_sees_the_holds_that_end_with_no_event(ledger):
    in_flight(ledger)
    report(ledger, "refused")
    refused = ledger.position
    ledger.advance(60)
    claim(ledger, "d2")
    consume(ledger, "d2")
    assert why(ledger, at=refused)["verdict"] == "backoff"
    assert why(ledger, at="2026-09-30T09:00:04.999Z")["verdict"] == "backoff"
    assert why(ledger, at="2026-09-30T17:00:05+08:00")["verdict"] == "due"
    assert why(ledger, at="2026-09-30T09:00:05Z")["timeline"][-1]["position"] == refused
    assert why(ledger, at="2026-09-30T09:01:00Z") == why(ledger, at="2099-01-01T00:00:00Z") == why(ledger)


def test_a_refused_delivery_that_later_proves_consumed_counted_toward_the_budget_only_from_then(ledger):
    policy(ledger, daily_deliveries=1, backoff=0)
    in_flight(ledger, "earlier")
    report(ledger, "refused")
    wake(ledger)
    refused = ledger.position
    consume(ledger)
    assert (why(ledger, at=refused)["verdict"], why(ledger, at=ledger.position)["verdict"]) == ("due", "over_budget")


@pytest.mark.parametrize(
    ("at", "status"),
    [(0, 404), ("2026-09-30T08:59:59Z", 404), (10**6, 422), (10**30, 422), (-1, 422), ("13:55", 422), ("٣", 422)],
)
def test_a_moment_without_the_wake_or_outside_the_log_is_refused(ledger, at, status):
    wake(ledger)
    assert ledger.fetch("/v1/wakes/w1/why", "ana", at=at).status_code == status


class Chaos:
    """Random commands about nova's two rooms and two windows. Some are refused, which changes nothing."""

    def __init__(self, ledger, seed):
        self.ledger, self.random = ledger, random.Random(seed)
        self.wakes, self.deliveries, self.requests, self.epochs = [], [], [], {}
        self.count = 0

    def send(self, name, actor=None, /, **fields):
        response = self.ledger.post(name, actor, **fields)
        assert response.status_code < 500, response.text
        return response.json()

    def step(self):
        pick, id = self.random.choice, f"x{self.count}"
        self.count += 1
        room, window = pick(["ops", "ops", "lab"]), pick(["desk", "desk", "night"])
        at = {"window": window, "epoch": self.epochs.get(window, 1)}
        delivery = pick(self.deliveries[-1:] * 4 + self.deliveries[-4:] or ["none"])
        match pick("wwwmccccccccrrrrkkfssppdoooxayttttzgbTTTTLSU"):
            case "w":
                card = {"card": "c1"} if room == "ops" and self.random.random() < 0.3 else {}
                sender = pick(["ben", "orbit", "orbit"])
                self.ledger.do("request_wake", sender, id=id, room=room, agent="nova", text="", **card)
                self.wakes.append(id)
            case "b":
                self.ledger.do("set_card_budget", "ben", card="c1", limit_usd=pick(["1", "100"]))
            case "m":
                made = self.send("post_message", pick(["orbit", "ben"]), id=id, room=room, text="hi", mentions=["nova"])
                self.wakes += [each["id"] for each in made["wakes"]]
            case "c":
                self.deliveries += [id] if self.send("claim_wakes", "nova", id=id, **at).get("delivery") else []
            case "r":
                self.send(
                    "report_delivery", "nova", delivery=delivery, outcome=pick(["accepted", "refused", "uncertain"])
                )
            case "k":
                self.send(
                    "check_consumption",
                    "nova",
                    delivery=delivery,
                    consumed=pick([True, True, False]),
                    busy=pick([True, False]),
                )
            case "f":
                self.send("finish_turn", "nova", delivery=delivery, outcome=pick(["done", "failed"]))
            case "s":
                self.send("resolve_delivery", "ana", delivery=delivery, action=pick(["resend", "dismiss"]))
            case "p":
                self.send("request_permission", "nova", id=id, room=room, tool="Bash", input={}, expires_in=40, **at)
                self.requests.append(id)
            case "d":
                self.send(
                    "decide_permission", "ana", permission=pick(self.requests[-2:] or ["none"]), decision="denied"
                )
            case "o" if self.random.random() < 0.6:
                kind = pick(["attended", "sentinel"])
                opened = self.send(
                    "open_window", "nova", id=window, kind=kind, lease=pick([60, 10**6]), consume_within=30
                )
                self.epochs[window] = opened["epoch"]
            case "x":
                self.send("close_window", "nova", **at)
            case "a":
                target = {"agent": "nova", "window": pick([window, None]), **pick([{"room": room}, {}])}
                revision = self.send("assign_window", revision=10**6, **target).get("revision", 0)
                self.send("assign_window", revision=revision, **target)
            case "y":
                limits = {"daily_deliveries": pick([2, 50, 50]), "loop_limit": pick([1, 20]), "debounce": pick([0, 50])}
                policy(
                    self.ledger,
                    paused=self.random.random() < 0.15,
                    overdue_after=45,
                    quiet_after=15,
                    answer_within=3,
                    **limits,
                )
            case "t":
                self.ledger.advance(pick([0.25, 4, 20, 35, 35, 50_000]))
            case "z":
                self.send("pause_all", paused=self.random.random() < 0.1)
            case "T":
                self.send("start_turn", "nova", id=delivery, room=room, delivery=delivery, **at)
            case "L":
                self.send("report_turn", "nova", turn=delivery, at_host_prompt=pick([None, "Which?"]))
            case "S":
                self.send("stop_turn", "ana", turn=delivery)
            case "U" if self.random.random() < 0.3:
                self.send("finish_turn", "nova", delivery=delivery, outcome="failed", cause="login")
            case "U":
                self.send("resume_agent", "ana", agent="nova")
            case "g":
                self.send("cancel_wake", "ana", wake=pick(self.wakes or ["none"]))


class Folded:
    """The plainest facts there are: every event folded in memory, and each lookup a search of everything."""

    def __init__(self):
        self.things, self.index = {}, defaultdict(set)

    def take(self, record):
        before = self.things.get(record.stream)
        after = self.things[record.stream] = record.mutate(before)
        for key, rank in before.entries() if before else ():
            self.index[key].remove((rank, record.stream))
        for key, rank in after.entries():
            self.index[key].add((rank, record.stream))
        self.position, self.now = record.position, record.at

    def get(self, kind, id):
        return self.things.get(kind.stream(id))

    def find(self, lookup, part):
        return [self.things[stream] for _, stream in sorted(self.index[lookup.key(part)])]

    def lowest(self, lookup, part):
        return min((rank for rank, _ in self.index[lookup.key(part)]), default=None)

    def tally(self, lookup, part, above):
        ranks = [rank for rank, _ in self.index[lookup.key(part)] if rank > above]
        return Tally(len(ranks), min(ranks, default=None))


def today(ledger, session):
    log = ledger.service.log
    return Reading(log, session, log.head(session), ledger.service.now())


def play(ledger, seed):
    """By moment, the live verdict on each recent wake: a position as its commit ended, or a time as it ran out."""
    join(ledger, "lab", "nova", "ben", "orbit")
    join(ledger, "ops", "orbit")
    ledger.do("create_card", "ben", id="c1", room="ops", title="Migration")
    ledger.do("record_usage", "nova", id="u1", model="claude-sonnet-4-0", output=100_000, card="c1")
    chaos, live = Chaos(ledger, seed), {}
    for _ in range(700):
        chaos.step()
        last = ledger.events(ledger.position - 1)[0]
        with ledger.service.log.database.reading(snapshot=True) as session:
            facts = today(ledger, session)
            seen = {each.id: judge(facts, each).verdict for each in facts.get_all(Wake, chaos.wakes[-8:])}
        live[datetime.fromtimestamp(facts.now, UTC)] = seen
        if last.at == facts.now:
            live[last.position] = seen
    return live


@pytest.mark.parametrize("seed", [1, 3])
def test_replay_gives_the_verdict_that_was_given_live(ledger, seed):
    live = play(ledger, seed)
    with ledger.service.log.database.reading(snapshot=True) as session:
        for moment, seen in live.items():
            facts = as_of(today(ledger, session), moment)
            assert {each.id: judge(facts, each).verdict for each in facts.get_all(Wake, seen)} == seen, moment
    never_given = set(get_args(Verdict)) - {verdict for seen in live.values() for verdict in seen.values()}
    assert len(never_given) <= 6, "the commands are too tame to prove much"
    assert verify(ledger.database, VIEWS, lambda *_: None) == ledger.position

    # Nobody was live amid a commit's events, so there the measure is a plain fold.
    folded, records = Folded(), ledger.events()
    with ledger.service.log.database.reading(snapshot=True) as session:
        for record in records:
            folded.take(record)
            facts = as_of(today(ledger, session), record.position)
            for room in ("ops", "lab"):
                assert hold_of(facts, "nova", room) == hold_of(folded, "nova", room), record
            for id in getattr(getattr(folded.things[record.stream], "claim", None), "wakes", ())[:1]:
                answer = explain_wake(today(ledger, session), ExplainWake(id, record.position))
                assert answer.state == folded.get(Wake, id).state
                assert answer.timeline[-1].position <= record.position
