"""An event names the event that it follows from, and the request that brought it."""

import json
import logging

import pytest

from api.server.logs import JsonLines
from ledger.domain.rules import registry
from ledger.domain.rules.rule import Caller
from tests.support.driver import SERVICE_TOKEN
from tests.support.steps import ask, check, given_a_delivery, say

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def feed(ledger, after):
    headers = {"Authorization": f"Bearer {SERVICE_TOKEN}"}
    return ledger.http.get("/v1/events", params={"after": after}, headers=headers).json()["events"]


def test_a_wake_names_its_message(ledger):
    start = ledger.position
    say(ledger, "m1", mentions=["nova"])
    say(ledger, "m2", mentions=["nova"])
    events = feed(ledger, start)
    messages = [each for each in events if each["type"] == "message.posted"]
    assert [each["cause"] for each in messages] == [None, None]
    wakes = [each for each in events if each["type"] == "wake.queued"]
    assert [each["cause"] for each in wakes] == [each["position"] for each in messages]


def test_a_long_cascade_names_its_command_in_every_commit(ledger, monkeypatch):
    for n in range(12):
        say(ledger, f"m{n}", mentions=["nova"])
    monkeypatch.setattr("ledger.domain.rules.cascades.WORK_AT_ONCE", 4)
    start = ledger.position
    ledger.do("remove_member", room="ops", account="nova")
    first, *rest = feed(ledger, start)
    assert sum(each["type"] == "cascade.advanced" for each in rest) > 2
    assert {each["cause"] for each in rest} == {first["position"]}


@pytest.mark.parametrize(
    ("headers", "kept"),
    [
        ({"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01", "X-Request-Id": "r-1"}, TRACE),
        ({"traceparent": "nonsense", "X-Request-Id": "r-1"}, "r-1"),
        ({"X-Request-Id": "x" * 129}, None),
        ({}, None),
    ],
)
def test_a_requests_id_is_kept_on_its_events_and_no_others(local_server, headers, kept):
    start = len(feed(local_server, 0))
    local_server.http.headers.update(headers)
    say(local_server, "m1", mentions=["nova"])
    local_server.http.headers.clear()
    middle = len(feed(local_server, 0))
    say(local_server, "m2")
    traces = [each["trace"] for each in feed(local_server, start)]
    assert traces == [kept] * (middle - start) + [None] * (len(traces) - middle + start)
    assert middle - start > 1


def test_the_log_line_of_a_failed_command_has_its_trace(ledger, monkeypatch, caplog):
    monkeypatch.setattr(registry, "decide", lambda *_: 1 / 0)
    with caplog.at_level(logging.ERROR):
        ledger.arrive_together((Caller(trace="r-7"), [{"command": "revoke_token", "id": "t"}]))
    assert [json.loads(JsonLines().format(each)).get("trace") for each in caplog.records] == [None, "r-7"]


def test_a_request_names_the_claim_of_the_turn_that_made_it(ledger):
    given_a_delivery(ledger, "accepted")
    check(ledger, True)
    ask(ledger, "during")
    ledger.do("finish_turn", "nova", delivery="d1", outcome="done")
    ask(ledger, "after")
    events = feed(ledger, 0)
    (claim,) = (each["position"] for each in events if each["type"] == "delivery.claimed")
    assert [each["cause"] for each in events if each["type"] == "permission.requested"] == [claim, None]
