"""Whom a change concerns. A commit wakes only the readers that follow one of its topics."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from ledger.contract.inbox import Inbox
from ledger.domain.kinds import FILED
from ledger.domain.model import Aggregate
from ledger.domain.rules.rights import Who
from ledger.domain.state.availability import Availability
from ledger.domain.state.deliveries import Delivery
from ledger.domain.state.directory import Account, Member, Room
from ledger.domain.state.lanes import Lane
from ledger.domain.state.messages import Message
from ledger.domain.state.policies import Policy, Switch
from ledger.domain.state.snoozes import Snooze
from ledger.domain.state.turns import Turn
from ledger.domain.state.usage import Usage
from ledger.domain.state.wakes import Wake
from ledger.domain.state.windows import Assignment, Window
from ledger.store.sql import BulkStatement, Session
from ledger.store.views import Changes
from projections.visibility import LANES_I_WAIT_IN, MY_AGENTS, MY_ROOMS, ROOMS_I_APPROVE_IN

ANY_CHANGE = "log"


def account(id: str) -> str:
    """What is filed under one account alone, its rights and its name."""
    return f"account/{id}"


def agent(id: str) -> str:
    """An agent's items, which it and its owner see."""
    return f"agent/{id}"


def gate(agent: str) -> str:
    """What decides an agent's holds. The empty agent stands for the switch."""
    return f"gate/{agent}"


def waiting_for(agent: str) -> str:
    """What changes the items of the people whose wakes wait for an agent."""
    return f"waiting/{agent}"


def room(id: str) -> str:
    return f"room/{id}"


def owners_in(room: str) -> str:
    """What concerns the owners of a room's agents, who may not be in it."""
    return f"owners/{room}"


def approvers(room: str) -> str:
    return f"approvers/{room}"


def _concerns(aggregate: Aggregate) -> Iterable[str]:
    match aggregate:
        case Usage():  # first, since an import brings them by the thousand
            return ()
        case Message():
            return (room(aggregate.posted.room),)
        case Wake():
            return agent(aggregate.agent), gate(aggregate.agent), account(aggregate.made.sender)
        case Delivery():
            return agent(aggregate.agent), gate(aggregate.agent), *map(account, aggregate.claim.people)
        case Window() | Assignment() | Lane():
            return (gate(aggregate.agent),)
        case Availability():
            return agent(aggregate.id), gate(aggregate.id), waiting_for(aggregate.id)
        case Turn():
            return Turn.stream(aggregate.id), agent(aggregate.agent), *map(account, aggregate.people)
        case Policy():
            return (gate(aggregate.id),)
        case Switch():
            return (gate(""),)
        case Member():
            return account(aggregate.account), f"mark/{aggregate.account}/{aggregate.room}"
        case Snooze():
            return account(aggregate.account), f"snoozes/{aggregate.account}"
        case Account():
            return account(aggregate.id), account(aggregate.owner or ""), f"name/{aggregate.id}"
        case Room():
            return room(aggregate.id), *([owners_in(aggregate.id)] if aggregate.last_archived else [])
        case _:
            return (aggregate.stream(aggregate.id),)


def audience_topics(audience: Who) -> set[str]:
    people = (account(each) for each in audience.accounts if each)
    if audience.without_deciders:
        return set(people)
    return {agent(audience.agent or ""), *people, *([approvers(audience.room)] if audience.approvers else [])}


def filed_topics(changes: Changes) -> set[str]:
    """Of those who were or are shown an item whose aggregate changed."""
    troubles = (
        kind.trouble(each) for kind in FILED.values() for ends in changes.net(kind.aggregate) for each in ends if each
    )
    return {topic for trouble in troubles if trouble for topic in audience_topics(trouble.audience)}


def topics_of(changes: Changes) -> set[str]:
    """An aggregate with no case above is its own topic, by its stream's name."""
    topics = {ANY_CHANGE, *filed_topics(changes)}
    for _, before, after in changes.all:
        topics.update(_concerns(after))
        if isinstance(before, Account | Wake):  # its owner or its agent can change
            topics.update(_concerns(before))
        elif isinstance(before, Message | Room):  # unlike a post, this can take a room out of an inbox
            topics.add(f"revised/{before.room if isinstance(before, Message) else before.id}")
        elif isinstance(after, Member) and after.present != bool(before and before.present):
            topics.add(f"members/{after.room}")  # a room of two may be named after the other
    return topics


_FOLLOWED = f"""
    SELECT 'room/' || id FROM ({MY_ROOMS}) rooms
    UNION ALL SELECT 'approvers/' || id FROM ({ROOMS_I_APPROVE_IN}) rooms
    UNION ALL SELECT 'agent/' || id FROM ({MY_AGENTS}) agents
    UNION ALL SELECT 'waiting/' || agent FROM ({LANES_I_WAIT_IN}) lanes
"""
_READERS = BulkStatement(
    "kind TEXT, id TEXT",
    """, reached(kind, id, person) AS (
        SELECT given.*, id FROM given WHERE kind = 'account'
        UNION ALL SELECT given.*, a.owner FROM given CROSS JOIN accounts a
        WHERE given.kind = 'agent' AND a.id = given.id
        UNION ALL SELECT given.*, s.sender FROM given CROSS JOIN lane_shares s
        WHERE given.kind = 'waiting' AND s.agent = given.id
        UNION ALL SELECT given.*, substr(i.audience, 9) FROM given CROSS JOIN inbox_items i
        WHERE given.kind = 'waiting' AND i.agent = given.id AND i.waits_for_agent AND i.audience < 'account0'
        UNION ALL SELECT given.*, a.owner FROM given CROSS JOIN members m CROSS JOIN accounts a
        WHERE given.kind = 'owners' AND m.room = given.id AND a.id = m.account
        UNION ALL SELECT given.*, m.account FROM given CROSS JOIN members m
        WHERE given.kind IN ('room', 'approvers') AND m.room = given.id AND (given.kind = 'room' OR m.can_approve))
    SELECT r.kind || '/' || r.id, a.id FROM reached r CROSS JOIN accounts a
    WHERE a.id = r.person AND a.kind = 'person'""",
)
_REACH_PEOPLE = ("account", "agent", "waiting", "owners", "room", "approvers")


def inbox_topics(session: Session, me: str, inbox: Inbox) -> set[str]:
    """All that could change an inbox, as it is now shown."""
    topics = {account(me), agent(me), *(topic for (topic,) in session.query(_FOLLOWED, {"me": me}))}
    for item in inbox.items:
        topics |= {room(item.room), f"members/{item.room}", f"name/{item.agent}", f"name/{item.sender}"}
        if item.kind == "queued_input":
            topics |= {gate(item.agent or ""), gate("")}
    return topics


def people_by_topic(session: Session, topics: Collection[str]) -> dict[str, set[str]]:
    """The people whose counts each of these topics may have changed."""
    rows = [(kind, id) for kind, _, id in (topic.partition("/") for topic in topics) if kind in _REACH_PEOPLE]
    found = defaultdict(set)
    for topic, person in session.query_bulk(_READERS, rows):
        found[topic].add(person)
    return found


def people_concerned(session: Session, topics: Collection[str] | None) -> set[str]:
    """All of those; for None, everyone."""
    if topics is None:
        return {id for (id,) in session.query("SELECT id FROM accounts WHERE kind = 'person'")}
    return set().union(*people_by_topic(session, topics).values())
