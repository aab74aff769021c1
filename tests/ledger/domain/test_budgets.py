import pytest

from tests.support.process import ServerProcess
from tests.support.usage import mirror, use

A_DOLLAR_FIFTY = {"output": 100_000}


def given_a_budget(ledger, limit="2"):
    """Ben's card `top`, with a sub-card `sub`; nova has taken both their wakes."""
    ledger.do("create_card", "ben", id="top", room="ops", title="Migration", assignee="nova")
    ledger.do("create_card", "ben", id="sub", room="ops", title="Schema", assignee="nova", parent="top")
    ledger.do("set_card_budget", "ben", card="top", limit_usd=limit)
    ledger.do("open_window", "nova", id="win", lease=10_000)
    assert len(take(ledger, "first")) == 2


def pass_it(ledger, card="sub"):
    use(ledger, "u1", card=card, **A_DOLLAR_FIFTY)
    use(ledger, "u2", card=card, **A_DOLLAR_FIFTY)


def wake(ledger, id, card=None):
    ledger.do("request_wake", "cho", id=id, room="ops", agent="nova", text=id, card=card)


def claim(ledger, id):
    delivery = ledger.do("claim_wakes", "nova", id=id, window="win", epoch=1)["delivery"]
    return [each["id"] for each in delivery["wakes"]] if delivery else []


def take(ledger, id):
    if wakes := claim(ledger, id):
        ledger.do("check_consumption", "nova", delivery=id, consumed=True)
    return wakes


def shown_to(ledger):
    people = ("ana", "ben", "cho", "vic", "eve")
    return {who for who in people for item in ledger.items(who, "stalled_card") if item["reason"] == "over_budget"}


def due(ledger):
    return ledger.get("/v1/windows/win/due", epoch=1)["rooms"]


def test_passing_a_budget_shows_to_the_creator_and_the_agents_owner(ledger):
    given_a_budget(ledger)
    use(ledger, "u1", card="top", **A_DOLLAR_FIFTY)
    assert shown_to(ledger) == set()

    use(ledger, "u2", card="sub", **A_DOLLAR_FIFTY)

    assert shown_to(ledger) == {"ana", "ben"}
    (item,) = ledger.items("ben", "stalled_card")
    assert (item["ref"], item["preview"], item["actions"]) == ("top", "Migration", ["set_card_budget", "snooze_item"])
    card = ledger.get("/v1/cards/top")
    assert (card["budget_usd"], card["stalled"]) == ("2", "over_budget")


def test_reaching_a_budget_exactly_does_not_pass_it(ledger):
    given_a_budget(ledger, "3.00")
    pass_it(ledger)

    assert shown_to(ledger) == set()


def test_a_passed_budget_holds_the_cards_wakes_and_no_others(ledger):
    given_a_budget(ledger)
    wake(ledger, "before", "sub")
    pass_it(ledger)
    wake(ledger, "after", "top")

    assert (due(ledger), take(ledger, "d1")) == ([], [])
    assert [item["reason"] for item in ledger.items("ana", "queued_input")] == ["card_budget"]
    assert ledger.get("/v1/agents/nova")["lanes"][0]["hold"] == "card_budget"

    wake(ledger, "chat")
    assert [item["reason"] for item in ledger.items("ana", "queued_input")] == ["due"]
    assert (due(ledger), take(ledger, "d2")) == (["ops"], ["chat"])
    assert ledger.get("/v1/wakes/before")["state"] == "queued"


@pytest.mark.parametrize("limit", ["3.01", 10, None])
def test_raising_or_lifting_the_limit_releases_the_wakes(ledger, limit):
    given_a_budget(ledger)
    pass_it(ledger)
    wake(ledger, "w1", "sub")

    ledger.do("set_card_budget", "ana", card="top", limit_usd=limit)

    assert (shown_to(ledger), due(ledger), take(ledger, "d1")) == (set(), ["ops"], ["w1"])


def test_a_raise_only_never_lowers_a_limit_nor_sets_one_that_was_lifted(ledger):
    given_a_budget(ledger, "10")

    assert ledger.refused("set_card_budget", "ana", card="top", limit_usd="9.9", raise_only=True) == "stale_revision"
    for limit in ("10", "11", None):
        ledger.do("set_card_budget", "ana", card="top", limit_usd=limit, raise_only=True)
    assert ledger.refused("set_card_budget", "ana", card="top", limit_usd="99", raise_only=True) == "stale_revision"


def test_a_raise_that_is_too_small_or_a_dismissal_releases_nothing(ledger):
    given_a_budget(ledger)
    pass_it(ledger)
    wake(ledger, "w1", "sub")

    ledger.do("set_card_budget", "ana", card="top", limit_usd="2.99")
    ledger.repeat("set_card_budget", "ana", card="top", limit_usd="2.990")
    ledger.do("dismiss_card", "ben", card="top")
    ledger.restart()

    assert (shown_to(ledger), take(ledger, "d1")) == ({"ana", "ben"}, [])


