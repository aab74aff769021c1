"""Whose badge a commit may have lowered. Nobody's badge is kept, since a post would then write for each member."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger.contract.inbox import GetInbox
from ledger.domain.kinds import FILED
from ledger.domain.model import Instant
from ledger.domain.state.directory import Account, Member, Room
from ledger.domain.state.messages import Message
from ledger.domain.state.snoozes import Snooze
from ledger.domain.state.wakes import Wake
from ledger.store.sql import Session
from ledger.store.views import Changes
from projections import topics
from projections.inbox.query import read_inbox

_NOT_READ_BY = """
    SELECT m.account FROM members m CROSS JOIN read_marks r CROSS JOIN accounts a
    WHERE m.room = :room AND r.account = m.account AND r.room = m.room AND r.number < :number
      AND a.id = m.account AND a.kind = 'person' AND a.id <> :author
"""


class Fall(NamedTuple):
    """With `room`, only if that room's unread item has gone. With `message`, only for those who had not read it."""

    topic: str
    room: str | None = None
    message: tuple[int, str] | None = None


def _counts(wake: Wake | None) -> bool:
    return wake is not None and wake.overdue and wake.state in ("queued", "delivering")


def _of_members(changes: Changes) -> Iterator[Fall]:
    for old, new in changes.net(Member):
        if old and old.present and (not new.present or old.can_approve > new.can_approve):
            yield Fall(topics.account(new.account))
        elif old and (new.read > old.read or new.muted > old.muted or (old.marked_unread and not new.marked_unread)):
            yield Fall(topics.account(new.account), new.room)


def falls_in(changes: Changes) -> Iterator[Fall]:
    for kind in FILED.values():
        for old, new in changes.net(kind.aggregate):
            if old and (gone := kind.trouble(old)):
                stays = kind.trouble(new)
                left = topics.audience_topics(gone.audience) - (
                    topics.audience_topics(stays.audience) if stays else set()
                )
                yield from map(Fall, left)
    yield from _of_members(changes)
    for before, wake in changes.net(Wake):
        if before and _counts(before) and not _counts(wake):
            yield from (Fall(topics.agent(before.agent)), Fall(topics.account(wake.made.sender)))
    for earlier, message in changes.net(Message):
        if earlier and (
            message.retracted > earlier.retracted or {*earlier.posted.mentioned} - {*message.posted.mentioned}
        ):
            yield Fall("", message.room, (message.posted.number, message.author))
    for _, snooze in changes.net(Snooze):
        yield from [Fall(topics.account(snooze.account))] if snooze.until else []
    for was, room in changes.net(Room):
        if was and room.terms.archived > was.terms.archived:
            yield from (Fall(topics.room(room.id)), Fall(topics.owners_in(room.id)))
    for last, account in changes.net(Account):
        if last and (last.owner != account.owner or last.active > account.active):
            yield Fall(topics.account(last.owner or last.id))


def people_with_fall(session: Session, now: Instant, fall: Fall) -> set[str]:
    if fall.message:
        number, author = fall.message
        people = {id for (id,) in session.query(_NOT_READ_BY, {"room": fall.room, "number": number, "author": author})}
    else:
        people = topics.people_concerned(session, [fall.topic])
    if fall.room is None:
        return people
    unread = GetInbox(room=fall.room, kind="unread", limit=1)
    return {each for each in people if not read_inbox(session, each, now, unread, even_if_gone=True).inbox.items}
