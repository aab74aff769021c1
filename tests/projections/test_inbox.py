import pytest

from ledger.contract.inbox import ITEM_KINDS
from tests.support.steps import (
    ask,
    check,
    claim,
    given_a_delivery,
    ids,
    join,
    make_card,
    open_window,
    report,
    say,
    shown_to,
    start_card,
    wake,
)

KINDS = ["pending_permission", "blocked_delivery", "stalled_card", "queued_input", "unread"]


def fields(items, *names):
    return [tuple(item[name] for name in names) for item in items]


@pytest.fixture
def busy(ledger):
    """ana's inbox holds one item of each kind, which came about in the opposite of their order."""
    say(ledger, "m1", "nova", mentions=["ana"])
    open_window(ledger)
    make_card(ledger, creator="nova")
    start_card(ledger, lost_after=1, lease=10**6)
    wake(ledger, "k1")
    claim(ledger)
    wake(ledger, "k2")
    ledger.advance(1)
    report(ledger, "uncertain")
    ask(ledger)
    return ledger


def test_an_empty_inbox_has_zero_counts(ledger):
    empty = {"position": ledger.position, "badge": 0, "next": None, "counts": dict.fromkeys(ITEM_KINDS, 0), "items": []}

    assert ledger.get("/v1/inbox", "eve") == empty


def test_an_inbox_belongs_to_an_account(ledger):
    assert (ledger.fetch("/v1/inbox").status_code, ledger.fetch("/v1/inbox", "nobody").status_code) == (403, 404)


def test_the_kinds_come_in_order_each_with_what_a_panel_needs(busy):
    items = busy.items("ana")

    assert fields(items, "kind", "ref", "reason", "preview", "count", "mentions", "since") == [
        ("pending_permission", "p1", "tool", "Bash: make deploy", 1, 0, "2026-09-30T09:00:01Z"),
        ("blocked_delivery", "d1", "uncertain", "text of k1", 1, 0, "2026-09-30T09:00:01Z"),
        ("stalled_card", "c1", "lost", "title of c1", 1, 0, "2026-09-30T09:00:01Z"),
        ("queued_input", "k2", "behind_blocked", "text of k2", 1, 0, "2026-09-30T09:00:00Z"),
        ("unread", "m1", None, "text of m1", 1, 1, "2026-09-30T09:00:00Z"),
    ]
    assert set(fields(items, "room", "room_name")) == {("ops", "Ops")}
    assert fields(items, "agent", "agent_name") == [("nova", "Nova")] * 4 + [(None, None)]
    assert [item["sender_name"] for item in items] == [None, "Ben", "Nova", "Ben", "Nova"]


def test_each_kind_has_its_audience(busy):
    make_card(busy, "c2", "cho")
    busy.do("finish_card", "nova", card="c2", epoch=start_card(busy, "c2"), outcome="failed")

    assert [shown_to(busy, kind) for kind in KINDS] == [
        {"ana", "cho"},
        {"ana", "ben"},
        {"ana", "cho"},
        {"ana", "ben", "nova"},
        {"ana", "ben", "cho", "vic"},
    ]


def test_an_agent_that_sent_a_wake_or_made_a_card_is_not_shown_its_stall(ledger):
    join(ledger, "ops", "orbit")
    make_card(ledger, creator="orbit")
    start_card(ledger)
    open_window(ledger)
    claim(ledger)
    wake(ledger, sender="orbit")

    ledger.advance(300)

    assert [shown_to(ledger, kind) for kind in KINDS[1:4]] == [{"ana"}, {"ana"}, {"ana", "nova"}]


def test_someone_in_two_audiences_is_shown_an_item_once(ledger):
    join(ledger, "ops", "ana", can_approve=True)
    make_card(ledger, creator="ana")
    start_card(ledger)
    given_a_delivery(ledger, "uncertain")
    wake(ledger, "k2", "ana")
    ask(ledger)
    ledger.advance(180)

    assert fields(ledger.items("ana"), "kind", "count") == list(zip(KINDS, [1, 2, 1, 1], strict=False))


