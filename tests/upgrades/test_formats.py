"""What any release stored opens whole, and gives the same inbox, audit and report."""

import json

import pytest

from ledger.store.schema import FORMAT
from tests.support.in_process import InProcess
from tests.upgrades.freeze import load
from tests.upgrades.samples import frozen, put_in_place
from tests.upgrades.story import CHANNEL_KEY

pytestmark = pytest.mark.parametrize("format", range(1, FORMAT + 1))


@pytest.fixture(autouse=True)
def channel_key(monkeypatch):
    monkeypatch.setenv("ATTENTION_CHANNEL_KEY", CHANNEL_KEY)


def fields_of(then, now):
    """`now`, less the fields and the action that were added since."""
    if isinstance(now, list) and "snooze_item" in now and "snooze_item" not in then:
        return now[:-1]
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: fields_of(then[name], value) for name, value in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [fields_of(*pair) for pair in zip(then, now, strict=True)]
    return now


def assert_same_as_then(format, database, clock):
    then = json.loads(frozen(format, "answers.json").read_bytes())
    events = [json.loads(line) for line in frozen(format, "export.jsonl").read_bytes().splitlines()[1:]]
    clock.move_to(then["at"])
    with InProcess(database, clock) as ledger:
        for path, answer in then["answers"].items():
            assert fields_of(answer, ledger.request("GET", path).json()) == answer, path
        kept = [(record.position, record.stream, record.at) for record in ledger.events()]
        assert kept == [(event["position"], event["stream"], event["at"]) for event in events]
        assert ledger.do("decide_permission", "ana", permission="p4", decision="denied")["position"] == len(events) + 1


def test_a_stored_ledger_opens_as_it_was(format, database, clock):
    put_in_place(format, database)

    assert_same_as_then(format, database, clock)


def test_an_export_restores_as_it_was(format, database, clock):
    load(frozen(format, "export.jsonl"), database)

    assert_same_as_then(format, database, clock)
