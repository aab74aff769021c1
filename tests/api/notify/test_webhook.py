"""The platform's endpoint."""

import pytest


def test_each_person_who_is_needed_makes_one_signed_request(team, platform):
    received = platform()
    team.ask()
    team.wait(60)
    ana, cho = sorted(received(), key=lambda each: each["data"]["account"])
    link = "https://attention.example/panel/inbox?item=pending_permission%2Fp1"
    assert cho["data"]["account"] == "cho"
    assert ana == {
        "type": "attention.needed",
        "timestamp": "2026-09-30T09:00:03Z",
        "data": {
            "account": "ana",
            "badge": 1,
            "position": ana["data"]["position"],
            "reminder": False,
            "url": link,
            "text": {
                "en": {"title": "Nova needs your approval", "body": "In Ops"},
                "zh": {"title": "Nova 需要你的批准", "body": "房间：Ops"},
            },
            "count": 1,
            "items": [
                {
                    "id": "pending_permission/p1",
                    "kind": "pending_permission",
                    "ref": "p1",
                    "reason": "tool",
                    "room": "ops",
                    "room_name": "Ops",
                    "agent": "nova",
                    "agent_name": "Nova",
                    "since": "2026-09-30T09:00:00Z",
                    "url": link,
                    "platform_url": None,
                }
            ],
        },
    }


def test_what_waited_before_it_was_set_up_is_told_once_to_each_person(team, platform):
    team.ask()
    team.do("request_wake", "ben", id="w", room="ops", agent="nova", text="hello")
    team.wait(400)
    received = platform()
    team.wait(60)
    assert sorted((each["data"]["account"], each["data"]["count"]) for each in received()) == [
        ("ana", 2),
        ("ben", 1),
        ("cho", 1),
    ]


def test_every_try_of_a_push_has_the_same_id(team, platform, receiver):
    team.do("set_member", room="ops", account="cho", can_approve=False)
    received = platform()
    receiver.statuses = [302]
    team.ask()
    team.wait(60)
    assert len(received()) == 2
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 1
    assert [(each.TYPE, each.channel) for each in team.outcomes()] == [("push.failed", None), ("push.sent", None)]


def falls(received):
    return [
        (each["data"]["account"], each["data"]["badge"]) for each in received() if each["type"] == "attention.badge"
    ]


def test_it_is_told_when_a_request_leaves_each_inbox(team, platform):
    received = platform()
    team.ask()
    team.wait(60)
    team.do("decide_permission", "ana", permission="p1", decision="denied")
    team.wait(60)
    assert sorted(falls(received)) == [("ana", 0), ("cho", 0)]


@pytest.mark.parametrize(
    ("command", "fields", "told"),
    [
        ("mark_read", {"actor": "ben", "room": "ops"}, ["ben"]),
        ("mark_read", {"actor": "ben", "room": "ops", "message": "m1"}, []),
        ("mute_room", {"actor": "ben", "room": "ops", "muted": True}, ["ben"]),
        ("snooze_item", {"actor": "ben", "item": "unread/ops", "seconds": 600}, ["ben"]),
        ("retract_message", {"message": "m2"}, ["ana"]),
        ("remove_member", {"room": "ops", "account": "ben"}, ["ben"]),
        ("deactivate_account", {"account": "ben"}, ["ben"]),
        ("set_room", {"room": "ops", "archived": True}, ["ana", "ben", "cho", "vic"]),
    ],
)
def test_it_is_told_when_an_unread_room_leaves_an_inbox(team, platform, command, fields, told):
    received = platform()
    for id in ("m1", "m2"):
        team.do("post_message", "nova", id=id, room="ops", text="hello")
    team.do("mark_read", "ana", room="ops", message="m1")
    team.wait(10)
    team.do(command, **fields)
    team.wait(10)
    assert sorted(falls(received)) == [(who, 0) for who in told]


def test_a_stranger_is_pushed_before_a_crowd_that_was_asked_first_and_nobody_is_left_out(team, platform):
    crowd = [f"u{n}" for n in range(120)]
    team.batch([{"command": "set_account", "account": id, "kind": "person"} for id in crowd])
    team.batch([{"command": "set_member", "room": "ops", "account": id, "can_approve": True} for id in crowd])
    team.do("set_room", room="lab")
    team.do("set_member", room="lab", account="orbit")
    received = platform()
    team.flush()

    team.ask()
    team.flush()
    team.ask("p2", "orbit", "lab")
    team.wait(10)

    queued = [each.event.account for each in team.events() if each.event.TYPE == "push.queued"]
    assert set(queued[:2]) == {"ana", "ben"}, "the two owners"
    assert sorted(each["data"]["account"] for each in received()) == sorted([*crowd, "ana", "ben", "cho"])