def test_each_passed_budget_above_a_wake_must_be_raised(ledger):
    given_a_budget(ledger)
    pass_it(ledger)
    ledger.do("set_card_budget", "ben", card="sub", limit_usd="1")
    wake(ledger, "w1", "sub")

    ledger.do("set_card_budget", "ben", card="sub", limit_usd=None)

    assert take(ledger, "d1") == []


def test_a_wake_that_comes_back_refused_is_held_too(ledger):
    given_a_budget(ledger)
    wake(ledger, "w1", "sub")
    assert claim(ledger, "d1") == ["w1"]
    pass_it(ledger)

    ledger.do("report_delivery", "nova", delivery="d1", outcome="refused")
    ledger.advance(60)

    assert take(ledger, "d2") == []


def test_a_held_wake_goes_overdue_under_its_own_hold(ledger):
    given_a_budget(ledger)
    pass_it(ledger)
    wake(ledger, "w1", "sub")
    ledger.advance(301)

    assert [each.event.hold for each in ledger.events() if each.event.TYPE == "wake.overdue"] == ["card_budget"]


@pytest.mark.parametrize(
    ("command", "fields"), [("remove_member", {"room": "ops", "account": "nova"}), ("cancel_card", {"card": "top"})]
)
def test_a_held_wake_is_cancelled_with_its_cause(ledger, command, fields):
    given_a_budget(ledger)
    pass_it(ledger)
    wake(ledger, "w1", "sub")

    ledger.do(command, **fields)

    assert ledger.get("/v1/wakes/w1")["state"] == "cancelled"
    assert ledger.items("ana", "queued_input") == []
    assert bool(shown_to(ledger)) == (command == "remove_member")


def test_moving_the_usage_away_releases_the_card(ledger):
    given_a_budget(ledger)
    pass_it(ledger)
    ledger.do("create_card", "ana", id="other", room="ops", title="Other")

    ledger.do("reassign_usage", "ana", agent="nova", session=None, card="other")

    assert shown_to(ledger) == set()


def test_no_agent_sets_a_budget_even_on_its_own_card_or_as_admin(ledger):
    ledger.do("set_member", room="ops", account="nova", role="admin")
    ledger.do("create_card", "nova", id="c1", room="ops", title="Mine", assignee="nova")

    def answer(who):
        return ledger.post("set_card_budget", who, card="c1", limit_usd="5").status_code

    expected = {"nova": 403, "ben": 403, "vic": 403, "eve": 404, "ana": 200, "cho": 200, None: 200}
    assert {who: answer(who) for who in expected} == expected


@pytest.mark.parametrize("limit", [-1, "1e3", "NaN", "$5", True, "0.0000001"])
def test_a_limit_is_a_plain_decimal(ledger, limit):
    assert ledger.refused("set_card_budget", card="c1", limit_usd=limit) == "invalid"


def test_a_card_with_no_agent_shows_to_the_owner_of_the_one_that_spent(ledger):
    ledger.do("create_card", "ben", id="c1", room="ops", title="Epic")
    pass_it(ledger, "c1")
    ledger.do("remove_member", room="ops", account="ana")

    ledger.do("set_card_budget", "cho", card="c1", limit_usd=1)

    assert shown_to(ledger) == {"ana", "ben", "cho"}
    ledger.do("set_card_budget", "ana", card="c1", limit_usd=5)
    assert shown_to(ledger) == set()


def test_a_mirrored_card_keeps_its_budget_and_holds_what_is_moved_under_it(ledger):
    ledger.do("open_window", "nova", id="win")
    mirror(ledger, "m1")
    mirror(ledger, "m2")
    ledger.do("set_card_budget", card="m1", limit_usd=2)
    pass_it(ledger, "m2")
    wake(ledger, "w1", "m2")

    mirror(ledger, "m2", parent="m1")
    mirror(ledger, "m1", title="Renamed")
    assert (shown_to(ledger), due(ledger)) == ({"ana"}, [])

    mirror(ledger, "m1", "done")
    assert (shown_to(ledger), due(ledger)) == (set(), ["ops"])


def test_a_call_that_grows_is_charged_only_once(ledger):
    given_a_budget(ledger)
    for output in (90_000, 100_000, 130_000):
        use(ledger, card="sub", output=output)
    assert shown_to(ledger) == set()

    use(ledger, card="sub", output=140_000)

    assert shown_to(ledger) == {"ana", "ben"}


def test_calls_through_two_servers_add_up(postgres_database, tmp_path):
    with ServerProcess(postgres_database, tmp_path) as one, ServerProcess(postgres_database, tmp_path) as other:
        given_a_budget(one.given_a_team())
        use(other, "u1", card="sub", **A_DOLLAR_FIFTY)
        use(one, "u2", card="sub", **A_DOLLAR_FIFTY)

        assert shown_to(other) == {"ana", "ben"}
