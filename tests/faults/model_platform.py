"""A chat platform in its plainest form, which shares no code with the ledger. Each change adds to its outbox."""

from dataclasses import dataclass, field
from itertools import count

PEOPLE, ROOMS = [f"p{n}" for n in range(6)], ["r0", "r1", "r2"]
OWNER, AGENT = "owner", "bot"


@dataclass
class Message:
    id: str
    author: str
    mentions: list
    everyone: bool
    deleted: bool = False


@dataclass
class Seat:
    read: int
    muted: bool = False
    marked: bool = False


@dataclass
class Room:
    id: str
    archived: bool = False
    messages: list = field(default_factory=list)
    seats: dict = field(default_factory=dict)


class Platform:
    def __init__(self, chance):
        self.chance, self.outbox, self._ids = chance, [], count(1)
        self.rooms, self.active, self.cards = {id: Room(id) for id in ROOMS}, set(PEOPLE), {}
        for person in (*PEOPLE, OWNER):
            self.send("set_account", account=person, kind="person")
        self.send("set_account", account=AGENT, kind="agent", owner=OWNER)
        for room in self.rooms.values():
            self.send("set_room", room=room.id, mirrored=True, mentions_only=True)
            self.send("set_member", room=room.id, account=AGENT)
            for person in PEOPLE[:4]:
                self.join(room, person)

    def send(self, command, **fields):
        self.outbox.append({"command": command, **fields})

    def live(self):
        """Does one thing, if it is possible."""
        room, person = self.chance.choice([*self.rooms.values()]), self.chance.choice(PEOPLE)
        if person not in self.active:
            moves = {self.come_back: 1}
        elif person not in room.seats:
            moves = {self.join: 1}
        elif room.archived:
            moves = {self.archive: 1, self.delete: 1, self.read: 1}
        else:
            moves = {
                self.post: 30, self.edit: 10, self.delete: 5, self.read: 8, self.mute: 3, self.mark_unread: 2,
                self.leave: 2, self.quit: 1, self.archive: 1, self.move_card: 6, self.mistake: 2,
            }  # fmt: skip
        self.chance.choices([*moves], [*moves.values()])[0](room, person)

    def some_people(self):
        return self.chance.sample(PEOPLE, self.chance.choice([0, 1, 2]))

    def join(self, room, person):
        room.seats[person] = Seat(len(room.messages))
        self.send("set_member", room=room.id, account=person)

    def leave(self, room, person):
        del room.seats[person]
        self.send("remove_member", room=room.id, account=person)

    def quit(self, _, person):
        self.active.remove(person)
        for room in self.rooms.values():
            room.seats.pop(person, None)
        self.send("deactivate_account", account=person)
        if self.chance.random() < 0.5:
            self.send("erase_account", account=person)

    def come_back(self, _, person):
        self.active.add(person)
        self.send("set_account", account=person, kind="person", active=True)

    def archive(self, room, _):
        room.archived = not room.archived
        self.send("set_room", room=room.id, archived=room.archived)

    def post(self, room, person):
        message = Message(str(next(self._ids)), person, self.some_people(), self.chance.random() < 0.15)
        room.messages.append(message)
        said = {"text": "hello", "mentions": message.mentions, "everyone": message.everyone}
        self.send("post_message", actor=person, id=message.id, room=room.id, **said)

    def one_by(self, room, person):
        own = [each for each in room.messages[-12:] if each.author == person and not each.deleted]
        return self.chance.sample(own, min(1, len(own)))

    def edit(self, room, person):
        for message in self.one_by(room, person):
            message.mentions = self.some_people()
            self.send(
                "edit_message",
                actor=person,
                message=message.id,
                text=f"edit {next(self._ids)}",
                mentions=message.mentions,
            )

    def delete(self, room, person):
        for message in self.one_by(room, person):
            message.deleted = True
            self.send("retract_message", message=message.id)

    def read(self, room, person):
        seat, through = room.seats[person], len(room.messages) - self.chance.choice([0, 0, 1, 3])
        if through > 0:
            seat.read, seat.marked = max(seat.read, through), False
            self.send("mark_read", actor=person, room=room.id, message=room.messages[through - 1].id)

    def mute(self, room, person):
        seat = room.seats[person]
        seat.muted = not seat.muted
        self.send("mute_room", actor=person, room=room.id, muted=seat.muted)

    def mark_unread(self, room, person):
        room.seats[person].marked = True
        self.send("mark_unread", actor=person, room=room.id)

    def move_card(self, room, person):
        id, state = f"{room.id}-{self.chance.choice('ab')}", self.chance.choice(["queued", "working", "done", "failed"])
        stalled = "stuck" if state == "working" and self.chance.random() < 0.5 else None
        assignee = self.chance.choice([AGENT, person])
        self.cards[id] = (room, assignee, state == "failed" or bool(stalled))
        self.send(
            "record_card", card=id, room=room.id, title=id, state=state, assignee=assignee, stalled=stalled, wake=True
        )

    def mistake(self, room, person):
        self.send("post_message", actor=person, id=str(next(self._ids)), room="no such room", text="lost")

    def inbox(self, person):
        """Each item that counts toward the badge, with its numbers of messages and mentions."""
        items = {}
        for room in self.rooms.values():
            if (seat := room.seats.get(person)) and not room.archived:
                unread = [each for each in room.messages[seat.read :] if each.author != person and not each.deleted]
                mentions = sum(person in each.mentions or (each.everyone and not seat.muted) for each in unread)
                if seat.marked or mentions or (unread and not seat.muted):
                    items[f"unread/{room.id}"] = (len(unread), mentions)
        for id, (room, assignee, stalled) in self.cards.items():
            is_mine = person == OWNER if assignee == AGENT else person == assignee and person in room.seats
            if stalled and is_mine and not room.archived:
                items[f"stalled_card/{id}"] = (1, 0)
        return items
