import pytest

from tests.support.steps import ask, check, claim, ids, join, make_card, open_window, say, wake

WORK = ["wakes", "deliveries", "permissions", "cards"]


def given_work(ledger, id, room="ops", agent="nova"):
    """A wake, a delivery, a permission and a card, all under one id."""
    wake(ledger, id, room=room, agent=agent)
    claim(ledger, id, agent, agent=agent, room=room)
    ledger.do("check_consumption", agent, delivery=id, consumed=True)
    ask(ledger, id, agent, room=room)
    make_card(ledger, id, agent, room=room, assignee=agent)


@pytest.fixture
def worked(ledger):
    """One piece of work a minute: 0 and 3 are nova's in ops, 1 is nova's in dev, and 2 is orbit's in dev."""
    join(ledger, "dev", "ben", "nova", "orbit")
    for agent in ("nova", "orbit"):
        open_window(ledger, agent, agent)
    for n, (room, agent) in enumerate([("ops", "nova"), ("dev", "nova"), ("dev", "orbit"), ("ops", "nova")]):
        given_work(ledger, str(n), room, agent)
        ledger.advance(60)
    return ledger


def walk(ledger, path, actor, limit):
    pages = [ledger.get(path, actor, limit=limit)]
    while cursor := pages[-1]["next"]:
        pages.append(ledger.get(path, actor, limit=limit, cursor=cursor))
    return [ids(page["items"]) for page in pages]


@pytest.mark.parametrize("kind", WORK)
def test_a_list_is_newest_first_and_filters_by_agent_room_and_time(worked, kind):
    for filters, expected in [
        ({}, "3210"),
        ({"agent": "nova"}, "310"),
        ({"room": "dev"}, "21"),
        ({"agent": "nova", "room": "dev"}, "1"),
        ({"since": "2026-09-30T17:01:00+08:00", "until": "2026-09-30T09:03:00Z"}, "21"),
        ({"room": "nowhere"}, ""),
    ]:
        assert ids(worked.get(f"/v1/{kind}", **filters)["items"]) == list(expected)


def test_a_list_filters_by_the_present_state(worked):
    wake(worked, "new")
    claim(worked, "new", "nova")
    worked.do("withdraw_permission", "nova", permission="1")
    worked.do("cancel_card", card="1")

    for kind, state, id in zip(
        WORK, ["delivering", "claimed", "withdrawn", "cancelled"], ["new", "new", *"11"], strict=True
    ):
        assert ids(worked.get(f"/v1/{kind}", "ana", state=state)["items"]) == [id]
        assert worked.fetch(f"/v1/{kind}", state="nonsense").status_code == 422
    check(worked, True, "new")
    assert worked.get("/v1/wakes", state="delivering")["items"] == []


@pytest.mark.parametrize("kind", WORK)
def test_pages_cover_a_list_once(worked, kind):
    assert walk(worked, f"/v1/{kind}", None, 2) == [["3", "2"], ["1", "0"]]
    assert walk(worked, f"/v1/{kind}", "ana", 1) == [["3"], ["1"], ["0"]]


@pytest.mark.parametrize("kind", WORK)
def test_a_list_holds_exactly_what_its_reader_may_read_one_by_one(worked, kind):
    """The SQL form of each rule of visibility, against its predicate."""
    changes = [
        {"command": "set_member", "room": "dev", "account": "eve", "can_approve": True},
        {"command": "set_member", "room": "ops", "account": "cho", "role": "view"},
        {"command": "remove_member", "room": "ops", "account": "ana"},
        {"command": "remove_member", "room": "dev", "account": "nova"},
        {"command": "set_account", "account": "orbit", "kind": "agent", "owner": "vic"},
        {"command": "remove_member", "room": "dev", "account": "ben"},
    ]
    answers = set()
    for change in changes:
        worked.batch([change])
        for who in ("ana", "ben", "cho", "vic", "eve", "nova", "orbit"):
            singly = [worked.fetch(f"/v1/{kind}/{id}", who) for id in "3210"]
            answers |= {each.status_code for each in singly}

            assert worked.get(f"/v1/{kind}", who)["items"] == [each.json() for each in singly if each.is_success]

    assert answers == {200, 404}


def test_rooms_and_agents_are_listed_to_those_who_may_read_them(worked):
    for who, rooms, agents in [
        (None, ["dev", "ops"], ["orbit", "nova"]),
        ("ana", ["ops"], ["nova"]),
        ("orbit", ["dev"], ["orbit"]),
        ("eve", [], []),
    ]:
        for kind, every, expected in (("rooms", ["dev", "ops"], rooms), ("agents", ["orbit", "nova"], agents)):
            assert [id for page in walk(worked, f"/v1/{kind}", who, 1) for id in page] == expected
            assert [id for id in every if worked.fetch(f"/v1/{kind}/{id}", who).is_success] == expected


def test_a_rooms_messages_are_paged_newest_first(ledger):
    for id in "abc":
        say(ledger, id)

    assert walk(ledger, "/v1/rooms/ops/messages", "vic", 2) == [["c", "b"], ["a"]]


def test_an_agents_page_has_its_windows_and_each_lane(worked):
    wake(worked, "queued", room="dev")
    open_window(worked, "old")
    worked.do("close_window", "nova", window="old", epoch=1)
    worked.do("set_agent_policy", agent="nova", debounce=150)

    agent = worked.get("/v1/agents/nova", "ana")

    assert [(each["id"], each["state"]) for each in agent["windows"]] == [("nova", "online"), ("old", "closed")]
    lanes = [(each["room"], each["queued"], each["hold"], each["window"]) for each in agent["lanes"]]
    assert lanes == [("dev", 1, None, "nova"), ("ops", 0, "debounce", "nova")]


@pytest.mark.parametrize("path", ["/v1/inbox", "/v1/wakes"])
def test_a_bad_cursor_or_limit_is_refused(ledger, path):
    for params in ({"cursor": "nonsense"}, {"cursor": "大"}, {"cursor": "MWU5OTk"}, {"limit": 0}):
        assert ledger.fetch(path, "ana", **params).json()["code"] == "invalid"


def test_asking_for_more_than_a_page_holds_gives_a_full_page_and_its_cursor(ledger):
    for start in (0, 600):
        ledger.batch([{"command": "set_room", "room": f"r{n}"} for n in range(start, start + 600)])

    page = ledger.get("/v1/rooms", limit=5000)

    assert len(page["items"]) == 1000
    assert len(ledger.get("/v1/rooms", limit=5000, cursor=page["next"])["items"]) == 201