def test_a_sender_sees_their_own_queued_input_and_the_owner_all_of_it(ledger):
    given_a_delivery(ledger)
    ledger.advance(1)
    wake(ledger, "k2", "cho")
    wake(ledger, "k3", "cho")

    def shown():
        return [fields(ledger.items(who), "ref", "count", "reason", "preview") for who in ("ana", "ben", "cho")]

    assert shown() == [[(ref, n, "in_flight", f"text of {ref}")] for ref, n in (("k1", 3), ("k1", 1), ("k2", 2))]
    check(ledger, True)
    assert shown() == [[("k2", 2, "due", "text of k2")], [], [("k2", 2, "due", "text of k2")]]


def test_a_lane_with_nothing_queued_is_in_flight_whatever_else_would_hold_it(ledger):
    given_a_delivery(ledger)
    wake(ledger, "k2", "cho")

    ledger.do("pause_all", paused=True)

    assert [ledger.items(who)[0]["reason"] for who in ("ben", "cho", "ana")] == ["in_flight", "paused", "paused"]


def test_queued_input_counts_toward_the_badge_only_with_an_overdue_wake(ledger):
    def shown(who):
        inbox = ledger.get("/v1/inbox", who)
        return inbox["counts"]["queued_input"], inbox["badge"], inbox["items"][0]["overdue"]

    wake(ledger, "k1")
    ledger.advance(200)
    wake(ledger, "k2", "cho")
    assert shown("ana") == (1, 0, False)

    ledger.advance(100)

    assert [shown(who) for who in ("ana", "ben", "cho")] == [(1, 1, True), (1, 1, True), (1, 0, False)]


def test_within_a_kind_the_oldest_comes_first(ledger):
    for room in ("b", "c", "a"):
        join(ledger, room, "ben", "nova")
        ask(ledger, room, room=room)
        wake(ledger, room, room=room)
        ledger.advance(1 if room == "b" else 0)

    assert [item["room"] for item in ledger.items("ana")] == list("bcabca")


