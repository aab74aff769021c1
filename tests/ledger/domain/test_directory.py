import pytest

from tests.support.steps import (
    ask,
    check,
    delivery_state,
    given_a_delivery,
    join,
    make_card,
    open_window,
    report,
    say,
    start_card,
    state,
    wake,
)


def member(ledger, account):
    found = next(each for each in ledger.get("/v1/rooms/ops")["members"] if each["account"] == account)
    return found["role"], found["can_approve"]


def test_only_the_service_keeps_the_directory(ledger):
    for command, fields in {
        "set_account": {"account": "zed", "kind": "person"},
        "set_room": {"room": "ops", "name": "Mine"},
        "set_member": {"room": "ops", "account": "eve"},
        "remove_member": {"room": "ops", "account": "ben"},
        "issue_token": {"id": "t", "account": "cho"},
        "revoke_token": {"id": "t"},
    }.items():
        assert ledger.refused(command, "cho", **fields) == "forbidden"


def test_an_agent_needs_a_person_as_its_owner(ledger):
    assert ledger.refused("set_account", account="a", kind="agent") == "invalid"
    assert ledger.refused("set_account", account="a", kind="agent", owner="nova") == "invalid"
    assert ledger.refused("set_account", account="a", kind="agent", owner="nobody") == "not_found"
    assert ledger.refused("set_account", account="nova", kind="agent", owner=None) == "invalid"
    assert ledger.refused("set_account", account="a", kind="person", owner="ana") == "invalid"


def test_an_accounts_kind_never_changes(ledger):
    assert ledger.refused("set_account", account="nova", kind="person") == "kind_fixed"
    assert ledger.refused("set_account", account="ben", kind="agent", owner="ana") == "kind_fixed"


def test_a_set_command_keeps_what_it_leaves_out(ledger):
    ledger.do("set_account", account="nova", kind="agent", name="新星")
    ledger.do("set_room", room="ops", mentions_only=True)
    ledger.do("set_member", room="ops", account="cho", role="edit")
    ledger.repeat("set_account", account="nova", kind="agent")
    ledger.repeat("set_room", room="ops")
    ledger.repeat("set_member", room="ops", account="cho")

    assert {"name": "新星", "owner": "ana"}.items() <= ledger.get("/v1/me", "nova").items()
    assert {"name": "Ops", "mentions_only": True}.items() <= ledger.get("/v1/rooms/ops").items()
    assert member(ledger, "cho") == ("edit", True)


def test_a_member_is_an_account_and_a_room_that_exist(ledger):
    for command in ("set_member", "remove_member"):
        assert ledger.refused(command, room="nowhere", account="ana") == "not_found"
        assert ledger.refused(command, room="ops", account="nobody") == "not_found"


def test_only_a_person_who_can_edit_may_approve(ledger):
    assert ledger.refused("set_member", room="ops", account="nova", can_approve=True) == "invalid"
    assert ledger.refused("set_member", room="ops", account="vic", can_approve=True) == "invalid"
    assert ledger.refused("set_member", room="ops", account="ben", role="view", can_approve=True) == "invalid"


def test_a_change_to_view_clears_the_right_to_approve(ledger):
    ledger.do("set_member", room="ops", account="cho", role="view")
    ledger.do("set_member", room="ops", account="cho", role="admin")

    assert member(ledger, "cho") == ("admin", False)


def test_a_new_or_returning_member_has_read_everything_and_starts_with_plain_rights(ledger):
    say(ledger, "m1", mentions=["cho"])
    ledger.do("remove_member", room="ops", account="cho")
    say(ledger, "m2", mentions=["cho"])

    join(ledger, "ops", "cho", "eve", "vic")

    assert (ledger.items("cho"), ledger.items("eve")) == ([], [])
    assert ledger.items("vic")[0]["count"] == 2
    assert member(ledger, "cho") == ("edit", False)


