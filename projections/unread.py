"""Unread messages, as arithmetic on running numbers, so that a post writes nothing for each member.

A member's unread count is the room's newest number, less the number they have read, less their own posts since, less
the others' posts since that were retracted. A mention of everyone is one row, counted when an inbox is read.
"""

from collections import Counter
from collections.abc import Sequence

from ledger.domain.previews import preview
from ledger.domain.state.directory import Member, Room
from ledger.domain.state.messages import Message
from ledger.store.sql import NO_END, BulkStatement, Row, Session, Table
from ledger.store.views import Changes, View

MESSAGES = Table(
    "messages",
    "room TEXT, number BIGINT, at DOUBLE PRECISION, position BIGINT, id TEXT, author TEXT, retracted BOOLEAN,"
    " preview TEXT",
    key=2,
)
RETRACTIONS = Table("retractions", "room TEXT, number BIGINT, author TEXT", key=2)
MENTIONS_OF_ALL = Table("mentions_of_all", "room TEXT, number BIGINT, author TEXT, position BIGINT", key=2)
# `other` is the newest number by anyone but the newest's author, which lets that author skip a long run of their own.
ROOM_HEADS = Table(
    "room_heads",
    "room TEXT, number BIGINT, author TEXT, at DOUBLE PRECISION, position BIGINT, other BIGINT, last_retracted BIGINT,"
    " last_to_all BIGINT, archived BOOLEAN",
    hot=True,
)
READ_MARKS = Table(
    "read_marks",
    "account TEXT, room TEXT, number BIGINT, muted BOOLEAN, own BIGINT, mentions BIGINT, hears_all BOOLEAN,"
    " marked BIGINT, marked_at DOUBLE PRECISION",
    key=2,
    hot=True,
)
UNREAD_MENTIONS = Table("unread_mentions", "account TEXT, room TEXT, number BIGINT", key=3)

_ADVANCE_HEAD = ROOM_HEADS.merging("""
    number = excluded.number, author = excluded.author, at = excluded.at, position = excluded.position,
    other = CASE WHEN excluded.other > room_heads.number THEN excluded.other
                 WHEN excluded.author = room_heads.author THEN room_heads.other ELSE room_heads.number END,
    last_to_all = CASE WHEN excluded.last_to_all > 0 THEN excluded.last_to_all ELSE room_heads.last_to_all END
""")
_SET_ROOM = ROOM_HEADS.merging("archived = excluded.archived")
_NOTE_RETRACTION = BulkStatement(
    "room TEXT, number BIGINT",
    "UPDATE room_heads SET last_retracted = given.number FROM given"
    " WHERE room_heads.room = given.room AND last_retracted < given.number",
)
_ADD_TO_MARKS = BulkStatement(
    "account TEXT, room TEXT, own BIGINT, mentions BIGINT",
    "UPDATE read_marks SET own = read_marks.own + given.own, mentions = read_marks.mentions + given.mentions"
    " FROM given WHERE read_marks.account = given.account AND read_marks.room = given.room",
)
_SET_MARK = READ_MARKS.merging("""
    number = excluded.number, muted = excluded.muted, hears_all = excluded.hears_all, marked = excluded.marked,
    marked_at = excluded.marked_at
""")
_MENTION_IF_UNREAD = BulkStatement(
    "account TEXT, room TEXT, number BIGINT",
    """INSERT INTO unread_mentions SELECT given.account, given.room, given.number FROM given CROSS JOIN read_marks r
    WHERE r.account = given.account AND r.room = given.room AND r.number < given.number""",
)
_FORGET_MENTIONS = BulkStatement(
    "account TEXT, room TEXT, number BIGINT",
    """DELETE FROM unread_mentions WHERE (account, room, number) IN (
        SELECT m.account, m.room, m.number FROM given CROSS JOIN unread_mentions m
        WHERE m.account = given.account AND m.room = given.room AND m.number <= given.number)""",
)
_MARK = "read_marks.account = given.account AND read_marks.room = given.room"
_RECOUNT_MENTIONS = BulkStatement(
    "account TEXT, room TEXT",
    f"""UPDATE read_marks SET mentions = (
        SELECT count(*) FROM unread_mentions m WHERE m.account = given.account AND m.room = given.room)
    FROM given WHERE {_MARK}""",
)
# Counts whichever is shorter: the stretch just read, or the rest. `was_read` is null for a new member.
_OWN_POSTS = "SELECT count(*) FROM messages m WHERE m.room = given.room AND m.author = given.account"
_RECOUNT_OWN = BulkStatement(
    "account TEXT, room TEXT, was_read BIGINT",
    f"""UPDATE read_marks SET own = CASE
        WHEN read_marks.number - given.was_read
             < (SELECT h.number FROM room_heads h WHERE h.room = given.room) - read_marks.number
        THEN read_marks.own - ({_OWN_POSTS} AND m.number > given.was_read AND m.number <= read_marks.number)
        ELSE ({_OWN_POSTS} AND m.number > read_marks.number) END
    FROM given WHERE {_MARK} AND (read_marks.own > 0 OR given.was_read IS NULL)""",
)


