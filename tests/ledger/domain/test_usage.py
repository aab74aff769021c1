import pytest

from tests.support.usage import REPORT, SONNET, card_of, mirror, use


def given_work(ledger, card="c1", holder="s1", **fields):
    ledger.do("create_card", "ana", id=card, room="ops", title=card, assignee="nova", **fields)
    return ledger.do("start_card", "nova", card=card, holder=holder, lease=10_000, lost_after=10_000)["epoch"]


def given_a_delivery(ledger, *cards):
    for n, card in enumerate(cards):
        ledger.do("request_wake", "ana", id=f"w{n}", room="ops", agent="nova", text="go", card=card)
    ledger.do("open_window", "nova", id="win")
    ledger.do("claim_wakes", "nova", id="d1", window="win", epoch=1)


def given_cards(ledger, *ids):
    for id in ids:
        ledger.do("create_card", "ana", id=id, room="ops", title=id)


def test_a_call_recorded_again_keeps_the_largest_counts_and_the_earliest_time(ledger):
    use(ledger, at="2026-09-30T08:00:00Z", input=10, output=1, partial=True)
    use(ledger, at="2026-09-21T08:00:00Z", input=3, output=50, partial=True)

    assert ledger.get(REPORT)["total"]["calls"] == 0
    total = ledger.get(REPORT, week="last")["total"]
    assert (total["calls"], total["input"], total["output"], total["partial_calls"]) == (1, 10, 50, 1)


def test_a_call_is_partial_until_one_record_is_not(ledger):
    use(ledger, partial=True)
    use(ledger)
    ledger.repeat("record_usage", "nova", id="u1", model=SONNET, partial=True)

    assert ledger.get(REPORT)["total"]["partial_calls"] == 0


def test_a_repeat_with_no_time_appends_nothing(ledger):
    use(ledger, input=5)
    ledger.advance(60)

    ledger.repeat("record_usage", "nova", id="u1", model=SONNET, input=5)


def test_a_card_fills_in_a_missing_one_and_replaces_none(ledger):
    given_cards(ledger, "c1", "c2")
    use(ledger)
    use(ledger, card="c1")
    use(ledger, card="c2")

    assert card_of(ledger) == "c1"


def test_another_agent_cannot_take_a_call(ledger):
    use(ledger)

    assert ledger.refused("record_usage", "orbit", id="u1", model=SONNET) == "id_conflict"


def test_only_an_agent_records_usage(ledger):
    assert ledger.refused("record_usage", "ana", id="u1", model=SONNET) == "forbidden"


@pytest.mark.parametrize("fields", [{"input": -1}, {"output": 1.5}, {"input": 10**12 + 1}, {"model": ""}, {"cost": 1}])
def test_a_call_of_the_wrong_shape_is_refused(ledger, fields):
    assert ledger.refused("record_usage", "nova", **{"id": "u1", "model": SONNET} | fields) == "invalid"


def test_an_agent_names_only_cards_and_deliveries_of_its_own_reach(ledger):
    given_cards(ledger, "c1")
    given_a_delivery(ledger, None)

    assert ledger.refused("record_usage", "orbit", id="u1", model=SONNET, card="c1") == "not_found"
    assert ledger.refused("record_usage", "orbit", id="u1", model=SONNET, delivery="d1") == "not_found"
    ledger.do("set_member", room="ops", account="orbit")
    assert ledger.refused("record_usage", "orbit", id="u1", model=SONNET, delivery="d1") == "forbidden"


def test_many_calls_at_once_pass_over_those_of_another_agent(ledger):
    use(ledger, "theirs", "orbit")
    use(ledger, "short", output=1)
    use(ledger, "same", output=9)

    calls = [{"id": id, "model": SONNET, "output": 9} for id in ("new", "theirs", "short", "same", "new")]
    result = ledger.do("record_calls", "nova", calls=calls)

    assert (result["added"], result["amended"], result["foreign"]) == (1, 1, ["theirs"])
    assert ledger.get(REPORT)["total"]["output"] == 27


def test_a_call_goes_to_the_deepest_card_that_its_session_was_working_on(ledger):
    given_work(ledger, "parent")
    ledger.advance(60)
    epoch = given_work(ledger, "child", parent="parent")
    given_work(ledger, "other")
    ledger.advance(60)
    ledger.do("finish_card", "nova", card="child", epoch=epoch, outcome="done")
    ledger.advance(60)

    times = {"before": "08:59:59", "first": "09:00:30", "second": "09:01:30", "third": "09:02:30"}
    for id, time in times.items():
        use(ledger, id, session="s1", at=f"2026-09-30T{time}Z")
    use(ledger, "elsewhere", session="s2")
    use(ledger, "not-mine", "orbit", session="s1")

    assert [card_of(ledger, id) for id in times] == [None, "parent", "child", "other"]
    assert (card_of(ledger, "elsewhere"), card_of(ledger, "not-mine")) == (None, None)


