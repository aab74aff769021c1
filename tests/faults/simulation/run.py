"""One run: a fresh ledger, steps that each follow from a seed, and the invariants after every step."""

import time
from datetime import UTC, datetime
from random import Random

import pytest

from ledger.contract.errors import Refusal
from ledger.domain.rules import registry
from tests.faults.simulation import greed, invariants
from tests.faults.simulation.badges import FollowedBadges
from tests.faults.simulation.dice import ACCOUNTS, AGENTS, PEOPLE, ROOMS, Dice
from tests.faults.simulation.witness import BYSTANDER_SERVED, NO_WAKE_LOST, TIMERS_RUN, Witness, require

_RESTART_TIMERS = ("open_window", "snooze_item")
_TIMED = ("wake", "delivery", "window", "card", "permission", "turn", "availability")
_REQUEST = {"command": "request_permission", "actor": "mouse", "room": "nook", "tool": "Bash", "input": {}}
_OWNERS = {"nova": "ana", "owl": "ana", "orbit": "ben"}
_MEMBERS = {"ops": ["ana", "ben", "vic", "nova", "owl"], "dev": ["ben", "nova", "orbit"]}
_TEAM = [
    *({"command": "set_account", "account": id, "kind": "person"} for id in PEOPLE),
    *({"command": "set_account", "account": id, "kind": "agent", "owner": owner} for id, owner in _OWNERS.items()),
    *({"command": "set_room", "room": room} for room in ROOMS),
    *({"command": "set_member", "room": room, "account": id} for room in ROOMS for id in _MEMBERS[room]),
    *(
        {"command": "set_member", "room": room, "account": "cho", "role": "admin", "can_approve": True}
        for room in ROOMS
    ),
    *({"command": "open_window", "actor": id, "id": f"{id}1", "lease": 3600} for id in AGENTS),
    {"command": "set_agent_policy", "agent": "nova", "stand_in": "owl", "backoff": 0},
    *greed.TEAM,
]


