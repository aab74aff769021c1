from tests.support.steps import make_card, recorded, state

CARD = {"card": "c1", "room": "ops", "title": "Ship it", "state": "working", "assignee": "nova"}


def record(ledger, **fields):
    ledger.do("record_card", **CARD | fields)


def test_only_the_service_records_a_card_and_in_a_room_that_exists(ledger):
    assert ledger.refused("record_card", "cho", **CARD) == "forbidden"
    assert ledger.refused("record_card", **CARD | {"room": "nowhere"}) == "not_found"


def test_any_state_may_follow_any_other(ledger):
    for each in ("done", "working", "cancelled", "queued", "failed", "done"):
        record(ledger, state=each)
        ledger.repeat("record_card", **CARD | {"state": each})

        assert state(ledger, "cards", "c1") == each
        assert ledger.get("/v1/cards/c1/gate", "nova")["open"] == (each == "working")


def test_an_older_record_joins_the_history_without_changing_the_present(ledger):
    newer, older = {"at": "2026-09-29T12:00:00Z"}, {"at": "2026-09-29T19:00:00+08:00", "state": "queued", "title": "x"}
    record(ledger, **newer)

    record(ledger, **older)
    ledger.repeat("record_card", **CARD | older)
    ledger.repeat("record_card", **CARD | newer)

    assert {"state": "working", "title": "Ship it"}.items() <= ledger.get("/v1/cards/c1").items()
    assert len(recorded(ledger, "card.recorded")) == 2
    record(ledger, **newer, state="done")
    assert state(ledger, "cards", "c1") == "done"


def test_a_mirrored_card_has_no_timers_and_wakes_nobody_unasked(ledger):
    for each in ("queued", "working", "failed"):
        record(ledger, card=each, state=each)
    position = ledger.position

    ledger.advance(10**6)

    assert ledger.position == position
    assert ([item["ref"] for item in ledger.items("ana")], ledger.get("/v1/wakes")["items"]) == (["failed"], [])


def test_removing_its_agent_leaves_a_mirrored_card_to_the_platform(ledger):
    record(ledger)

    ledger.do("remove_member", room="ops", account="nova")

    assert {"state": "working", "assignee": "nova"}.items() <= ledger.get("/v1/cards/c1").items()


def test_a_parent_may_arrive_later_but_a_cycle_is_refused(ledger):
    record(ledger, card="leaf", parent="branch")
    record(ledger, card="branch", parent="root")
    assert ledger.refused("record_card", **CARD | {"card": "root", "parent": "leaf"}) == "invalid"
    assert ledger.refused("record_card", **CARD | {"parent": "c1"}) == "invalid"

    record(ledger, card="root")

    assert ledger.get("/v1/cards/root")["children"] == ["branch"]


def test_each_kind_of_board_refuses_the_others_cards(ledger):
    record(ledger)
    make_card(ledger, "run here")

    assert {
        ledger.refused("record_card", **CARD | {"card": "run here"}),
        ledger.refused("record_card", **CARD | {"parent": "run here"}),
        ledger.refused("create_card", "ben", id="c1", room="ops", title="x"),
        ledger.refused("create_card", "ben", id="c2", room="ops", title="x", parent="c1"),
        ledger.refused("assign_card", "ben", card="c1", assignee="ana"),
        ledger.refused("start_card", "nova", card="c1", holder="session"),
        ledger.refused("heartbeat_card", "nova", card="c1", epoch=0),
        ledger.refused("finish_card", "nova", card="c1", epoch=0, outcome="done"),
        ledger.refused("cancel_card", card="c1"),
    } == {"card_mirrored"}