def _message_rows(message: Message) -> list[Row]:
    posted = message.posted
    return [
        (
            posted.room,
            posted.number,
            message.at,
            message.position,
            message.id,
            message.author,
            message.retracted,
            preview(posted.text),
        )
    ]


def _mention_rows(message: Message) -> list[Row]:
    posted = message.posted
    return [(account, posted.room, posted.number) for account in posted.mentioned]


def _rows_of_all(message: Message) -> list[Row]:
    stands = message.posted.everyone and not message.retracted
    return [(message.room, message.posted.number, message.author, message.position)] if stands else []


def _mark_row(member: Member) -> Row:
    hears_all = member.kind == "person" and not member.muted
    return (
        member.account,
        member.room,
        member.read,
        member.muted,
        0,
        0,
        hears_all,
        *(member.marked_unread or (None, None)),
    )


def _fold_edits(session: Session, edits: list[tuple[Message, Message]]) -> None:
    old, new = ({row for pair in edits for row in _mention_rows(pair[side])} for side in (0, 1))
    session.write(UNREAD_MENTIONS.delete, list(old - new))
    session.write(_MENTION_IF_UNREAD, list(new - old))
    session.write(_RECOUNT_MENTIONS, list({row[:2] for row in old ^ new}))


def _fold_posts(session: Session, posts: list[Message]) -> None:
    heads: dict[str, Row] = {}
    own: Counter[tuple[str, str]] = Counter([(message.author, message.posted.room) for message in posts])
    mentions = [row for message in posts if message.posted.mentioned for row in _mention_rows(message)]
    for message in posts:
        room, number = message.posted.room, message.posted.number
        head = heads.get(room)
        other = head[5] if head and head[2] == message.author else number - 1
        to_all = number if message.posted.everyone else head[7] if head else 0
        heads[room] = (room, number, message.author, message.at, message.position, other, 0, to_all, False)
    mentioned = Counter([row[:2] for row in mentions])
    session.write(_ADVANCE_HEAD, list(heads.values()))
    session.write(UNREAD_MENTIONS.insert, mentions)
    session.write(_ADD_TO_MARKS, [(*key, own.get(key, 0), mentioned.get(key, 0)) for key in {*own, *mentioned}])


def _fold_retractions(session: Session, retracted: list[Message]) -> None:
    newest = dict(sorted((message.posted.room, message.posted.number) for message in retracted))
    mentions = [row for message in retracted for row in _mention_rows(message)]
    session.write(RETRACTIONS.insert, [(each.posted.room, each.posted.number, each.author) for each in retracted])
    session.write(_NOTE_RETRACTION, list(newest.items()))
    session.write(UNREAD_MENTIONS.delete, mentions)
    session.write(_RECOUNT_MENTIONS, list({row[:2] for row in mentions}))


def _fold_members(session: Session, members: Sequence[tuple[Member | None, Member]]) -> None:
    present = [member for _, member in members if member.present]
    session.write(READ_MARKS.delete, [(member.account, member.room) for _, member in members if not member.present])
    session.write(_SET_MARK, [_mark_row(member) for member in present])
    session.write(_FORGET_MENTIONS, [(m.account, m.room, m.read if m.present else NO_END) for _, m in members])
    session.write(_RECOUNT_MENTIONS, [(member.account, member.room) for member in present])
    moved = [(m.account, m.room, old.read if old and old.joined == m.joined else None) for old, m in members]
    session.write(_RECOUNT_OWN, moved)


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Message, MESSAGES, _message_rows)
    changes.mirror(session, Message, MENTIONS_OF_ALL, _rows_of_all)
    session.write(_SET_ROOM, [(r.id, 0, "", 0.0, r.position, 0, 0, 0, r.terms.archived) for _, r in changes.net(Room)])
    if posts := [after for before, after in changes.net(Message) if before is None]:
        _fold_posts(session, posts)
    if edits := [(before, after) for before, after in changes.net(Message) if before and after.edits]:
        _fold_edits(session, edits)
    if retracted := [new for old, new in changes.net(Message) if new.retracted and not (old and old.retracted)]:
        _fold_retractions(session, retracted)
    if members := changes.net(Member):
        _fold_members(session, members)


VIEW = View("unread", 1, (MESSAGES, RETRACTIONS, MENTIONS_OF_ALL, ROOM_HEADS, READ_MARKS, UNREAD_MENTIONS), fold)
