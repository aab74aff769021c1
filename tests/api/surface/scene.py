"""One of everything, with a caller of every kind, under ids that no other scene on the same ledger has."""

import itertools
import json

from tests.support.driver import SERVICE_TOKEN

PEOPLE = ("stranger", "viewer", "member", "author", "approver", "admin", "owner")
ACCOUNTS = (*PEOPLE, "agent", "peer")
_FOREVER = 10**7
_NUMBERS = itertools.count()

# `owner` owns `agent` and is not in the room. `peer` is another agent in it. `author` made the work in it.
_ROLES = {
    "viewer": {"role": "view"},
    "approver": {"can_approve": True},
    "admin": {"role": "admin"},
    **{account: {} for account in ("member", "author", "agent", "peer")},
}
_LEASE = {"lease": _FOREVER, "lost_after": _FOREVER}
_SET_UP = [
    ("pause_all", {"paused": False}),
    *[("set_account", {"account": f"@{id}", "kind": "person"}) for id in (*PEOPLE, "keeper", "spare")],
    ("set_account", {"account": "@gone", "kind": "person", "active": False}),
    ("set_room", {"room": "@archived", "archived": True}),
    ("set_account", {"account": "@agent", "kind": "agent", "owner": "@owner"}),
    ("set_account", {"account": "@peer", "kind": "agent", "owner": "@keeper"}),
    ("set_agent_policy", {"agent": "@agent", "overdue_after": _FOREVER}),
    ("set_room", {"room": "@room"}),
    *[("set_member", {"room": "@room", "account": f"@{id}", **rights}) for id, rights in _ROLES.items()],
    ("open_window", {"actor": "@agent", "id": "@window", "lease": _FOREVER, "consume_within": _FOREVER}),
    ("request_wake", {"actor": "@author", "id": "@blocked-wake", "room": "@room", "agent": "@agent", "text": "a"}),
    ("claim_wakes", {"actor": "@agent", "id": "@blocked", "window": "@window", "epoch": 1}),
    ("finish_turn", {"actor": "@agent", "delivery": "@blocked", "outcome": "failed"}),
    ("request_wake", {"actor": "@author", "id": "@mute-wake", "room": "@room", "agent": "@agent", "text": "a"}),
    ("claim_wakes", {"actor": "@agent", "id": "@mute", "window": "@window", "epoch": 1}),
    ("start_turn", {"actor": "@agent", "id": "@mute", "room": "@room", "delivery": "@mute"}),
    ("finish_turn", {"actor": "@agent", "turn": "@mute", "outcome": "done", "reply": "e"}),
    ("start_turn", {"actor": "@agent", "id": "@typed", "room": "@room", "session": "session"}),
    ("post_message", {"actor": "@author", "id": "@message", "room": "@room", "text": "b", "mentions": ["@agent"]}),
    ("claim_wakes", {"actor": "@agent", "id": "@delivery", "window": "@window", "epoch": 1}),
    ("start_turn", {"actor": "@agent", "id": "@turn", "room": "@room", "delivery": "@delivery"}),
    ("request_wake", {"actor": "@author", "id": "@wake", "room": "@room", "agent": "@agent", "text": "c"}),
    ("request_permission", {"actor": "@agent", "id": "@permission", "room": "@room", "tool": "T", "input": {}}),
    *[
        step
        for card in ("@card", "@failed")
        for step in (
            ("create_card", {"actor": "@author", "id": card, "room": "@room", "title": "d", "assignee": "@agent"}),
            ("start_card", {"actor": "@agent", "card": card, "holder": "session", **_LEASE}),
        )
    ],
    ("finish_card", {"actor": "@agent", "card": "@failed", "epoch": 1, "outcome": "failed"}),
    ("record_usage", {"actor": "@agent", "id": "@call", "model": "@call-model", "card": "@card", "session": "session"}),
    ("add_rule", {"actor": "@owner", "id": "@rule", "agent": "@agent", "tool": "Bash", "pattern": "ls"}),
    ("schedule_report", {"actor": "@owner", "id": "@monday", "tz": "UTC"}),
    ("add_channel", {"actor": "@owner", "id": "@channel", "label": "@phone", "url": "ntfy://RECEIVER/old"}),
    ("issue_token", {"id": "@read-only", "account": "@owner", "read_only": True}),
    *[("issue_token", {"id": f"@{id}", "account": f"@{id}"}) for id in ACCOUNTS],
    ("issue_token", {"id": "@revoked", "account": "@owner"}),
    ("revoke_token", {"id": "@revoked"}),
    ("issue_sign_in_link", {"account": "@owner"}),
]


class Scene:
    """`fill` turns each `@name` into this scene's id. The server must allow pushes to its `receiver` alone."""

    def __init__(self, server):
        self.prefix, self._words = f"s{next(_NUMBERS)}-", {"RECEIVER": server.receiver.address}
        results = server.batch([{"command": name, **self.fill(fields)} for name, fields in _SET_UP])
        self.tokens = {
            fields["id"][1:]: result["token"]
            for (name, fields), result in zip(_SET_UP, results, strict=True)
            if name == "issue_token"
        } | {"service": SERVICE_TOKEN, "bad": "att_made-up"}
        self._words["LINK"] = results[-1]["path"].partition("#")[2]

    def fill(self, value):
        text = json.dumps(value).replace("@", self.prefix)
        for word, meaning in self._words.items():
            text = text.replace(word, meaning)
        return json.loads(text)
