from api.server.housekeeping import erase_old
from ledger.domain.rules.retention import ErasePermissionInputs
from tests.support.process import ServerProcess, eventually

DAY = 86400
ASKED = {"room": "ops", "tool": "Bash", "input": {"command": "login --password hunter2"}, "expires_in": 365 * DAY}


def sweep(ledger):
    ledger.http.portal.call(erase_old, ledger.service, ErasePermissionInputs, 90)


def test_a_settled_input_is_erased_from_the_log_after_ninety_days(ledger):
    ledger.do("request_permission", "nova", id="p1", **ASKED)
    answer = {"decision": "approved", "updated_input": {"command": "hunter2"}, "answers": {"hunter2?": "yes"}}
    ledger.do("decide_permission", "ana", permission="p1", message="go on", **answer)

    ledger.advance(90 * DAY - 1)
    sweep(ledger)
    assert ledger.get("/v1/permissions/p1")["input"] == ASKED["input"]
    ledger.advance(1)
    sweep(ledger)

    erased = ledger.get("/v1/permissions/p1")
    assert (erased["erased"], erased["input"], erased["updated_input"], erased["answers"]) == (True, {}, None, None)
    assert (erased["tool"], erased["decision"], erased["decided_by"]) == ("Bash", "approved", "ana")
    assert "hunter2" not in repr(ledger.events())
    ledger.repeat("request_permission", "nova", id="p1", **ASKED)


def test_a_pending_input_is_kept_however_old_and_a_backlog_is_cleared_whole(ledger):
    ask = [{"command": "request_permission", "actor": "nova", "id": f"p{n}", **ASKED} for n in range(51)]
    ledger.batch(ask + [{"command": "withdraw_permission", "actor": "nova", "permission": f"p{n}"} for n in range(50)])

    ledger.advance(100 * DAY)
    sweep(ledger)

    kept = [each["id"] for each in ledger.get("/v1/permissions", limit=100)["items"] if each["input"]]
    assert kept == ["p50"]


def test_a_running_server_erases_with_nobody_calling(sqlite_database, tmp_path):
    with ServerProcess(sqlite_database, tmp_path, ATTENTION_KEEP_INPUTS_DAYS="0.000001") as server:
        server.given_a_team().do("request_permission", "nova", id="p1", **ASKED)
        server.do("withdraw_permission", "nova", permission="p1")

        assert eventually(lambda: server.get("/v1/permissions/p1")["erased"])
