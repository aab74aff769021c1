"""A platform's random life, mirrored through an outbox that repeats, delays and loses answers."""

from collections import Counter
from random import Random

import pytest

from ledger.store.verify import verify
from projections.catalog import VIEWS
from tests.faults.model_platform import OWNER, Platform


class Outbox:
    def __init__(self, ledger, commands, chance):
        self.ledger, self.commands, self.chance = ledger, commands, chance
        self.acknowledged, self.delayed, self.tally = 0, [], Counter()

    def post(self, batch):
        answer = self.ledger.request("POST", "/v1/batch", json=batch)
        assert answer.status_code in (200, 409), answer.text
        self.tally.update(
            each.get("code") or each.get("repeated", "ran") for each in answer.json().get("results", [answer.json()])
        )
        return answer.status_code == 200

    def send_some(self):
        chance = self.chance
        first = max(0, self.acknowledged + chance.choice([0, 0, 0, 0, -5, 3]))
        batch = {"source": "hoop", "first": first + 1, "commands": self.commands[first : first + chance.randint(1, 15)]}
        if self.delayed and chance.random() < 0.3:
            self.post(self.delayed.pop(chance.randrange(len(self.delayed))))
        if chance.random() < 0.3:
            self.delayed.append(batch)
        elif batch["commands"] and self.post(batch) and chance.random() < 0.7:
            self.acknowledged = max(self.acknowledged, first + len(batch["commands"]))


@pytest.mark.parametrize("seed", [1, 2])
def test_every_count_mention_and_badge_equals_the_model_s(empty, seed):
    chance = Random(seed)
    platform = Platform(chance)
    outbox = Outbox(empty, platform.outbox, chance)
    for round in range(15):
        for _ in range(40):
            platform.live()
        while outbox.acknowledged < len(platform.outbox):
            outbox.send_some()
        if round == 7:
            empty.restart()
        for person in (*sorted(platform.active), OWNER):
            inbox, wanted = empty.get("/v1/inbox", person), platform.inbox(person)
            found = {
                each["id"]: (each["count"], each["mentions"])
                for each in inbox["items"]
                if each["kind"] != "queued_input"
            }
            assert (found, inbox["badge"]) == (wanted, len(wanted)), (round, person)

    assert outbox.tally.keys() == {"ran", True, "not_found", "out_of_order"}
    empty.__exit__()
    verify(empty.database, VIEWS, lambda *_: None)
    empty.__enter__()
