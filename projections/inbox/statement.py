"""The inbox's one SQL statement.

`items` holds the least that counting and ordering need. Only the page is joined to names, previews and gates.
An item's `band` is twice its kind's place, plus one for an unread room with no mention.
"""

from projections.lanes import GATE_ROWS, RINGERS

_IS_MEMBER = "(SELECT 1 FROM members m WHERE m.account = :me AND m.room = {0}.room) = 1"
_NOT_MY_AGENT = "{0}.agent NOT IN (SELECT id FROM my_agents)"
_FILED = """i.kind, 2 * i.kind, i.since, i.position, i.item, i.room, i.agent, i.size, 0, 0, 0, i.audience,
    CAST(NULL AS BIGINT)"""

# A member's newest unread message, for when the room's newest is their own or retracted.
_NEWEST_UNREAD = """(
    SELECT x.{0} FROM messages x
    WHERE x.room = r.room AND x.number > r.number AND x.author <> :me AND NOT x.retracted
      AND x.number <= CASE WHEN h.author = :me THEN h.other ELSE h.number END
    ORDER BY x.number DESC LIMIT 1)"""
_HEAD_IS_UNREAD = "h.author <> :me AND h.last_retracted < h.number"
# Only for the page. Before that it is enough to know that a newest unread message exists.
_RETRACTED_UNREAD = """CASE WHEN p.retracted_after IS NULL THEN 0 ELSE (
    SELECT count(*) FROM retractions t WHERE t.room = p.room AND t.number > p.retracted_after AND t.author <> :me
) END"""

# `extra` is a lane's queued wakes, or the number of a room's newest unread message.
_ITEMS = f"""
my_agents AS MATERIALIZED (SELECT id FROM accounts WHERE owner = :me UNION ALL SELECT :me),
found(kind, band, sort, ordinal, item, room, agent, size, mentions, overdue, extra, audience, retracted_after) AS (
    SELECT {_FILED} FROM my_agents a CROSS JOIN inbox_items i WHERE i.audience = 'owner/' || a.id AND a.id <> :me
    UNION ALL
    SELECT {_FILED} FROM members m CROSS JOIN inbox_items i
    WHERE m.account = :me AND m.can_approve AND i.audience = 'approvers/' || m.room AND {_NOT_MY_AGENT.format("i")}
    UNION ALL
    SELECT {_FILED} FROM inbox_items i
    WHERE i.audience = 'member/' || :me AND {_IS_MEMBER.format("i")} AND {_NOT_MY_AGENT.format("i")}
    UNION ALL
    SELECT 3, 6, min(s.since), min(s.oldest), 'queued_input/' || s.agent || '/' || s.room, s.room, s.agent,
           CAST(sum(s.waiting) AS BIGINT), 0, max(s.overdue), max(s.queued), NULL, NULL
    FROM my_agents a CROSS JOIN lane_shares s
    WHERE s.agent = a.id AND (a.id <> :me OR {_IS_MEMBER.format("s")}) GROUP BY s.agent, s.room
    UNION ALL
    SELECT 3, 6, s.since, s.oldest, 'queued_input/' || s.agent || '/' || s.room, s.room, s.agent,
           s.waiting, 0, s.overdue, s.queued, NULL, NULL
    FROM lane_shares s WHERE s.sender = :me AND s.person AND {_IS_MEMBER.format("s")} AND {_NOT_MY_AGENT.format("s")}
    UNION ALL
    SELECT 4, CASE WHEN r.mentions > 0 THEN 8 ELSE 9 END,
           -CASE WHEN {_HEAD_IS_UNREAD} THEN h.at ELSE {_NEWEST_UNREAD.format("at")} END, -h.position,
           'unread/' || r.room, r.room, NULL, h.number - r.number - r.own, r.mentions, 0,
           CASE WHEN {_HEAD_IS_UNREAD} THEN h.number ELSE {_NEWEST_UNREAD.format("number")} END, NULL,
           CASE WHEN h.last_retracted > r.number THEN r.number END
    FROM read_marks r CROSS JOIN room_heads h
    WHERE r.account = :me AND h.room = r.room AND h.number > r.number + r.own AND (r.mentions > 0 OR NOT r.muted)
),
items AS MATERIALIZED (
    SELECT * FROM found
    WHERE extra IS NOT NULL AND item NOT IN (SELECT item FROM snoozes WHERE account = :me AND until > :now)
)"""

_NAME = "(SELECT name FROM accounts WHERE id = {0})"
_SENDER = "coalesce(i.sender, w.sender, x.author)"
_ROLE = "(SELECT role FROM members m WHERE m.account = :me AND m.room = p.room)"
_RINGERS = f"(SELECT {RINGERS} FROM lane_shares s WHERE s.agent = p.agent AND s.room = p.room)"

INBOX = f"""
WITH {_ITEMS},
page AS MATERIALIZED (
    SELECT * FROM items
    WHERE (:room = '' OR room = :room) AND (:kind < 0 OR kind = :kind)
      AND (band, sort, ordinal) > (:band, :sort, :ordinal)
    ORDER BY band, sort, ordinal LIMIT :limit
),
gated AS MATERIALIZED (SELECT agent, room FROM page WHERE kind = 3 AND extra > 0)

SELECT 'item', p.agent, p.room, p.item, p.size - {_RETRACTED_UNREAD},
       p.sort, p.band, p.ordinal, p.mentions, p.overdue, p.extra,
       coalesce(i.ref, w.id, x.id), i.reason, coalesce(i.preview, x.preview, w.preview),
       (SELECT name FROM rooms WHERE id = p.room), {_NAME.format("p.agent")}, {_SENDER}, {_NAME.format(_SENDER)},
       w.state, CASE WHEN p.kind IN (2, 3) THEN {_ROLE} END,
       CASE WHEN p.kind = 3 AND p.agent <> :me AND p.agent IN (SELECT id FROM my_agents) THEN 1 ELSE 0 END,
       CASE WHEN p.kind = 3 THEN {_RINGERS} END
FROM page p
LEFT JOIN inbox_items i ON i.audience = p.audience AND i.item = p.item
LEFT JOIN wakes w ON w.position = CASE WHEN p.kind = 3 THEN p.ordinal ELSE i.wake END
LEFT JOIN messages x ON x.room = p.room AND x.number = CASE WHEN p.kind = 4 THEN p.extra ELSE w.message_number END
UNION ALL
SELECT 'count', NULL, NULL, NULL, count(*), NULL, kind, count(CASE WHEN kind <> 3 OR overdue > 0 THEN 1 END)
       {", NULL" * 14}
FROM items GROUP BY kind
UNION ALL
SELECT 'head', id, NULL, NULL, (SELECT max(position) FROM log),
       (SELECT min(until) FROM snoozes WHERE account = :me AND until > :now){", NULL" * 16}
FROM accounts WHERE id = :me
UNION ALL
SELECT *{", NULL" * 16} FROM ({GATE_ROWS}) facts
"""
