"""Given, when, then for the rules alone: no HTTP, no database, and time that the test sets."""

from ledger.contract.errors import Refusal
from ledger.domain.model import DEADLINE, Stamp, Tally
from ledger.domain.rules import registry
from ledger.domain.rules.rule import SERVICE


class MemoryWorld:
    """The `World` protocol in its plainest form. Every lookup is a scan."""

    def __init__(self):
        self.now, self.actor, self.cause, self.work, self.cascades = 1_800_000_000.0, None, None, 0, []
        self.log, self.things, self.put_off = [], {}, {}

    @property
    def position(self):
        return len(self.log)

    def places(self, key):
        return sorted(
            (rank, stream) for stream, thing in self.things.items() for name, rank in thing.entries() if name == key
        )

    def get(self, kind, id):
        return self.things.get(kind.stream(id))

    def get_all(self, kind, ids):
        return [thing for id in ids if (thing := self.get(kind, id))]

    def find(self, lookup, part, limit=None):
        return [self.things[stream] for _, stream in self.places(lookup.key(part))[:limit]]

    def lowest(self, lookup, part):
        return next((rank for rank, _ in self.places(lookup.key(part))), None)

    def branches(self, lookup, part):
        start = f"{lookup.key(part)}/"
        entries = sorted((rank, key) for thing in self.things.values() for key, rank in thing.entries())
        return list(dict.fromkeys(key.removeprefix(start) for _, key in entries if key.startswith(start)))

    def tally(self, lookup, part, above):
        ranks = [rank for rank, _ in self.places(lookup.key(part)) if rank > above]
        return Tally(len(ranks), min(ranks, default=None))

    def last_number(self, count, part):
        return max((number for number, _ in self.places(count.key(part))), default=0)

    def walk(self, lookup, part, after, limit):
        places = [place for place in self.places(lookup.key(part)) if after is None or place > after]
        return ((place, self.things[place[1]]) for place in places[:limit])

    def size(self, lookup, part):
        return len(self.places(lookup.key(part)))

    def count(self, lookup, part, ranks, limit):
        return min(limit, sum(ranks[0] <= rank < ranks[1] for rank, _ in self.places(lookup.key(part))))

    def record(self, kind, id, event):
        self.log.append(event)
        thing = (self.get(kind, id) or kind(id)).evolve(event, Stamp(self.position, self.now, self.actor))
        self.things[kind.stream(id)] = thing
        return thing

    def postpone(self, aggregate, until):
        self.put_off[dict(aggregate.entries())[DEADLINE], aggregate.stream(aggregate.id)] = until

    def prefetch(self, streams):
        pass

    def new_id(self, kind):
        return f"{kind.KIND}{self.position + 1}"

    def new_secret(self):
        return f"secret{self.position}"


class Story:
    """`do` sets the scene, and so takes the shared steps. `when` and `after` give the types of their events."""

    def __init__(self):
        self.world = MemoryWorld()

    def do(self, name, actor=None, /, **fields):
        world, command = self.world, registry.RULES[name].command(actor=actor, **fields)
        account = registry.admit(world, SERVICE, command)
        world.actor = actor
        return registry.decide(world, account, command).model_dump()

    def when(self, name, actor=None, /, **fields):
        """For a command that is refused, its code."""
        log, things = list(self.world.log), dict(self.world.things)
        try:
            self.do(name, actor, **fields)
        except Refusal as refusal:
            self.world.log, self.world.things = log, things
            return refusal.code
        return [event.TYPE for event in self.world.log[len(log) :]]

    def after(self, seconds):
        world, start, end = self.world, self.world.position, self.world.now + seconds
        world.actor = None
        while due := [(world.put_off.get(place, place[0]), place[1]) for place in world.places(DEADLINE)]:
            at, stream = min(due)
            if at > end:
                break
            world.now = max(world.now, at)
            registry.meet_deadline(world, world.things[stream], at)
        world.now = end
        return [event.TYPE for event in world.log[start:]]


def a_team():
    """ana owns the agent nova. They are in ops with ben, who may not approve. eve is outside."""
    story = Story()
    for person in ("ana", "ben", "eve"):
        story.do("set_account", account=person, kind="person")
    story.do("set_account", account="nova", kind="agent", owner="ana")
    story.do("set_room", room="ops")
    for account in ("ana", "ben", "nova"):
        story.do("set_member", room="ops", account=account, can_approve=account == "ana")
    return story
