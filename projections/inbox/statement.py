"""The inbox's one SQL statement, and its parts as the badges of many accounts need them.

`items` holds the least that counting and ordering need. Only the page is joined to names, previews and gates.
An item's `band` is twice its kind's rank, plus one for an unread room with no mention.
"""

from typing import NamedTuple

from ledger.contract.directory import Role
from ledger.store.sql import BulkStatement
from projections.directory import ROOM_NAME
from projections.inbox.items import RANK
from projections.lanes import GATE_ROWS, QUEUE_PRIORITY
from projections.lists import WAITING
from projections.visibility import LANES_I_WAIT_IN, MY_AGENTS_AND_ME, ROOMS_I_APPROVE_IN

LANE, ROOM = RANK["queued_input"], RANK["unread"]


class ResultRow(NamedTuple):
    """`tag` is `item`, `count`, `head`, or the kind of a gate's fact, which uses the first six columns its own way."""

    tag: str
    agent: str
    room: str
    item: str
    size: int
    sort: float
    band: int
    ordinal: int
    began: int
    mentions: int
    overdue: int
    queued: int
    ref: str
    reason: str | None
    preview: str
    room_name: str
    agent_name: str | None
    sender: str | None
    sender_name: str | None
    actions: str | None
    wake_state: str | None
    role: Role | None
    can_approve: bool | None
    owns_agent: int
    priority: int | None
    pushed: bool | None
    url: str | None
    mirrored: bool | None
    message: str | None


def _select(defaults: dict[str, str], columns: dict[str, object]) -> str:
    assert columns.keys() <= defaults.keys(), columns
    return "SELECT " + ", ".join(f"{columns.get(name, default)} AS {name}" for name, default in defaults.items())


def _result(**columns: object) -> str:
    return _select(dict.fromkeys(ResultRow._fields, "NULL"), columns)


def _found(**columns: object) -> str:
    """`began` is the position at which the trouble began. For a lane `extra` counts its queued wakes, and for a room
    it is the number of the newest unread message."""
    names = ("rank", "band", "sort", "ordinal", "item", "room", "agent", "size", "audience")
    numbers = {"mentions": "0", "overdue": "0", "extra": "0", "began": _NO_NUMBER, "retracted_after": _NO_NUMBER}
    return _select(dict.fromkeys(names, "NULL") | numbers, columns)


_NO_NUMBER = "CAST(NULL AS BIGINT)"
_IS_MEMBER = "(SELECT 1 FROM members m WHERE m.account = :me AND m.room = {0}.room) = 1"
_NOT_MY_AGENT = "coalesce({0}.agent, '') NOT IN (SELECT id FROM my_agents)"

_FILED_COLUMNS = {
    **{name: f"i.{name}" for name in ("rank", "item", "room", "agent", "size", "audience", "began")},
    "band": "2 * i.rank",
    "sort": "i.since",
    "ordinal": "i.position",
}
_FILED = _found(**_FILED_COLUMNS)
_UNAVAILABLE = "{0}.audience = 'agent/' || {1}.agent AND {0}.item = 'agent_unavailable/' || {1}.agent"
_IS_AVAILABLE = "(SELECT 1 FROM inbox_items o WHERE {0}) IS NULL"
_STANDS_ALONE = f"(NOT i.waits_for_agent OR {_IS_AVAILABLE.format(_UNAVAILABLE.format('o', 'i'))})"
_IS_FOR_ME = """(i.room = '' OR (SELECT 1 FROM members m WHERE m.account = :me AND m.room = i.room
    AND NOT (i.without_deciders AND m.can_approve)) = 1)"""

# Wakes that are only on their way are part of their turn's item, if that has stalled.
_LANE_STANDS_ALONE = """max(s.queued) > 0 OR (
    SELECT min(o.wake) FROM inbox_items o WHERE o.audience = 'agent/' || s.agent AND o.item > 'stalled_turn/'
    AND o.item < 'stalled_turn0' AND o.room = s.room AND o.reason <> 'unanswered') IS NULL"""
