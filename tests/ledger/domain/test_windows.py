import pytest

from tests.support.steps import check, claim, due, given_a_delivery, ids, join, lane, open_window, report, wake


def assign(ledger, window, revision=0, actor="nova", **fields):
    return ledger.do("assign_window", actor, agent="nova", window=window, revision=revision, **fields)["revision"]


def close(ledger, window="w"):
    ledger.do("close_window", "nova", window=window, epoch=1)


def test_each_opening_raises_the_epoch(ledger):
    assert [open_window(ledger), open_window(ledger)] == [1, 2]
    ledger.do("close_window", "nova", window="w", epoch=2)
    assert open_window(ledger) == 3


def test_a_window_is_one_agents_for_good(ledger):
    assert ledger.refused("open_window", "ana", id="w") == "forbidden"
    open_window(ledger)

    for command in ("renew_window", "close_window"):
        assert ledger.refused(command, "orbit", window="w", epoch=1) == "not_found"
    assert ledger.refused("claim_wakes", "orbit", id="d1", window="w", epoch=1) == "not_found"
    assert ledger.fetch("/v1/windows/w/due", "orbit", epoch=1).status_code == 404
    close(ledger)
    assert ledger.refused("open_window", "orbit", id="w") == "id_conflict"


def test_a_window_lapses_unless_its_lease_is_renewed(ledger):
    ledger.do("open_window", "nova", id="w")
    ledger.advance(179)
    ledger.do("renew_window", "nova", window="w", epoch=1)

    ledger.advance(179)
    assert lane(ledger)["window"] == "w"
    ledger.advance(1)

    assert lane(ledger)["window"] is None


@pytest.mark.parametrize("end", [close, open_window, lambda ledger: ledger.advance(60)], ids=["close", "open", "lapse"])
def test_an_ended_epoch_is_stale_wherever_it_is_named(ledger, end):
    given_a_delivery(ledger, lease=60)

    end(ledger)

    assert ledger.refused("renew_window", "nova", window="w", epoch=1) == "stale_epoch"
    assert ledger.fetch("/v1/windows/w/due", "nova", epoch=1).json()["code"] == "stale_epoch"
    for id in ("d1", "d2"):
        assert ledger.refused("claim_wakes", "nova", id=id, window="w", epoch=1) == "stale_epoch"


def test_closing_again_is_safe_but_an_earlier_process_cannot_close_a_later_one(ledger):
    open_window(ledger)
    close(ledger)
    ledger.repeat("close_window", "nova", window="w", epoch=1)

    open_window(ledger)

    assert ledger.refused("close_window", "nova", window="w", epoch=1) == "stale_epoch"


def test_the_agent_its_owner_or_the_service_assigns_its_own_windows_in_its_own_rooms(ledger):
    open_window(ledger)
    open_window(ledger, "theirs", "orbit")
    join(ledger, "dev", "ana")
    fields = {"agent": "nova", "window": "w", "revision": 3}

    assert [assign(ledger, "w", n, actor) for n, actor in enumerate(["nova", "ana", None])] == [1, 2, 3]

    assert ledger.refused("assign_window", "cho", **fields) == "forbidden"
    assert ledger.refused("assign_window", "ana", **fields | {"window": "theirs"}) == "not_found"
    assert ledger.refused("assign_window", "ana", **fields | {"room": "dev"}) == "not_found"


def test_each_assignment_has_its_own_revision_and_a_stale_one_is_told_the_present(ledger):
    open_window(ledger)
    assert [assign(ledger, "w"), assign(ledger, None, 1), assign(ledger, "w", room="ops")] == [1, 2, 1]

    assert ledger.repeat("assign_window", "nova", agent="nova", window=None, revision=1)["revision"] == 2
    stale = ledger.post("assign_window", "nova", agent="nova", window="w", revision=1).json()

    assert (stale["status"], stale["code"], stale["revision"]) == (409, "stale_revision", 2)
    assert ledger.get("/v1/agents/nova")["assignments"] == [
        {"room": None, "window": None, "revision": 2},
        {"room": "ops", "window": "w", "revision": 1},
    ]


def test_a_lane_rings_the_rooms_window_then_the_default_then_attended_then_the_longest_online(ledger):
    join(ledger, "dev", "nova")
    for id in ("taken", "sentinel", "older", "newer", "default", "assigned"):
        open_window(ledger, id, kind="attended" if id in ("taken", "older", "newer") else "sentinel")
    assign(ledger, "taken", room="dev")
    assign(ledger, "default")
    assign(ledger, "assigned", room="ops")
    wake(ledger)

    for id in ("assigned", "default", "older", "newer", "sentinel"):
        assert (lane(ledger)["window"], due(ledger, id), due(ledger, "taken")) == (id, ["ops"], [])
        close(ledger, id)

    assert (lane(ledger)["window"], lane(ledger)["hold"]) == (None, "no_window")


def test_a_handoff_rings_nothing_twice_and_drops_nothing(ledger):
    given_a_delivery(ledger)
    open_window(ledger, "new")
    wake(ledger, "k2")

    assign(ledger, "new", room="ops")

    assert claim(ledger, "d2", "new") is None
    report(ledger, "accepted")
    check(ledger, True)
    assert claim(ledger, "d2", "w") is None
    assert ids(claim(ledger, "d2", "new")["wakes"]) == ["k2"]