def test_unread_rooms_go_mentions_first_then_the_newest_message_first(ledger):
    for room, mentions in {"a": ["eve"], "b": [], "c": ["eve"], "d": []}.items():
        join(ledger, room, "ben", "eve")
        say(ledger, room, room=room, mentions=mentions)
        ledger.advance(1)
    assert [item["room"] for item in ledger.items("eve")] == list("cadb")

    say(ledger, "a2", room="a")
    say(ledger, "b2", "eve", "b")

    assert [item["room"] for item in ledger.items("eve")] == list("acdb")


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_pages_cover_the_inbox_once_and_each_has_the_whole_counts(busy, limit):
    ask(busy, "p2")
    join(busy, "dev", "ana", "ben")
    say(busy, "m2", room="dev")
    whole = busy.get("/v1/inbox", "ana")

    pages = [busy.get("/v1/inbox", "ana", limit=limit)]
    while cursor := pages[-1]["next"]:
        pages.append(busy.get("/v1/inbox", "ana", limit=limit, cursor=cursor))

    assert [item for page in pages for item in page["items"]] == whole["items"]
    assert len(pages) == -(-7 // limit)
    assert all((page["counts"], page["badge"]) == (whole["counts"], 6) for page in pages)


def test_answering_a_page_does_not_make_the_next_skip_anything(ledger):
    for id in ("p1", "p2", "p3"):
        ask(ledger, id)
    cursor = ledger.get("/v1/inbox", "ana", limit=1)["next"]

    ledger.do("decide_permission", "ana", permission="p1", decision="denied")

    assert fields(ledger.items("ana", cursor=cursor), "ref") == [("p2",), ("p3",)]


def test_filters_narrow_the_items_and_not_the_counts(busy):
    join(busy, "dev", "nova")
    ask(busy, "p2", room="dev")
    counts = dict.fromkeys(ITEM_KINDS, 0) | dict.fromkeys(KINDS, 1) | {"pending_permission": 2}

    for filters, refs in [
        ({"room": "dev"}, ["p2"]),
        ({"kind": "pending_permission"}, ["p1", "p2"]),
        ({"kind": "unread", "room": "dev"}, []),
    ]:
        inbox = busy.get("/v1/inbox", "ana", **filters)
        assert ([item["ref"] for item in inbox["items"]], inbox["counts"], inbox["badge"]) == (refs, counts, 5)


def test_a_preview_is_at_most_200_characters(ledger):
    long = "汉😀" * 500
    say(ledger, "m1", text=long)
    ask(ledger, input={"command": long})
    make_card(ledger, title=long)
    ledger.do("finish_card", "nova", card="c1", epoch=start_card(ledger), outcome="failed")

    assert [len(item["preview"]) for item in ledger.items("ana")] == [200] * 4


def test_actions_are_what_this_reader_may_run(busy):
    def actions(who):
        assert all(item["actions"][-1] == "snooze_item" for item in busy.items(who))
        return [item["actions"][:-1] for item in busy.items(who)]

    read, card = ["mark_read", "mute_room"], ["dismiss_card", "cancel_card"]
    owners = [["decide_permission"], ["resolve_delivery"], [*card, "assign_card"], ["cancel_wake"], read]
    assert (actions("ana"), actions("nova")) == (owners, [[]])
    assert actions("ben") == [["resolve_delivery"], ["cancel_wake"], read]

    busy.do("set_member", room="ops", account="ana", role="view")
    claim(busy, "d2", epoch=open_window(busy))
    assert actions("ana")[2:4] == [card, []]
    busy.do("finish_card", "nova", card="c1", epoch=1, outcome="failed")
    assert actions("ana")[2] == ["dismiss_card"]


def test_an_owner_outside_the_room_sees_their_agents_items_and_nothing_else_of_it(busy):
    say(busy, "m2", mentions=["ana"])
    busy.do("cancel_wake", wake="k2")
    make_card(busy, "c2", parent="c1", assignee="ben")

    busy.do("remove_member", room="ops", account="ana")

    previews = ["Bash: make deploy", "text of k1", "title of c1", "text of m2"]
    assert fields(busy.items("ana"), "kind", "preview") == list(zip(KINDS, previews, strict=False))
    assert busy.get("/v1/deliveries/d1", "ana")["wakes"][0]["text"] == "text of k1"
    assert busy.get("/v1/cards/c1", "ana")["children"] == []
    for path in ("rooms/ops", "rooms/ops/messages", "cards/c2"):
        assert busy.fetch(f"/v1/{path}", "ana").status_code == 404


def test_an_item_keeps_its_id_as_it_changes(busy):
    before = ids(busy.items("ana"))

    say(busy, "m2")
    busy.do("cancel_wake", wake="k2")
    busy.do("finish_turn", "nova", delivery="d1", outcome="failed")
    busy.do("finish_card", "nova", card="c1", epoch=1, outcome="failed")
    busy.restart()

    assert ids(busy.items("ana")) == before


def test_a_snooze_hides_one_item_from_one_account_until_it_ends(busy):
    items, others = busy.items("ana"), busy.items("ben")

    for n, item in enumerate(items, 1):
        busy.do("snooze_item", "ana", item=item["id"], seconds=60)
        inbox = busy.get("/v1/inbox", "ana")
        assert (inbox["items"], sum(inbox["counts"].values())) == (items[n:], 5 - n)
    assert (inbox["badge"], busy.items("ben")) == (0, others)

    position = busy.position
    busy.advance(60)
    assert (busy.items("ana"), busy.position) == (items, position)


def test_snoozing_again_restarts_the_snooze_and_zero_ends_it(ledger):
    ask(ledger)
    (item,) = ids(ledger.items("ana"))
    for _ in range(2):
        ledger.do("snooze_item", "ana", item=item, seconds=60)
        ledger.advance(40)
    assert ledger.items("ana") == []

    ledger.do("snooze_item", "ana", item=item, seconds=0)
    ledger.repeat("snooze_item", "ana", item=item, seconds=0)

    assert ids(ledger.items("ana")) == [item]


def test_nobody_snoozes_what_they_cannot_see(busy):
    for item in (*ids(busy.items("ana")), "", "nonsense", "unread/ops/more"):
        assert busy.refused("snooze_item", "eve", item=item, seconds=60) == "not_found"