class Run:
    """`tally` counts what happened, and `tell` is told each move, to explain a failure."""

    def __init__(self, ledger, tally, tell):
        self.ledger, self.tally, self.tell = ledger, tally, tell
        self.dice, self.witness, self.sent = Dice(), Witness(), []
        self.latest, self.badges = time.time(), None
        self.send(_TEAM)
        self.sent.clear()
        self.send([{"command": "pause_all", "paused": False}])
        self.look()

    def send(self, commands):
        self.sent += commands
        if len(commands) == 1:
            fields = dict(commands[0])
            answer = self.ledger.post(fields.pop("command"), **fields)
            results = [answer.json() | {"status": answer.status_code}]
        else:
            results = self.ledger.request("POST", "/v1/batch", json={"commands": commands}).json()["results"]
        return self.note(commands, results)

    def note(self, commands, results, counted_as=None):
        for command, result in zip(commands, results, strict=True):
            self.tell(f"{command} -> {result.get('code', 'ok')}")
            self.tally[counted_as or ("accepted" if result["status"] == 200 else "refused")] += 1
            require(result["status"] < 500, BYSTANDER_SERVED, result)
            if result["status"] == 200:
                self.witness.acknowledged(command, result, self.latest)
        return results

    def look(self):
        ledger = self.ledger
        ledger.settle()
        self.latest = ledger.service.now()
        self.scene = scene = {
            kind: {each["id"]: each for each in ledger.get(f"/v1/{kind}", limit=1000)["items"]}
            for kind in invariants.WORK
        }
        scene["agents"] = {id: ledger.get(f"/v1/agents/{id}") for id in AGENTS}
        scene["inboxes"] = {id: ledger.get("/v1/inbox", id, limit=1000) for id in PEOPLE}
        for check in (invariants.check_wakes, invariants.check_answers, invariants.check_stalls):
            check(scene, self.witness)
        if self.badges is None or self.badges.service is not ledger.service:
            self.badges = FollowedBadges(ledger.service)
        self.badges.check({id: inbox["badge"] for id, inbox in scene["inboxes"].items()})

    def step(self, seed):
        chance = Random(seed)
        moves = {
            self.commands: 30, self.batch: 30, self.repeat: 8, self.late_repeat: 6, self.wait: 12,
            self.jump_forward: 3, self.jump_back: 3, self.restart: 3, self.verify: 1,
            self.clock_mistake: 2, self.throwing_deadline: 2, self.greedy_account: 2,
        }  # fmt: skip
        (move,) = chance.choices(list(moves), list(moves.values()))
        self.tell(f"{move.__name__} at {datetime.now(UTC):%d %T}")
        self.tally[move.__name__] += 1
        move(chance)
        self.look()
        invariants.check_reader(self.ledger, self.scene, self.witness, chance.choice(ACCOUNTS), chance)

    def commands(self, chance):
        for _ in range(3):
            self.send([self.dice.command(chance, self.scene)])

    def batch(self, chance):
        self.send([self.dice.command(chance, self.scene) for _ in range(chance.randint(2, 16))])

    def repeat(self, chance):
        """As a client does whose answer was lost."""
        command = self.dice.command(chance, self.scene)
        before = self.ledger.position
        (first,) = self.send([command])
        after = self.ledger.position
        assert first["status"] == 200 or after == before, "a refused command appended events"
        if first["status"] == 200 and command["command"] not in _RESTART_TIMERS:
            (again,) = self.send([command])
            assert (again["status"], self.ledger.position) == (200, after), "a repeat failed, or appended events"

    def late_repeat(self, chance):
        self.send([chance.choice(self.sent[-60:]) for _ in range(3)])

    def wait(self, chance):
        self.ledger.advance(chance.choice([0.5, 5, 15, 45, 310]))

    def jump_forward(self, chance):
        self.ledger.clock.tick(chance.choice([4, 70, 1000, 90_000]))

    def jump_back(self, chance):
        self.ledger.clock.tick(-chance.choice([1, 60, 3600]))

    def clock_mistake(self, chance):
        """Some commits by a clock that is far ahead, which is then put right. Timers must run from then on."""
        ahead = chance.choice([3600, 365 * 86_400])
        self.ledger.clock.tick(ahead)
        self.latest = max(self.latest, time.time())
        self.batch(chance)
        self.ledger.clock.tick(-ahead)
        if chance.random() < 0.3:
            self.ledger.restart()
        id = self.dice.new_id()
        self.send([_REQUEST | {"id": id, "expires_in": 30}])
        self.ledger.advance(30)
        require(self.ledger.get(f"/v1/permissions/{id}")["state"] == "expired", TIMERS_RUN, id)

    def throwing_deadline(self, chance):
        """One kind of deadline does its work and then throws, for a while."""
        kind = chance.choice([kind for kind in registry._DEADLINES if kind.KIND in _TIMED])
        meet = registry._DEADLINES[kind]

        def throw(*given):
            meet(*given)
            self.tally["thrown"] += 1
            raise ZeroDivisionError

        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(registry._DEADLINES, kind, throw)
            self.ledger.clock.tick(chance.choice([4, 70, 400]))
            self.latest = max(self.latest, time.time())
            self.batch(chance)
            self.ledger.settle()

    def greedy_account(self, chance):
        id = self.dice.new_id()
        self.send([_REQUEST | {"id": id}])
        approval = {"command": "decide_permission", "permission": id, "decision": "approved"}
        batches = [*((greed.HOG, each) for each in greed.batches(chance, self.dice.new_id)), (greed.VIC, [approval])]
        start = self.ledger.position

        answers = self.ledger.arrive_together(*batches)

        for (caller, commands), outcomes in zip(batches, answers, strict=True):
            results = [each.problem() if isinstance(each, Refusal) else dict(each, status=200) for each in outcomes]
            self.note([each | {"actor": caller.account} for each in commands], results, "in greedy moves")
        (approved,) = results
        require(approved["status"] == 200, BYSTANDER_SERVED, approved)
        require(approved["position"] - start <= greed.MOST_EVENTS_AHEAD, BYSTANDER_SERVED, approved["position"] - start)

    def restart(self, chance):
        self.ledger.restart(away=chance.choice([0, 3, 400]))

    def verify(self, _=None):
        self.ledger.__exit__()
        try:
            invariants.check_views(self.ledger.database)
        finally:
            self.ledger.__enter__()

    def finish(self):
        """Lets everything come to rest, then shows that every wake that is left can still be delivered."""
        self.tell("silence")
        self.ledger.advance(2 * 86_400)
        self.look()
        require(self.ledger.http.get("/healthz").json()["status"] == "ok", TIMERS_RUN, "a deadline is still parked")
        invariants.check_rest(self.scene, self.witness)
        invariants.check_replies(self.scene, self.witness)
        for who in ACCOUNTS:
            invariants.check_reader(self.ledger, self.scene, self.witness, who, Random(0))
        self.drain()
        self.look()
        left = invariants.each_in(self.scene, "wakes", "queued", "delivering", "blocked")
        require(not left, NO_WAKE_LOST, left)
        self.tally.update(
            {"runs": 1, "events": self.ledger.position} | {k: len(self.scene[k]) for k in invariants.WORK}
        )
        self.verify()

    def drain(self):
        active = invariants.each_in(self.scene, "turns", "running", "stopping")
        ends = [{"command": "finish_turn", "actor": t["agent"], "turn": t["id"], "outcome": "done"} for t in active]
        self.send([*ends, *({"command": "resume_agent", "agent": agent} for agent in AGENTS)])
        self.look()
        blocked = invariants.each_in(self.scene, "deliveries", "blocked")
        resend = [{"command": "resolve_delivery", "delivery": each["id"], "action": "resend"} for each in blocked]
        budgeted = [id for id, card in self.scene["cards"].items() if card["budget_usd"]]
        lift = [{"command": "set_card_budget", "card": id, "limit_usd": None} for id in budgeted]
        self.send([{"command": "pause_all", "paused": False}, *resend, *lift])
        for agent in AGENTS:
            terms = {"paused": False, "debounce": 0, "daily_deliveries": 10**6, "loop_limit": 10**6}
            self.send([{"command": "set_agent_policy", "agent": agent, **terms}])
            self.send([{"command": "open_window", "actor": agent, "id": f"{agent}9"}])
            claim = {"command": "claim_wakes", "actor": agent, "window": f"{agent}9", "epoch": 1}
            while delivery := self.send([claim | {"id": self.dice.new_id()}])[0]["delivery"]:
                self.send([{"command": "finish_turn", "actor": agent, "delivery": delivery["id"], "outcome": "done"}])
