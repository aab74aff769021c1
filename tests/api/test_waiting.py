"""Long polls, streams and deadlines, on a real server process in real time."""

from functools import partial

from tests.support.process import eventually
from tests.support.served import answer_after, stream
from tests.support.steps import (
    ask,
    check,
    claim,
    given_a_delivery,
    join,
    make_card,
    open_window,
    report,
    say,
    set_policy,
    start_card,
    wake,
)


def due(server, window="w", **params):
    return partial(server.fetch, f"/v1/windows/{window}/due", "nova", **{"epoch": 1, "wait": 60} | params)


def decision(server, actor="nova", **params):
    return partial(server.fetch, "/v1/permissions/p1", actor, **{"wait": 60} | params)


def inboxes(server, actor, **params):
    return stream(server, "/v1/inbox/stream", "inbox", actor=actor, **params)


def reasons(inbox):
    return [item["reason"] for item in inbox["items"]]


def test_a_window_is_told_as_soon_as_a_lane_is_due_for_it(server):
    open_window(server)
    open_window(server, "next")
    assert due(server, wait=0.1)().json() == {"rooms": []}
    handoff = partial(server.do, "assign_window", agent="nova", room="ops", window="next", revision=0)

    assert answer_after(server, due(server), lambda: wake(server)).json() == {"rooms": ["ops"]}
    server.do("pause_all", paused=True)
    assert answer_after(server, due(server), lambda: server.do("pause_all", paused=False)).json() == {"rooms": ["ops"]}
    claim(server)
    wake(server, "k2")
    assert answer_after(server, due(server), lambda: check(server, True)).json() == {"rooms": ["ops"]}
    assert answer_after(server, due(server, "next"), handoff).json() == {"rooms": ["ops"]}


def test_a_window_is_told_when_backoff_or_debounce_ends_though_nothing_is_appended(server):
    set_policy(server, backoff=1)
    given_a_delivery(server, "refused")
    position = server.get("/v1/inbox", "ana")["position"]
    assert due(server)().json() == {"rooms": ["ops"]}
    assert server.get("/v1/inbox", "ana")["position"] == position

    set_policy(server, debounce=1)
    claim(server, "d2")
    check(server, True, "d2")
    wake(server, "k2")

    assert due(server)().json() == {"rooms": ["ops"]}


def test_a_windows_wait_ends_when_it_is_reopened_or_its_token_is_revoked(server):
    token = server.token_for("nova")
    open_window(server)

    assert answer_after(server, due(server), lambda: open_window(server)).json()["code"] == "stale_epoch"
    revoke = partial(server.do, "revoke_token", id="token-nova")
    assert answer_after(server, due(server, epoch=2, token=token), revoke).status_code == 401


def test_an_agent_is_told_the_decision_and_a_removed_approver_is_not(server):
    ask(server)
    assert decision(server, wait=0.1)().json()["state"] == "pending"
    remove = partial(server.do, "remove_member", room="ops", account="cho")
    approve = partial(server.do, "decide_permission", "ana", permission="p1", decision="approved")

    assert answer_after(server, decision(server, "cho"), remove).status_code == 404
    assert answer_after(server, decision(server), approve).json()["decision"] == "approved"


def test_the_inbox_stream_gives_the_same_json_at_once_and_after_each_change(server):
    open_window(server)
    changes = [
        lambda: ask(server),
        lambda: server.do("set_room", room="ops", name="运维"),
        lambda: server.do("set_account", account="nova", kind="agent", name="新星"),
        lambda: server.do("withdraw_permission", "nova", permission="p1"),
        lambda: say(server, "m1"),
        lambda: server.do("mark_read", "ana", room="ops"),
        lambda: server.do("pause_all", paused=True),
        lambda: server.do("pause_all", paused=False),
        lambda: claim(server),
        lambda: report(server, "uncertain"),
        lambda: server.do("retract_message", message="m1"),
        lambda: join(server, "dev", "ana", "ben") or say(server, "m2", room="dev"),
        lambda: server.do("remove_member", room="dev", account="ana"),
        lambda: server.do("set_account", account="nova", kind="agent", owner="ben"),
    ]

    with inboxes(server, "ana") as events:
        assert next(events) == server.get("/v1/inbox", "ana")
        for change in changes:
            change()
            assert next(events) == (last := server.get("/v1/inbox", "ana"))

    assert (last["badge"], set(last["counts"].values())) == (0, {0})


def test_a_stream_renames_a_room_of_two_when_a_third_comes_or_goes(server):
    join(server, "42", "ana", "ben")
    say(server, "m1", room="42")
    with inboxes(server, "ana") as events:
        assert next(events)["items"][0]["room_name"] == "Ben"
        join(server, "42", "cho")
        assert next(events)["items"][0]["room_name"] == "42"
        server.do("remove_member", room="42", account="cho")
        assert next(events)["items"][0]["room_name"] == "Ben"


def test_a_stream_is_silent_about_what_its_reader_may_no_longer_see(server):
    join(server, "dev", "ben", "cho")
    say(server, "m1")
    ask(server)
    with inboxes(server, "cho") as events:
        assert next(events)["badge"] == 2

        server.do("remove_member", room="ops", account="cho")
        assert next(events)["items"] == []
        say(server, "m2", mentions=["cho"])
        say(server, "m3", room="dev")

        assert [item["ref"] for item in next(events)["items"]] == ["m3"]


def test_a_stream_ends_with_its_token(server):
    with inboxes(server, "ana", token=server.token_for("ana")) as events:
        next(events)
        server.do("revoke_token", id="token-ana")
        assert list(events) == []

    with inboxes(server, "ben", token=server.token_for("ben", expires_in=3)) as events:
        assert len(list(events)) == 1


def test_a_stream_shows_the_end_of_a_snooze_and_of_a_backoff(server):
    given_a_delivery(server)
    set_policy(server, backoff=2)
    with inboxes(server, "ana") as events:
        (item,) = next(events)["items"]

        server.do("snooze_item", "ana", item=item["id"], seconds=2)
        assert [reasons(next(events)), reasons(next(events))] == [[], ["in_flight"]]
        report(server, "refused")
        assert [reasons(next(events)), reasons(next(events))] == [["backoff"], ["due"]]


def test_the_badge_stream_tells_each_change_of_a_persons_badge(server):
    def told(n):
        return {each["account"]: each["badge"] for each in (next(events) for _ in range(n))}

    with stream(server, "/v1/badges/stream", "badge") as events:
        say(server, "m1", "ana")
        assert told(3) == {"ben": 1, "cho": 1, "vic": 1}
        say(server, "m2", "ana")
        ask(server)
        assert told(2) == {"ana": 1, "cho": 2}

        position = server.do("mark_read", "vic", room="ops")["position"]
        assert next(events) == {"account": "vic", "badge": 0, "position": position}
        server.do("snooze_item", "ben", item=server.items("ben", "unread")[0]["id"], seconds=2)
        assert [told(1), told(1)] == [{"ben": 0}, {"ben": 1}]


def test_deadlines_are_met_with_nobody_calling(server):
    """It watches through a stream, which never makes the writer look."""
    with inboxes(server, "ana") as events:
        make_card(server)
        start_card(server, lost_after=1)
        given_a_delivery(server, consume_within=1)
        ask(server, expires_in=1)
        set_policy(server, paused=True, overdue_after=1)
        wake(server, "k2")

        eventually(lambda: (inbox := next(events))["badge"] == 3 and reasons(inbox) == ["unreported", "lost", "paused"])

    open_window(server, "brief", lease=2)
    assert due(server, "brief")().json()["code"] == "stale_epoch"
