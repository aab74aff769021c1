"""Every route, with a request that its rightful callers may make, and who they are.

Those in `allowed` get 200, those in `hidden` get 404, and everyone else gets 403.
"""

from typing import NamedTuple

from tests.api.surface.scene import ACCOUNTS, PEOPLE

SERVICE, OWNER, AGENT = {"service"}, {"owner"}, {"agent"}
AGENTS = {"agent", "peer"}
EVERYONE = {*ACCOUNTS, "service"}
OUTSIDERS = {"stranger", "owner"}
MEMBERS = set(ACCOUNTS) - OUTSIDERS
EDITORS = MEMBERS - {"viewer"}
STRANGER = {"stranger"}
DECIDERS = {"owner", "approver"}
IN_CHARGE = {"author", "owner", "admin", "service"}
SEE_WORK = EVERYONE - STRANGER
SEE_PERMISSION = {"agent", "owner", "approver", "service"}
SEE_AGENT = {"agent", "owner", "service"}


class Row(NamedTuple):
    """`given` is a command's body or a read's query. In a list, exactly those in `shown` find the id `listed`."""

    given: dict
    allowed: set
    hidden: set = frozenset()
    id: str = ""
    listed: str = ""
    shown: set = frozenset()


_WINDOW = {"window": "@window", "epoch": 1}
_ROOM = {"id": "@new", "room": "@room"}
_CALL = {"id": "@new", "model": "m"}
_NOT_IN_ON_IT = EVERYONE - SEE_PERMISSION