# A wake that is later than a snooze ends it, once it is overdue or all the earlier ones have gone.
_NEWEST_OVERDUE = f"""CASE WHEN s.overdue > 0 THEN (
    SELECT max(position) FROM wakes w
    WHERE w.agent = s.agent AND w.room = s.room AND w.sender = s.sender AND w.overdue AND {WAITING}) END"""
_LANES = _found(
    rank=LANE,
    band=2 * LANE,
    sort="min(s.since)",
    ordinal="min(s.oldest)",
    item="'queued_input/' || s.agent || '/' || s.room",
    room="s.room",
    agent="s.agent",
    size="CAST(sum(s.waiting) AS BIGINT)",
    overdue=f"CASE WHEN max(s.overdue) > 0 AND {_IS_AVAILABLE.format(_UNAVAILABLE.format('o', 's'))} THEN 1 ELSE 0 END",
    extra="max(s.queued)",
    began=f"coalesce(max({_NEWEST_OVERDUE}), min(s.oldest))",
)

_UNREAD = "FROM messages x WHERE x.room = r.room AND x.number > r.number AND x.author <> :me AND NOT x.retracted"
# The subquery is for when the room's newest message is the member's own, or is retracted.
_NEWEST_UNREAD = f"""CASE WHEN h.author <> :me AND h.last_retracted < h.number THEN h.{{0}} ELSE (
    SELECT x.{{0}} {_UNREAD} AND x.number <= CASE WHEN h.author = :me THEN h.other ELSE h.number END
    ORDER BY x.number DESC LIMIT 1) END"""
_OF_ALL = "FROM mentions_of_all e WHERE e.room = r.room AND e.number > r.number AND e.author <> :me AND r.hears_all"
_MENTIONS = f"""r.mentions + CASE WHEN h.last_to_all > r.number THEN (
    SELECT count(*) {_OF_ALL} AND (
        SELECT 1 FROM unread_mentions u WHERE u.account = :me AND u.room = e.room AND u.number = e.number) IS NULL
) ELSE 0 END"""
_ROOMS = _found(
    rank=ROOM,
    band=f"CASE WHEN {_MENTIONS} > 0 THEN {2 * ROOM} ELSE {2 * ROOM + 1} END",
    sort=f"-coalesce({_NEWEST_UNREAD.format('at')}, r.marked_at)",
    ordinal="-h.position",
    item="'unread/' || r.room",
    room="r.room",
    size="h.number - r.number - r.own",
    mentions=_MENTIONS,
    extra=f"coalesce({_NEWEST_UNREAD.format('number')}, CASE WHEN r.marked IS NOT NULL THEN h.number END)",
    retracted_after="CASE WHEN h.last_retracted > r.number THEN r.number END",
)
# Asked only of a snoozed room. A later mention or mark ends the snooze, and so does a later message once all was read.
_ROOM_BEGAN = f"""(SELECT (SELECT max(position) FROM (
    SELECT (
        SELECT x.position FROM unread_mentions u CROSS JOIN messages x
        WHERE u.account = :me AND u.room = r.room AND x.room = u.room AND x.number = u.number
        ORDER BY u.number DESC LIMIT 1) AS position
    UNION ALL SELECT (SELECT e.position {_OF_ALL} ORDER BY e.number DESC LIMIT 1)
    UNION ALL SELECT (SELECT x.position {_UNREAD} ORDER BY x.number LIMIT 1)
    UNION ALL SELECT r.marked) causes
) FROM read_marks r WHERE r.account = :me AND r.room = found.room)"""
_NOT_ARCHIVED = f"""(rank IN ({ROOM}, {RANK["agent_unavailable"]})
    OR room = '' OR NOT (SELECT archived FROM rooms WHERE id = found.room))"""

