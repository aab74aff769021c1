import json
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from api.server.logs import JsonLines
from ledger.contract.directory import SetRoom
from ledger.domain.rules.rule import SERVICE
from ledger.domain.state.messages import Message
from projections import unread
from tests.support.driver import SERVICE_TOKEN
from tests.support.process import eventually


def metrics(ledger):
    families = text_string_to_metric_families(ledger.fetch("/metrics").text)
    return {sample.name: sample.value for family in families for sample in family.samples}


def test_metrics_say_what_is_waiting(ledger):
    ledger.do("open_window", "nova", id="w")
    ledger.do("post_message", "ben", id="m1", room="ops", text="first")
    ledger.do("claim_wakes", "nova", id="d1", window="w", epoch=1)
    ledger.do("report_delivery", "nova", delivery="d1", outcome="uncertain")
    ledger.do("post_message", "ben", id="m2", room="ops", text="second")
    ledger.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={})
    ledger.advance(42)

    found = metrics(ledger)

    assert found["attention_oldest_queued_wake_seconds"] == 42
    assert [found[f"attention_{name}"] for name in ("queued_wakes", "blocked_deliveries", "pending_permissions")] == [
        1
    ] * 3
    assert (found["attention_log_position"], found["attention_write_queue_depth"]) == (ledger.position, 0)
    assert found["attention_commit_seconds_count"] >= 7


def test_metrics_are_for_the_service_token_alone(ledger):
    assert ledger.http.get("/metrics").status_code == 401
    assert ledger.fetch("/metrics", token=ledger.token_for("cho")).status_code == 403


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_health_fails_and_commands_are_refused_once_the_writer_has_died(ledger):
    assert ledger.http.get("/healthz").status_code == 200

    ledger.service.writer_thread.submit([(SERVICE, SetRoom(room="last"))], lambda outcomes: 1 / 0)
    ledger.service.writer_thread._thread.join()

    assert ledger.http.get("/healthz").status_code == 503
    assert ledger.post("set_room", room="new").status_code == 503


def test_a_command_whose_fold_fails_does_not_fail_the_others_in_its_commit(ledger, monkeypatch):
    rows = unread._message_rows
    monkeypatch.setattr(unread, "_message_rows", lambda message: 1 / 0 if message.id == "bad" else rows(message))
    posts = [
        {"command": "post_message", "actor": "ben", "id": id, "room": "ops", "text": id} for id in ("a", "bad", "b")
    ]

    results = ledger.request("POST", "/v1/batch", json={"commands": posts}).json()["results"]

    assert [result["status"] for result in results] == [200, 500, 200]
    assert [record.stream for record in ledger.events() if record.stream.startswith(Message.KIND)] == [
        "message/a",
        "message/b",
    ]
    assert ledger.items("ana", "unread")[0]["count"] == 2
    assert ledger.http.get("/healthz").status_code == 200


def test_the_log_holds_an_errors_place_but_not_its_words():
    error = ValueError("the text of a private message")
    try:
        raise error
    except ValueError:
        record = logging.makeLogRecord({"msg": "A commit failed", "exc_info": (ValueError, error, error.__traceback__)})

    line = JsonLines().format(record)

    assert "private" not in line
    assert json.loads(line)["error"] == "builtins.ValueError"
    assert "test_operations.py" in json.loads(line)["stack"][0]


def test_shutdown_ends_streams_and_waits_and_logs_no_secret(server):
    token = server.token_for("ana")
    server.do("request_permission", "nova", id="p1", room="ops", tool="Bash", input={"command": "private words"})
    server.refused("post_message", "ana", id="m1", room="ops", text="private words", unknown=1)
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(server.fetch, "/v1/inbox/stream", token=token)
        poll = pool.submit(server.fetch, "/v1/permissions/p1", token=token, wait=60)
        eventually(lambda: metrics(server)["attention_open_waits"] == 2)

        server.stop()

        assert stream.result().text.startswith("event: inbox")
        assert poll.result().json()["state"] == "pending"
    log = server.log.read_text()
    assert [secret for secret in (token, SERVICE_TOKEN, "private words", '"level": "error"') if secret in log] == []


def test_retracted_text_leaves_sqlites_files_while_the_server_runs(local_server):
    files = Path(local_server.database).parent.glob
    local_server.do("post_message", "ben", id="m1", room="ops", text="hunter2-by-mistake " * 500, mentions=["nova"])
    assert any(b"hunter2" in file.read_bytes() for file in files("ledger.db*"))

    local_server.do("retract_message", "ben", message="m1")

    eventually(lambda: not any(b"hunter2" in file.read_bytes() for file in files("ledger.db*")))