def test_removal_ends_access_at_once(ledger):
    given_a_delivery(ledger, "uncertain")
    say(ledger, "m1", "ana")
    make_card(ledger)

    ledger.do("remove_member", room="ops", account="ben")
    ledger.repeat("remove_member", room="ops", account="ben")

    for path in ("rooms/ops", "rooms/ops/messages", "wakes/k1", "deliveries/d1", "cards/c1"):
        assert ledger.fetch(f"/v1/{path}", "ben").status_code == 404
    for path in ("inbox", "rooms", "wakes", "deliveries", "cards"):
        assert ledger.get(f"/v1/{path}", "ben")["items"] == []
    assert ledger.refused("post_message", "ben", id="m2", room="ops", text="hello") == "not_found"


def test_removing_an_agent_ends_its_open_work_in_that_room_alone(ledger):
    join(ledger, "dev", "ben", "nova")
    open_window(ledger)
    for room in ("ops", "dev"):
        ledger.do("assign_window", agent="nova", room=room, window="w", revision=0)
        wake(ledger, room, room=room)
        ask(ledger, room, room=room)
        make_card(ledger, room, room=room)
        start_card(ledger, room)

    ledger.do("remove_member", room="ops", account="nova")

    kinds = ("wakes", "permissions", "cards")
    assert [state(ledger, kind, "ops") for kind in kinds] == ["cancelled", "withdrawn", "queued"]
    assert [state(ledger, kind, "dev") for kind in kinds] == ["queued", "pending", "working"]
    assert ledger.get("/v1/cards/ops")["assignee"] is None
    assignments = ledger.get("/v1/agents/nova")["assignments"]
    assert {each["room"]: each["window"] for each in assignments} == {"ops": None, "dev": "w"}


def test_a_removed_agent_may_still_report_on_its_delivery_but_sees_nothing_of_the_room(ledger):
    given_a_delivery(ledger)
    ledger.do("remove_member", room="ops", account="nova")

    report(ledger, "accepted")
    assert ledger.items("nova") == []
    assert ledger.fetch("/v1/deliveries/d1", "nova").status_code == 404
    assert len(ledger.items("ana", "queued_input")) == 1
    check(ledger, True)

    assert delivery_state(ledger) == "consumed"


def test_an_agents_items_follow_it_to_a_new_owner_but_not_a_request_from_the_old_owners_machine(ledger):
    ask(ledger)
    ledger.do("request_wake", "ben", id="k1", room="ops", agent="nova", text="go")

    ledger.do("set_account", account="nova", kind="agent", owner="eve")

    assert (ledger.items("ana"), [item["kind"] for item in ledger.items("eve")]) == ([], ["queued_input"])
    assert ledger.refused("decide_permission", "ana", permission="p1", decision="approved") == "not_found"


def test_a_token_is_shown_once_and_only_its_hash_is_kept(ledger):
    token = ledger.token_for("ana")

    assert ledger.get("/v1/me", token=token)["id"] == "ana"
    assert ledger.refused("issue_token", id="token-ana", account="ana") == "id_conflict"
    assert token not in repr(ledger.events())


def test_a_read_only_token_reads_and_runs_no_command(ledger):
    say(ledger, "m1")
    token = ledger.token_for("vic", read_only=True)

    assert [(item["kind"], item["actions"]) for item in ledger.items(None, token=token)] == [("unread", [])]
    assert ledger.refused("mark_read", token=token, room="ops") == "forbidden"


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_a_token_ends_when_it_is_revoked_or_expires(ledger, end):
    token = ledger.token_for("ana", expires_in=60)
    ledger.advance(59)
    ledger.do("mute_room", token=token, room="ops", muted=True)

    if end == "revoked":
        ledger.do("revoke_token", id="token-ana")
        ledger.repeat("revoke_token", id="token-ana")
    else:
        ledger.advance(1)

    assert ledger.fetch("/v1/inbox", token=token).status_code == 401
    assert ledger.refused("mute_room", token=token, room="ops", muted=False) == "unauthenticated"
