"""Unread messages, as arithmetic on running numbers, so that a post writes nothing for each member.

A member's unread count is the room's newest number, less the number they have read, less their own posts since, less
the others' posts since that were retracted.
"""

from collections import Counter

from ledger.domain.state.directory import Member
from ledger.domain.state.messages import Message
from ledger.store.sql import Given, Row, Session, Table
from ledger.store.views import Changes, View
from projections.previews import preview

MESSAGES = Table(
    "messages",
    "room TEXT, number BIGINT, id TEXT, author TEXT, at DOUBLE PRECISION, retracted BOOLEAN, preview TEXT",
    key=2,
    indexes=["(room, number, author) WHERE retracted"],
)
# `other` is the newest number by anyone but the newest's author, which lets that author skip a long run of their own.
ROOM_HEADS = Table(
    "room_heads",
    "room TEXT, number BIGINT, author TEXT, at DOUBLE PRECISION, position BIGINT, other BIGINT, last_retracted BIGINT",
    hot=True,
)
READ_MARKS = Table(
    "read_marks", "account TEXT, room TEXT, number BIGINT, muted BOOLEAN, own BIGINT, mentions BIGINT", key=2, hot=True
)
UNREAD_MENTIONS = Table("unread_mentions", "account TEXT, room TEXT, number BIGINT", key=3)

_ADVANCE_HEAD = ROOM_HEADS.merging("""
    number = excluded.number, author = excluded.author, at = excluded.at, position = excluded.position,
    other = CASE WHEN excluded.other > room_heads.number THEN excluded.other
                 WHEN excluded.author = room_heads.author THEN room_heads.other ELSE room_heads.number END
""")
_NOTE_RETRACTION = Given(
    "room TEXT, number BIGINT",
    "UPDATE room_heads SET last_retracted = given.number FROM given"
    " WHERE room_heads.room = given.room AND last_retracted < given.number",
)
_ADD_TO_MARKS = Given(
    "account TEXT, room TEXT, own BIGINT, mentions BIGINT",
    "UPDATE read_marks SET own = read_marks.own + given.own, mentions = read_marks.mentions + given.mentions"
    " FROM given WHERE read_marks.account = given.account AND read_marks.room = given.room",
)
_SET_MARK = READ_MARKS.merging("number = excluded.number, muted = excluded.muted")
_FORGET_MENTIONS = Given(
    "account TEXT, room TEXT, number BIGINT",
    """DELETE FROM unread_mentions WHERE (account, room, number) IN (
        SELECT m.account, m.room, m.number FROM given CROSS JOIN unread_mentions m
        WHERE m.account = given.account AND m.room = given.room AND m.number <= given.number)""",
)
_RECOUNT = Given(
    "account TEXT, room TEXT, may_have_posted BOOLEAN",
    """UPDATE read_marks SET
        mentions = (SELECT count(*) FROM unread_mentions m WHERE m.account = given.account AND m.room = given.room),
        own = CASE WHEN NOT given.may_have_posted THEN read_marks.own WHEN read_marks.own = 0 THEN 0 ELSE (
            SELECT count(*) FROM messages m
            WHERE m.room = given.room AND m.number > read_marks.number AND m.author = given.account) END
    FROM given WHERE read_marks.account = given.account AND read_marks.room = given.room""",
)
_EVERYTHING = 2**62


def _message_rows(message: Message) -> list[Row]:
    posted = message.posted
    return [
        (posted.room, posted.number, message.id, message.author, message.at, message.retracted, preview(posted.text))
    ]


def _mention_rows(message: Message) -> list[Row]:
    posted = message.posted
    return [(account, posted.room, posted.number) for account in posted.mentioned]


def _fold_posts(session: Session, posts: list[Message]) -> None:
    heads: dict[str, Row] = {}
    own: Counter[tuple[str, str]] = Counter([(message.author, message.posted.room) for message in posts])
    mentions = [row for message in posts if message.posted.mentioned for row in _mention_rows(message)]
    for message in posts:
        room, number = message.posted.room, message.posted.number
        head = heads.get(room)
        other = head[5] if head and head[2] == message.author else number - 1
        heads[room] = (room, number, message.author, message.at, message.position, other, 0)
    mentioned = Counter([row[:2] for row in mentions])
    session.write(_ADVANCE_HEAD, list(heads.values()))
    session.write(UNREAD_MENTIONS.insert, mentions)
    session.write(_ADD_TO_MARKS, [(*key, own.get(key, 0), mentioned.get(key, 0)) for key in {*own, *mentioned}])


def _fold_retractions(session: Session, retracted: list[Message]) -> None:
    newest = dict(sorted((message.posted.room, message.posted.number) for message in retracted))
    mentions = [row for message in retracted for row in _mention_rows(message)]
    session.write(_NOTE_RETRACTION, list(newest.items()))
    session.write(UNREAD_MENTIONS.delete, mentions)
    session.write(_RECOUNT, list({(account, room, False) for account, room, _ in mentions}))


def _fold_members(session: Session, members: list[Member], posters: set[tuple[str, str]]) -> None:
    present = [member for member in members if member.present]
    session.write(READ_MARKS.delete, [(member.account, member.room) for member in members if not member.present])
    # A new mark starts at one own post if its member may have posted in this commit, which makes the recount look.
    marks = [(m.account, m.room, m.read, m.muted, int((m.account, m.room) in posters), 0) for m in present]
    session.write(_SET_MARK, marks)
    session.write(_FORGET_MENTIONS, [(m.account, m.room, m.read if m.present else _EVERYTHING) for m in members])
    session.write(_RECOUNT, [(member.account, member.room, True) for member in present])


def fold(session: Session, changes: Changes) -> None:
    changes.mirror(session, Message, MESSAGES, _message_rows)
    posts = [after for before, after in changes.net(Message) if before is None]
    if posts:
        _fold_posts(session, posts)
    if retracted := [after for _, after in changes.net(Message) if after.retracted]:
        _fold_retractions(session, retracted)
    if members := [after for _, after in changes.net(Member)]:
        _fold_members(session, members, {(message.author, message.posted.room) for message in posts})


VIEW = View("unread", 1, (MESSAGES, ROOM_HEADS, READ_MARKS, UNREAD_MENTIONS), fold)
