"""The arithmetic on running numbers, against a model that keeps each member's unread messages in a list."""

import random

import pytest

PEOPLE = ["ana", "ben", "eve"]
ROOMS = ["red", "blue"]


class Naive:
    def __init__(self):
        self.messages, self.unread, self.muted = [], {}, set()

    def step(self, random):
        """Applies a random command that will succeed, and gives it."""
        who, room = random.choice(PEOPLE), random.choice(ROOMS)
        seat, said = (who, room), [each for each in self.messages if each["room"] == room]
        action = random.choices(["post", "read", "retract", "mute", "leave"], [12, 3, 3, 1, 1])[0]
        if seat not in self.unread and random.random() < 0.7:
            self.unread[seat] = []
            return {"command": "set_member", "room": room, "account": who}
        if seat not in self.unread or action == "post" or not said:
            return self.post(who, room, [each for each in PEOPLE if random.random() < 0.2])
        message = random.choice(said[-6:])
        if action == "read":
            through = random.choice([message["id"], None])
            self.unread[seat] = [each for each in self.unread[seat] if through and each[0] > through]
            return {"command": "mark_read", "actor": who, "room": room, "message": through}
        if action == "retract":
            self.unread = {key: [each for each in ids if each[0] != message["id"]] for key, ids in self.unread.items()}
            return {"command": "retract_message", "message": message["id"]}
        if action == "mute":
            self.muted ^= {seat}
            return {"command": "mute_room", "actor": who, "room": room, "muted": seat in self.muted}
        del self.unread[seat]
        self.muted.discard(seat)
        return {"command": "remove_member", "room": room, "account": who}

    def post(self, author, room, mentions):
        message = {"id": f"m{len(self.messages):04}", "room": room, "text": "hi", "mentions": mentions}
        self.messages.append(message)
        for (who, where), unread in self.unread.items():
            if where == room and who != author:
                unread.append((message["id"], who in mentions))
        return {"command": "post_message", "actor": author, "silent": (author, room) not in self.unread, **message}

    def items(self, me):
        return {
            room: (len(unread), mentions, unread[-1][0])
            for (who, room), unread in self.unread.items()
            if who == me and unread
            if (mentions := sum(mentioned for _, mentioned in unread)) or (who, room) not in self.muted
        }


@pytest.mark.parametrize("largest_commit", [1, 5, 40])
@pytest.mark.parametrize("seed", range(2))
def test_unread_counts_agree_with_a_naive_model(ledger, seed, largest_commit):
    chance, model = random.Random(f"{seed}/{largest_commit}"), Naive()
    ledger.batch([{"command": "set_room", "room": room} for room in ROOMS])

    for _ in range(100):
        ledger.batch([model.step(chance) for _ in range(chance.randint(1, largest_commit))])

        for who in PEOPLE:
            shown = {item["room"]: (item["count"], item["mentions"], item["ref"]) for item in ledger.items(who)}
            assert shown == model.items(who)
