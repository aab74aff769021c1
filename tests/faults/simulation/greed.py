"""A greedy agent, and a bystander who shares no room with it."""

from ledger.domain.rules.rule import Caller

TURN = 12
"""The simulation makes the writer's turns this short, so that ordinary batches and cascades take several."""
MOST_EVENTS_AHEAD = 6 * TURN
"""Before a bystander's answer: a turn of the greedy account's, and one of deadlines before each of the two."""

HOG, VIC, MOUSE = (Caller(f"token-{id}", id) for id in ("hog", "vic", "mouse"))
TEAM = [
    {"command": "set_account", "account": "hog", "kind": "agent", "owner": "eve"},
    {"command": "set_account", "account": "mouse", "kind": "agent", "owner": "vic"},
    *({"command": "set_room", "room": room} for room in ("den", "nook")),
    {"command": "set_member", "room": "den", "account": "hog"},
    {"command": "set_member", "room": "nook", "account": "mouse"},
    *({"command": "issue_token", "id": each.token, "account": each.account} for each in (HOG, VIC, MOUSE)),
]


def _calls(new_id):
    def calls():
        return [{"id": new_id(), "model": "claude-sonnet-4-5", "output": 1} for _ in range(TURN)]

    return [[{"command": "record_calls", "calls": calls()} for _ in range(3)] for _ in range(4)]


def _posts(new_id):
    return [[{"command": "post_message", "id": new_id(), "room": "den", "text": "x"} for _ in range(8 * TURN)]]


def _cascade(new_id):
    top, card = new_id(), {"command": "create_card", "room": "den", "title": "mine", "assignee": None}
    parts = [card | {"id": new_id(), "parent": top} for _ in range(TURN)]
    return [[card | {"id": top}, *parts, {"command": "cancel_card", "card": top}]]


def _deadlines(new_id):
    request = {"command": "request_permission", "room": "den", "tool": "Bash", "input": {}, "expires_in": 1e-9}
    return [[request | {"id": new_id()} for _ in range(2 * TURN)]]


def batches(chance, new_id):
    return chance.choice([_calls, _calls, _posts, _posts, _cascade, _deadlines])(new_id)