_WORK = f"""
    {_FILED} FROM my_agents a CROSS JOIN inbox_items i
    WHERE i.audience = 'agent/' || a.id AND a.id <> :me AND {_STANDS_ALONE}
    UNION ALL
    {_FILED} FROM ({ROOMS_I_APPROVE_IN}) m CROSS JOIN inbox_items i
    WHERE i.audience = 'approvers/' || m.id AND {_NOT_MY_AGENT.format("i")}
    UNION ALL
    {_FILED} FROM inbox_items i
    WHERE i.audience = 'account/' || :me AND {_IS_FOR_ME} AND {_NOT_MY_AGENT.format("i")} AND {_STANDS_ALONE}
    UNION ALL
    {_found(**_FILED_COLUMNS | {"room": "awaited.room"})} FROM (
        SELECT agent, min(room) AS room FROM ({LANES_I_WAIT_IN}) lanes
        WHERE {_IS_MEMBER.format("lanes")} AND {_NOT_MY_AGENT.format("lanes")} GROUP BY agent
    ) awaited CROSS JOIN inbox_items i WHERE {_UNAVAILABLE.format("i", "awaited")}
    UNION ALL
    {_LANES} FROM my_agents a CROSS JOIN lane_shares s
    WHERE s.agent = a.id AND (a.id <> :me OR {_IS_MEMBER.format("s")})
    GROUP BY s.agent, s.room HAVING {_LANE_STANDS_ALONE}
    UNION ALL
    {_LANES} FROM lane_shares s
    WHERE s.sender = :me AND s.person AND {_IS_MEMBER.format("s")} AND {_NOT_MY_AGENT.format("s")}
    GROUP BY s.agent, s.room HAVING {_LANE_STANDS_ALONE}
"""
_UNREAD_ROOMS = f"""
    {_ROOMS} FROM read_marks r CROSS JOIN room_heads h
    WHERE r.account = :me AND h.room = r.room AND NOT h.archived
      AND (r.marked IS NOT NULL OR (h.number > r.number + r.own AND (r.mentions > 0 OR NOT r.muted)))
"""
_STANDS = f"""extra IS NOT NULL AND {_NOT_ARCHIVED} AND (
    item NOT IN (SELECT item FROM snoozes WHERE account = :me AND until > :now)
    OR coalesce(began, {_ROOM_BEGAN}) > (SELECT position FROM snoozes z WHERE z.account = :me AND z.item = found.item))
"""
_ITEMS = f"""
my_agents AS MATERIALIZED ({MY_AGENTS_AND_ME}),
found AS ({_WORK} UNION ALL {_UNREAD_ROOMS}),
items AS MATERIALIZED (SELECT * FROM found WHERE {_STANDS})"""
_BADGE = f"count(CASE WHEN rank <> {LANE} OR overdue > 0 THEN 1 END)"
_SNOOZE_ENDS = "(SELECT min(until) FROM snoozes WHERE account = :me AND until > :now)"

