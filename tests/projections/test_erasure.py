import pytest

from api.server.housekeeping import erase_old
from ledger.domain.rules.retention import ErasePermissionInputs
from tests.support.steps import claim, open_window, report, say

SECRET = "the-code-word-is-marmalade"


@pytest.fixture(autouse=True)
def a_snapshot_after_each_event(monkeypatch):
    monkeypatch.setattr("ledger.store.log.SNAPSHOT_EVERY", 1)


def tables_holding(ledger, text):
    database = ledger.service.log.database
    with database.reading() as session:
        return {name for name in database.table_names(session) if text in repr(session.query(f"SELECT * FROM {name}"))}


def everything_shown(ledger):
    paths = ("inbox", "wakes", "deliveries", "rooms/ops/messages")
    return repr([ledger.get(f"/v1/{path}", who) for path in paths for who in ("ana", "ben", "nova")])


@pytest.mark.parametrize("its_wake", ["queued", "accepted", "uncertain"])
def test_a_retracted_text_is_gone_from_every_table_and_every_answer(ledger, its_wake):
    open_window(ledger)
    say(ledger, "m1", text=SECRET, mentions=["nova", "ana"])
    if its_wake != "queued":
        claim(ledger)
        report(ledger, its_wake)
    assert "stored_events" in tables_holding(ledger, SECRET)
    assert SECRET in everything_shown(ledger)

    ledger.do("retract_message", "ben", message="m1")

    assert tables_holding(ledger, SECRET) == set()
    assert SECRET not in everything_shown(ledger) + repr(claim(ledger))


def test_a_requests_erased_input_is_gone_from_every_table(ledger):
    ledger.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={"command": SECRET})
    ledger.do("decide_permission", "ana", permission="p1", decision="approved", updated_input={"command": SECRET})
    assert "snapshots" in tables_holding(ledger, "snapshot.account")

    ledger.http.portal.call(erase_old, ledger.service, ErasePermissionInputs, 0)

    assert tables_holding(ledger, SECRET) == set()


def test_a_text_that_is_posted_and_retracted_in_one_commit_is_never_kept(ledger):
    ledger.batch(
        [
            {"command": "post_message", "actor": "ben", "id": "m1", "room": "ops", "text": SECRET},
            {"command": "retract_message", "message": "m1"},
        ]
    )

    assert tables_holding(ledger, SECRET) == set()