COMMANDS = {
    "set_account": Row({"account": "@new", "kind": "person"}, SERVICE),
    "set_room": Row({"room": "@room", "name": "New"}, SERVICE),
    "set_member": Row({"room": "@room", "account": "@stranger"}, SERVICE),
    "remove_member": Row({"room": "@room", "account": "@member"}, SERVICE),
    "deactivate_account": Row({"account": "@spare"}, SERVICE),
    "erase_account": Row({"account": "@gone"}, SERVICE),
    "erase_room": Row({"room": "@archived"}, SERVICE),
    "issue_token": Row({"id": "@new", "account": "@owner"}, SERVICE),
    "revoke_token": Row({"id": "@owner"}, SERVICE),
    "issue_sign_in_link": Row({"account": "@owner"}, SERVICE),
    "redeem_sign_in_link": Row({"secret": "LINK"}, SERVICE),
    "sign_out": Row({"account": "@owner"}, SERVICE),
    "pause_all": Row({"paused": False}, SERVICE),
    "record_card": Row({"card": "@new", "room": "@room", "title": "t", "state": "queued"}, SERVICE),
    "post_message": Row({**_ROOM, "text": "t"}, EDITORS, OUTSIDERS),
    "retract_message": Row({"message": "@message"}, {"author", "admin", "service"}, OUTSIDERS),
    "edit_message": Row({"message": "@message", "text": "t"}, {"author"}, OUTSIDERS),
    "mark_unread": Row({"room": "@room"}, MEMBERS, OUTSIDERS),
    "mark_read": Row({"room": "@room"}, MEMBERS, OUTSIDERS),
    "mute_room": Row({"room": "@room", "muted": True}, MEMBERS, OUTSIDERS),
    "snooze_item": Row({"item": "pending_permission/@permission", "seconds": 9}, DECIDERS, set(ACCOUNTS)),
    "open_window": Row({"id": "@new"}, AGENTS),
    "renew_window": Row(_WINDOW, AGENT, {"peer"}),
    "close_window": Row(_WINDOW, AGENT, {"peer"}),
    "claim_wakes": Row({"id": "@new", **_WINDOW}, AGENT, {"peer"}),
    "assign_window": Row({"agent": "@agent", "window": "@window", "revision": 0}, SEE_AGENT, STRANGER),
    "set_agent_policy": Row({"agent": "@agent", "paused": True}, OWNER | SERVICE, STRANGER),
    "request_wake": Row({**_ROOM, "agent": "@agent", "text": "t"}, EDITORS, OUTSIDERS),
    "cancel_wake": Row({"wake": "@wake"}, IN_CHARGE, STRANGER),
    "report_delivery": Row({"delivery": "@delivery", "outcome": "accepted"}, AGENT, STRANGER),
    "check_consumption": Row({"delivery": "@delivery", "consumed": True}, AGENT, STRANGER),
    "finish_turn": Row({"delivery": "@delivery", "outcome": "done"}, AGENT, STRANGER),
    "no_reply": Row({"delivery": "@delivery"}, AGENT, STRANGER),
    "start_turn": Row(_ROOM, AGENTS),
    "report_turn": Row({"turn": "@turn"}, AGENT, STRANGER),
    "stop_turn": Row({"turn": "@turn"}, IN_CHARGE, STRANGER),
    "dismiss_turn": Row({"turn": "@turn"}, {"author", "owner"}, STRANGER),
    "post_reply": Row({"turn": "@mute"}, OWNER, STRANGER),
    "end_session": Row({"session": "session"}, AGENTS),
    "resume_agent": Row({"agent": "@agent"}, OWNER | SERVICE, STRANGER),
    "resolve_delivery": Row({"delivery": "@blocked", "action": "resend"}, IN_CHARGE, STRANGER),
    "request_permission": Row({**_ROOM, "tool": "T", "input": {}}, AGENTS),
    "decide_permission": Row({"permission": "@permission", "decision": "approved"}, DECIDERS, _NOT_IN_ON_IT),
    "withdraw_permission": Row({"permission": "@permission"}, AGENT, _NOT_IN_ON_IT),
    "add_rule": Row({"id": "@new", "agent": "@agent", "tool": "T"}, OWNER, STRANGER),
    "remove_rule": Row({"rule": "@rule"}, OWNER | SERVICE, set(ACCOUNTS) - OWNER),
    "create_card": Row({**_ROOM, "title": "t"}, EDITORS, OUTSIDERS),
    "assign_card": Row({"card": "@card", "assignee": "@peer"}, EDITORS, STRANGER),
    "start_card": Row({"card": "@card", "holder": "session"}, AGENT, STRANGER),
    "heartbeat_card": Row({"card": "@card", "epoch": 1}, AGENT, STRANGER),
    "finish_card": Row({"card": "@card", "epoch": 1, "outcome": "done"}, AGENT, STRANGER),
    "cancel_card": Row({"card": "@card"}, IN_CHARGE | AGENT, STRANGER),
    "set_card_budget": Row({"card": "@card", "limit_usd": "5"}, IN_CHARGE, STRANGER),
    "dismiss_card": Row({"card": "@failed"}, {"author", "owner"}, STRANGER),
    "set_agent_budget": Row({"agent": "@agent", "limit_usd": "5", "per": "day"}, OWNER | SERVICE, STRANGER),
    "schedule_report": Row({"id": "@new", "tz": "UTC"}, set(PEOPLE)),
    "cancel_report": Row({"report": "@monday"}, OWNER | SERVICE, set(ACCOUNTS) - OWNER),
    "dismiss_item": Row({"item": "weekly_report/@monday"}, OWNER, set(ACCOUNTS) - OWNER),
    "record_usage": Row(_CALL, AGENTS),
    "record_calls": Row({"calls": [_CALL]}, AGENTS),
    "reassign_usage": Row({"agent": "@agent", "session": "session", "card": "@failed"}, OWNER | SERVICE, STRANGER),
    "add_channel": Row({"id": "@new", "url": "ntfy://RECEIVER/new"}, set(PEOPLE)),
    "remove_channel": Row({"channel": "@channel"}, OWNER | SERVICE, set(ACCOUNTS) - OWNER),
    "set_channel_language": Row({"channel": "@channel", "language": "zh"}, OWNER, set(ACCOUNTS) - OWNER),
    "test_channel": Row({"channel": "@channel"}, OWNER, set(ACCOUNTS) - OWNER),
}


def _one(id, allowed, /, **query):
    return Row(query, allowed, EVERYONE - allowed, id)


def _list(listed, shown, allowed=EVERYONE, **query):
    return Row(query, allowed, listed=listed, shown=shown)


