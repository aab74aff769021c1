"""What the sending of pushes asks of the inbox and the index."""

from typing import Any, NamedTuple

from ledger.contract.inbox import Badge, GetInbox, Item
from ledger.domain.model import Instant
from ledger.domain.state.availability import Availability
from ledger.domain.state.directory import Account, Member, Room
from ledger.domain.state.pushes import CHANNELS_OF, OPEN_NOTICES
from ledger.domain.state.snoozes import Snooze
from ledger.domain.state.turn_events import TurnAnswered
from ledger.domain.state.turns import Turn
from ledger.domain.state.wakes import Wake
from ledger.store.sql import Session
from ledger.store.views import Change, Changes
from projections import topics
from projections.inbox.query import read_inbox

_MOST_ITEMS = 1000
"""Each costs the writer an event. The rest are pushed as these are settled."""
_FIRST_FEW = GetInbox(limit=2)

_UNREAD_ANSWERS = """
    SELECT a.room, a.position, m.author, (SELECT name FROM accounts WHERE id = m.author)
    FROM latest_answers a CROSS JOIN read_marks r CROSS JOIN messages m
    WHERE a.account = :me AND r.account = :me AND r.room = a.room AND r.number < a.number
      AND m.room = a.room AND m.number = a.number AND NOT m.retracted
"""


class Standing(NamedTuple):
    """The items of one inbox that call for a push, in its order, and when a snooze may uncover another."""

    items: dict[str, Item]
    began: dict[str, int]
    badge: Badge
    again_at: Instant | None


def standing_items(session: Session, person: str, now: Instant) -> Standing:
    """Ask in a snapshot. Unread rooms come last, so the counts say how much of the inbox to read."""
    reading = read_inbox(session, person, now, _FIRST_FEW, even_if_gone=True)
    counts = reading.inbox.counts
    before_unread = sum(vars(counts).values()) - counts.unread
    if reading.inbox.badge > counts.unread and before_unread > len(reading.inbox.items):
        reading = read_inbox(session, person, now, GetInbox(limit=min(before_unread, _MOST_ITEMS)))
    items = {item.id: item for item in reading.inbox.items if item.id in reading.began}
    began = {id: reading.began[id] for id in items}
    if counts.unread and (answers := {row[0]: row[1:] for row in session.query(_UNREAD_ANSWERS, {"me": person})}):
        for item in read_inbox(session, person, now, GetInbox(kind="unread", limit=_MOST_ITEMS)).inbox.items:
            if item.room in answers:
                began[item.id], agent, name = answers[item.room]
                items[item.id] = item.model_copy(update={"reason": "answered", "agent": agent, "agent_name": name})
    badge = Badge(account=person, badge=reading.inbox.badge, position=reading.inbox.position)
    return Standing(items, began, badge, reading.look_again_at)


def _rights(member: Member | None) -> tuple[bool, bool]:
    return (member.present, member.can_approve) if member else (False, False)


def pushable_topics(changes: Changes) -> set[str]:
    """The topics of just those changes that can add such an item to an inbox, or take one away."""
    relevant: list[Change[Any]] = [
        *changes.of(Snooze),
        *(each for each in changes.of(Account) if each.before and each.before.owner != each.after.owner),
        *(each for each in changes.of(Member) if _rights(each.before) != _rights(each.after)),
        *changes.of(Availability),
        *(each for each in changes.of(Room) if each.before and each.before.terms.archived != each.after.terms.archived),
        *(each for each in changes.of(Turn) if isinstance(each.record.event, TurnAnswered)),
        *(each for each in changes.of(Wake) if each.after.overdue or each.after.made.agent_unavailable),
    ]
    return topics.filed_topics(changes) | (topics.topics_of(Changes(relevant)) if relevant else set())


_OPEN_WORK = """
    SELECT DISTINCT audience FROM inbox_items
    UNION SELECT 'agent/' || agent FROM lane_shares WHERE overdue > 0
    UNION SELECT 'account/' || sender FROM lane_shares WHERE overdue > 0
    UNION SELECT 'waiting/' || agent FROM gate_facts WHERE kind = 'availability'
    UNION SELECT 'account/' || a.account FROM latest_answers a CROSS JOIN read_marks r
    WHERE r.account = a.account AND r.room = a.room AND r.number < a.number
"""
_KEYS_BETWEEN = "SELECT DISTINCT name FROM lookup WHERE name > :low AND name < :high"


def _accounts_under(session: Session, name: str) -> set[str]:
    keys = session.query(_KEYS_BETWEEN, {"low": f"{name}/", "high": f"{name}0"})  # '0' follows '/'
    return {key[len(name) + 1 :] for (key,) in keys}


def people_with_channels(session: Session) -> set[str]:
    return _accounts_under(session, CHANNELS_OF.name)


def people_with_notices(session: Session) -> set[str]:
    return _accounts_under(session, OPEN_NOTICES.name)


def open_topics(session: Session) -> set[str]:
    """Topics that between them reach everyone whose inbox may hold such an item."""
    return {topic for (topic,) in session.query(_OPEN_WORK)}
