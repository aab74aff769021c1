"""A seeded mixed workload: chat, deliveries, permissions, cards and usage, in a workspace of steady size.

People are p0…, agents a0… (each owned by the person of its number, with window w0… at epoch 1), and rooms r0….
Room `rN` holds agent `a(N mod AGENTS)`, the people of `people_in(N)`, the first of whom approves, and `reader`.
"""

import itertools
import random

from ledger.contract.errors import Refusal
from ledger.domain.rules.registry import RULES
from ledger.domain.rules.rule import SERVICE
from ledger.store.setup import open_log
from ledger.store.writer import Writer
from projections.catalog import VIEWS
from projections.usage.budgets import BudgetJudge

ROOMS, PEOPLE, AGENTS = 200, 100, 20
YEAR = 365 * 86400
TEXTS = (
    "please look at the failing build on main",
    "线上的支付回调又超时了，麻烦看一下日志",
    "the migration is ready for review; it renames two columns and backfills the third " * 3,
    "好的",
)
MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101", "claude-haiku-4-5-20251001")


def command(name, actor=None, /, **fields):
    return {"command": name, **({"actor": actor} if actor else {}), **fields}


def people_in(room):
    return [f"p{(room + step * 7) % PEOPLE}" for step in range(6)]


def directory():
    yield command("set_account", account="reader", kind="person")
    for n in range(PEOPLE):
        yield command("set_account", account=f"p{n}", kind="person", name=f"Person {n}")
    for n in range(AGENTS):
        yield command("set_account", account=f"a{n}", kind="agent", name=f"Agent {n}", owner=f"p{n}")
        # The whole history is made in minutes, so a day's budget has to hold all of it.
        yield command("set_agent_policy", agent=f"a{n}", daily_deliveries=10**9, overdue_after=YEAR)
        yield command("open_window", f"a{n}", id=f"w{n}", kind="sentinel", lease=YEAR, consume_within=YEAR)
    for n in range(ROOMS):
        yield command("set_room", room=f"r{n}", name=f"Room {n}", mentions_only=True)
        for place, account in enumerate([*people_in(n), "reader", f"a{n % AGENTS}"]):
            yield command("set_member", room=f"r{n}", account=account, can_approve=place == 0)


class Workload:
    """`prefix` keeps the ids of two runs on one ledger apart."""

    def __init__(self, seed=1, prefix="h"):
        self.random = random.Random(seed)
        self.prefix = prefix

    def id(self):
        return f"{self.prefix}{self.random.getrandbits(64):016x}"

    def stories(self):
        """Without end, lists of commands that all succeed and leave nothing open."""
        stories = [self.chat, self.read, self.renewal, self.turn, self.permission, self.card, self.retraction]
        while True:
            (story,) = self.random.choices(stories, [68, 14, 6, 8, 2, 1.5, 0.5])
            n = self.random.randrange(ROOMS)
            yield list(story(f"r{n}", self.random.choice(people_in(n)), f"a{n % AGENTS}"))

    def chat(self, room, person, agent, **fields):
        mentions = ["reader"] if self.random.random() < 0.02 else []
        post = {"id": self.id(), "room": room, "text": self.random.choice(TEXTS), "mentions": mentions}
        yield command("post_message", person, **post | fields)

    def read(self, room, person, agent):
        yield command("mark_read", person, room=room)

    def renewal(self, room, person, agent):
        yield command("renew_window", agent, window=f"w{agent[1:]}", epoch=1)

    def retraction(self, room, person, agent):
        id = self.id()
        yield from self.chat(room, person, agent, id=id)
        yield command("retract_message", person, message=id)

    def turn(self, room, person, agent, card=None):
        if card is None:
            yield from self.chat(room, person, agent, mentions=[agent])
        id = self.id()
        yield command("claim_wakes", agent, id=id, window=f"w{agent[1:]}", epoch=1, room=room)
        if self.random.random() < 0.02:
            yield command("report_delivery", agent, delivery=id, outcome="uncertain", detail="timed out")
            yield command("resolve_delivery", delivery=id, action="dismiss")
            return
        yield command("report_delivery", agent, delivery=id, outcome="accepted", route="sdk", host_session=room)
        yield command("check_consumption", agent, delivery=id, consumed=True, evidence="message uuid")
        for _ in range(self.random.randrange(1, 5)):
            counts = {"input": self.random.randrange(50), "output": self.random.randrange(2000), "cache_read": 40_000}
            model = self.random.choice(MODELS)
            yield command("record_usage", agent, id=self.id(), model=model, delivery=id, session=room, **counts)
        yield command("finish_turn", agent, delivery=id, outcome="done")

    def permission(self, room, person, agent):
        id = self.id()
        asked = {"tool": "Bash", "input": {"command": "make deploy"}, "window": f"w{agent[1:]}", "epoch": 1}
        yield command("request_permission", agent, id=id, room=room, **asked)
        yield command("decide_permission", people_in(int(room[1:]))[0], permission=id, decision="approved")

    def card(self, room, person, agent):
        id = self.id()
        yield command("create_card", person, id=id, room=room, title="Fix the flaky payment test", assignee=agent)
        yield command("start_card", agent, card=id, holder=room)
        yield from self.turn(room, person, agent, card=id)
        yield command("heartbeat_card", agent, card=id, epoch=1)
        yield command("finish_card", agent, card=id, epoch=1, outcome="done")


def load(writer, commands):
    """Commits commands straight through the writer, a thousand at a time. Gives the last position."""
    commands, position = iter(commands), 0
    while part := list(itertools.islice(commands, 1000)):
        parsed = [RULES[fields.pop("command")].command.model_validate(fields) for fields in part]
        for outcome in writer.commit([(SERVICE, each) for each in parsed]):
            if isinstance(outcome, Refusal):
                raise outcome
            position = outcome.position
    return position


def fill(database, events, *, before=(), after=()):
    """Makes a ledger whose history is about this many events, with no server running. Gives its last position."""
    log = open_log(database, VIEWS)
    try:
        writer = Writer(log, VIEWS, lambda changes: None, BudgetJudge())
        position = load(writer, itertools.chain(directory(), before))
        end, stories = position + events, Workload().stories()
        while position < end:
            position = load(writer, itertools.chain.from_iterable(itertools.islice(stories, 500)))
        return load(writer, after) or position
    finally:
        log.close()
