"""The library's own ways of reading work on this log, and agree with the loader that the server uses."""

import re
from pathlib import Path

import pytest
from eventsourcing.application import AggregateNotFoundError

from ledger.domain.model import Event
from ledger.store.log import SNAPSHOT_EVERY
from ledger.store.records import decoder
from tests.support.steps import ask, given_a_delivery, make_card, say, set_policy, start_card


@pytest.fixture
def busy(ledger):
    given_a_delivery(ledger, "accepted")
    ask(ledger)
    make_card(ledger)
    start_card(ledger)
    for n in range(SNAPSHOT_EVERY * 2 + 3):
        set_policy(ledger, debounce=n + 1)
    return ledger


def test_the_repository_agrees_with_the_loader_at_every_version(busy):
    log, records = busy.service.log, busy.events()
    assert log.recorder.max_notification_id() == len(records)
    assert any(next(log.snapshots.get(record.stream), None) for record in records)
    for record in records:
        with log.database.reading() as session:
            loaded = log.load(session, [record.stream], record.position).found[record.stream]
        assert loaded == (record.version, log.repository.get(record.stream, version=record.version))
    with pytest.raises(AggregateNotFoundError):
        log.repository.get("wake/none")


def test_the_event_store_and_the_notification_log_give_the_logs_records(busy):
    log, records = busy.service.log, busy.events()
    assert [log.mapper.to_domain_event(each) for each in log.notification_log["1,1000"].items] == records
    policy = [each for each in records if each.stream == "policy/nova"]
    assert list(log.events.get("policy/nova")) == policy
    assert list(log.events.get("policy/nova", gt=2, lte=9, desc=True, limit=3)) == policy[8:5:-1]


def test_the_example_in_the_docs_counts_wakes(ledger):
    for id in ("m1", "m2"):
        say(ledger, id, mentions=["nova"])
    page = (Path(__file__).parents[3] / "docs" / "events.md").read_text()
    names = {"where": ledger.database}
    exec(re.search(r"```python\n(from collections.*?)```", page, re.S)[1], names)
    assert names["wakes"] == {"nova": 2}


class Renamed(Event, frozen=True):
    class_version = 3
    names: tuple[str, ...]

    @staticmethod
    def upcast_v1_v2(fields):
        fields["name"] = fields.pop("title")

    @staticmethod
    def upcast_v2_v3(fields):
        fields["names"] = [fields.pop("name")]


@pytest.mark.parametrize(
    "stored", ['{"title": "a"}', '{"name": "a"}, "class_version": 2', '{"names": ["a"]}, "class_version": 3']
)
def test_an_older_shape_of_an_event_is_upcast(stored):
    assert decoder(Renamed)(f'{{"at": 1, "actor": null, "data": {stored}}}'.encode()).data == Renamed(("a",))