READS = {
    "/v1/me": Row({}, EVERYONE),
    "/v1/panel": Row({}, EVERYONE),
    "/v1/inbox": _list("@permission", DECIDERS, set(ACCOUNTS)),
    "/v1/inbox/stream": Row({}, set(ACCOUNTS)),
    "/v1/channels": _list("@channel", OWNER, set(ACCOUNTS)),
    "/v1/accounts": Row({}, SERVICE),
    "/v1/tokens": Row({}, SERVICE),
    "/v1/snoozes": Row({}, set(ACCOUNTS)),
    "/v1/sources/{id}": _one("@new", EVERYONE),
    "/v1/rooms": _list("@room", MEMBERS | SERVICE),
    "/v1/rooms/{id}": _one("@room", MEMBERS | SERVICE),
    "/v1/rooms/{id}/messages": _one("@room", MEMBERS | SERVICE),
    "/v1/messages/{id}/why": _one("@message", MEMBERS | SERVICE),
    "/v1/agents": _list("@agent", SEE_AGENT),
    "/v1/agents/{id}": _one("@agent", SEE_AGENT),
    "/v1/agents/{id}/why": _one("@agent", SEE_WORK, around="2026-09-30T09:00:00Z"),
    "/v1/windows/{id}/due": _one("@window", SEE_AGENT, epoch=1),
    "/v1/wakes": _list("@wake", SEE_WORK),
    "/v1/wakes/{id}": _one("@wake", SEE_WORK),
    "/v1/wakes/{id}/why": _one("@wake", SEE_WORK),
    "/v1/deliveries": _list("@delivery", SEE_WORK),
    "/v1/deliveries/{id}": _one("@delivery", SEE_WORK),
    "/v1/turns": _list("@typed", SEE_AGENT),
    "/v1/turns/{id}": _one("@turn", SEE_WORK),
    "/v1/agents/{id}/sessions": _one("@agent", SEE_AGENT),
    "/v1/permissions": _list("@permission", SEE_PERMISSION),
    "/v1/permissions/{id}": _one("@permission", SEE_PERMISSION),
    "/v1/permissions/{id}/rules": Row({}, OWNER | SERVICE, _NOT_IN_ON_IT, "@permission"),
    "/v1/rules": _list("@rule", OWNER | SERVICE, EVERYONE - AGENTS),
    "/v1/agents/{id}/suggested_rules": Row({}, OWNER | SERVICE, STRANGER, "@agent"),
    "/v1/cards/{id}/time": _one("@card", SEE_WORK),
    "/v1/cards": _list("@card", SEE_WORK),
    "/v1/cards/{id}": _one("@card", SEE_WORK),
    "/v1/cards/{id}/gate": _one("@card", SEE_WORK),
    "/v1/usage/{id}": _one("@call", SEE_WORK),
    "/v1/reports/weekly": _list("@card", SEE_WORK),
    "/v1/reports/usage": _list("@card", SEE_WORK, by="card"),
    "/v1/reports/schedules": _list("@monday", OWNER, set(ACCOUNTS)),
    "/v1/reports/health": _list("@agent", SEE_WORK),
    "/v1/events": Row({}, SERVICE),
    "/v1/events/stream": Row({}, SERVICE),
    "/v1/badges/stream": Row({}, SERVICE),
    "/metrics": Row({}, SERVICE),
}

PAGES = {
    "/inbox": _list("@permission", DECIDERS),
    "/item": _one("", SEE_PERMISSION - {"agent"}, id="pending_permission/@permission"),
    "/rooms": _list("@room", SEE_WORK - SERVICE),
    "/room": _one("", MEMBERS, id="@room"),
    "/offer": Row({"request": "@permission"}, OWNER, _NOT_IN_ON_IT),
    "/stream": Row({}, EVERYONE),
    "/why": _one("", SEE_WORK, wake="@wake"),
    "/agents": _list("@window", {"agent", "owner"}),
    "/cards": _list("@card", SEE_WORK - SERVICE),
    "/report": _list("@card", SEE_WORK - SERVICE),
    "/report.csv": _list("@card", SEE_WORK - SERVICE),
    "/usage": _list("@call-model", SEE_WORK - SERVICE, by="model"),
    "/usage.csv": _list("@card", SEE_WORK - SERVICE, by="card"),
    "/settings": _list("@phone", OWNER),
}