def test_commands_of_one_instant_count_in_their_order(ledger):
    use(ledger, "before", session="s1")
    epoch = given_work(ledger)
    use(ledger, "during", session="s1")
    ledger.do("finish_card", "nova", card="c1", epoch=epoch, outcome="done")
    use(ledger, "after", session="s1")

    assert [card_of(ledger, id) for id in ("before", "during", "after")] == [None, "c1", None]


def test_a_lapsed_lease_ends_the_work(ledger):
    ledger.do("create_card", "ana", id="c1", room="ops", title="c1", assignee="nova")
    ledger.do("start_card", "nova", card="c1", holder="s1", lease=60)
    ledger.advance(90)
    use(ledger, "during", session="s1", at="2026-09-30T09:00:59Z")
    use(ledger, "after", session="s1")

    assert (card_of(ledger, "during"), card_of(ledger, "after")) == ("c1", None)


def test_a_mirrored_history_takes_its_calls_in_whatever_order_it_arrives(ledger):
    for hour in ("01", "03", "05"):
        use(ledger, hour, session="s1", at=f"2026-09-29T{hour}:00:00Z")
    mirror(ledger, "m1", "done", at="2026-09-29T04:00:00Z")
    mirror(ledger, "m1", holder="s1", at="2026-09-29T02:00:00Z")

    assert [card_of(ledger, hour) for hour in ("01", "03", "05")] == [None, "m1", None]


def test_a_parent_that_arrives_later_deepens_its_sub_cards(ledger):
    mirror(ledger, "deep", holder="s1", parent="middle", at="2026-09-29T01:00:00Z")
    mirror(ledger, "shallow", holder="s1", parent="top", at="2026-09-29T02:00:00Z")
    use(ledger, session="s1")
    assert card_of(ledger) == "shallow"

    mirror(ledger, "middle", "queued", parent="top")

    assert card_of(ledger) == "deep"


@pytest.mark.parametrize(
    ("cards", "expected"), [(["c1"], "c1"), (["c1", None, "c1"], "c1"), (["c1", "c2"], None), ([None], None)]
)
def test_a_call_goes_to_the_only_card_of_its_delivery(ledger, cards, expected):
    given_cards(ledger, "c1", "c2")
    given_a_delivery(ledger, *cards)
    use(ledger, delivery="d1", session="s1")

    assert card_of(ledger) == expected


def test_a_named_card_beats_the_session_which_beats_the_delivery(ledger):
    given_cards(ledger, "named", "delivered")
    given_a_delivery(ledger, "delivered")
    given_work(ledger, "worked")
    ledger.do("cancel_card", "ana", card="named")
    use(ledger, "u1", delivery="d1", session="s1", card="named")
    use(ledger, "u2", delivery="d1", session="s1")

    assert (card_of(ledger, "u1"), card_of(ledger, "u2")) == ("named", "worked")


def test_reassigning_moves_one_sessions_calls_of_a_period_for_good(ledger):
    given_cards(ledger, "c1", "c2")
    for hour in ("01", "02", "03"):
        use(ledger, hour, session="s1", card="c1", at=f"2026-09-29T{hour}:00:00Z")
    use(ledger, "other", session="s2", at="2026-09-29T02:00:00Z")
    move = {"agent": "nova", "session": "s1", "card": "c2"}
    move |= {"since": "2026-09-29T02:00:00Z", "until": "2026-09-29T03:00:00Z"}

    assert ledger.do("reassign_usage", "ana", **move)["calls"] == 1
    assert ledger.repeat("reassign_usage", "ana", **move)["calls"] == 1
    use(ledger, "02", session="s1", card="c1", output=7)

    assert [card_of(ledger, id) for id in ("01", "02", "03", "other")] == ["c1", "c2", "c1", None]
    assert {card["card"]: card["own"]["output"] for card in ledger.get(REPORT)["cards"]} == {"c1": 0, "c2": 7}


def test_calls_with_no_session_can_be_reassigned_too(ledger):
    given_cards(ledger, "c1")
    use(ledger)
    ledger.do("reassign_usage", agent="nova", session=None, card="c1")

    assert card_of(ledger) == "c1"


@pytest.mark.parametrize("who", ["nova", "cho"])
def test_only_the_owner_or_the_service_reassigns(ledger, who):
    given_cards(ledger, "c1")

    assert ledger.refused("reassign_usage", who, agent="nova", session="s1", card="c1") == "forbidden"


def test_a_call_is_read_by_its_agent_the_owner_and_the_room_of_its_card(ledger):
    given_cards(ledger, "c1")
    use(ledger, "loose")
    use(ledger, "carded", card="c1")

    def readers(id):
        return {who for who in ("nova", "ana", "vic", "eve") if ledger.fetch(f"/v1/usage/{id}", who).status_code == 200}

    assert (readers("loose"), readers("carded")) == ({"nova", "ana"}, {"nova", "ana", "vic"})