_NAME = "(SELECT name FROM accounts WHERE id = {0})"
_OWNS_AGENT = "p.agent <> :me AND p.agent IN (SELECT id FROM my_agents)"
_SENDER = "coalesce(i.sender, w.sender, x.author)"
_PAGE = _result(
    **{
        name: f"p.{name}"
        for name in ("agent", "room", "item", "sort", "band", "ordinal", "began", "mentions", "overdue")
    },
    tag="'item'",
    # Only for the page. Before that it is enough to know that a newest unread message exists.
    size="""p.size - CASE WHEN p.retracted_after IS NULL THEN 0 ELSE (
        SELECT count(*) FROM retractions t WHERE t.room = p.room AND t.number > p.retracted_after AND t.author <> :me
    ) END""",
    queued="p.extra",
    ref="coalesce(i.ref, w.id, x.id, p.room)",
    reason="i.reason",
    preview=f"coalesce(CASE WHEN {_OWNS_AGENT} THEN i.owner_preview END, i.preview, x.preview, w.preview, '')",
    room_name=f"coalesce({ROOM_NAME.format('here')}, '')",
    url="here.url",
    mirrored="here.mirrored",
    message="x.id",
    agent_name=_NAME.format("p.agent"),
    sender=_SENDER,
    sender_name=_NAME.format(_SENDER),
    actions="i.actions",
    wake_state="w.state",
    role="m.role",
    can_approve="m.can_approve",
    owns_agent=f"CASE WHEN {_OWNS_AGENT} THEN 1 ELSE 0 END",
    pushed="i.pushed",
    priority=f"""CASE WHEN p.rank = {LANE} THEN (
        SELECT {QUEUE_PRIORITY} FROM lane_shares s WHERE s.agent = p.agent AND s.room = p.room) END""",
)
# `ordinal` is the kind's part of the badge.
_COUNT = _result(tag="'count'", size="count(*)", band="rank", ordinal=_BADGE)
# `ordinal` is the log's position, `sort` the time at which a snooze next ends, and `size` 1 for an active account.
_HEAD = _result(
    tag="'head'",
    size="CASE WHEN active THEN 1 ELSE 0 END",
    ordinal="(SELECT max(position) FROM log)",
    sort=_SNOOZE_ENDS,
)
_GATE = _result(tag="kind", agent="agent", room="room", item="state", size="size", sort="lowest")

INBOX = f"""
WITH {_ITEMS},
page AS MATERIALIZED (
    SELECT * FROM items
    WHERE (:room = '' OR room = :room) AND (:rank < 0 OR rank = :rank)
      AND (band, sort, ordinal) > (:band, :sort, :ordinal)
    ORDER BY band, sort, ordinal LIMIT :limit
),
gated AS MATERIALIZED (SELECT agent, room FROM page WHERE rank = {LANE} AND extra > 0)

{_PAGE} FROM page p
LEFT JOIN rooms here ON here.id = p.room
LEFT JOIN inbox_items i ON i.audience = p.audience AND i.item = p.item
LEFT JOIN wakes w ON w.position = CASE WHEN p.rank = {LANE} THEN p.ordinal ELSE i.wake END
LEFT JOIN messages x ON x.room = p.room AND x.number = CASE WHEN p.rank = {ROOM} THEN p.extra ELSE w.message_number END
LEFT JOIN members m ON m.account = :me AND m.room = CASE WHEN p.rank <> {ROOM} THEN p.room END
UNION ALL {_COUNT} FROM items GROUP BY rank
UNION ALL {_HEAD} FROM accounts WHERE id = :me
UNION ALL {_GATE} FROM ({GATE_ROWS}) facts
"""


def _for_each(columns: str, sql: str) -> BulkStatement:
    """The same parts, asked of many accounts at once."""
    return BulkStatement(
        f"{columns}, now DOUBLE PRECISION", sql.replace(":me", "given.me").replace(":now", "given.now")
    )


WORK_COUNTS = _for_each(
    "me TEXT",
    f"""SELECT :me, reader.active, (
        WITH my_agents AS NOT MATERIALIZED ({MY_AGENTS_AND_ME}) SELECT {_BADGE} FROM ({_WORK}) found WHERE {_STANDS}
    ), {_SNOOZE_ENDS} FROM given CROSS JOIN accounts reader WHERE reader.id = :me""",
)
_SHOWS = f"""
    SELECT :me, mark.room, (SELECT count(*) FROM ({_UNREAD_ROOMS} AND r.room = mark.room) found WHERE {_STANDS})
    FROM given CROSS JOIN read_marks mark WHERE mark.account = :me
"""
EACH_ROOM_SHOWS = _for_each("me TEXT", _SHOWS)
ROOM_SHOWS = _for_each("me TEXT, asked TEXT", f"{_SHOWS} AND mark.room = given.asked")
