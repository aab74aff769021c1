"""The event feed, its stream, and the page that lists the event types."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import httpx2
import pytest

from ledger.client import Client, audit
from ledger.domain.rules.registry import EVENTS
from projections.audit.feed import public_fields
from tests.api.audit import events_page
from tests.api.audit.scenes import consume, in_flight, join, wake
from tests.support.driver import SERVICE_TOKEN


def feed(ledger, **params):
    return ledger.get("/v1/events", **params)["events"]


def test_an_event_names_its_streams_ids_and_gives_its_times_as_text(ledger):
    start = ledger.position
    ledger.do("post_message", "nova", id="m1", room="ops", text="done", at="2020-01-02T11:04:05+08:00")
    ledger.do("remove_member", room="ops", account="vic")
    posted, removed = feed(ledger, after=start)
    assert (posted["data"]["message"], posted["data"]["sent_at"], posted["actor"]) == (
        "m1",
        "2020-01-02T03:04:05Z",
        "nova",
    )
    assert removed == {
        "position": start + 2,
        "at": "2026-09-30T09:00:00Z",
        "type": "member.removed",
        "actor": None,
        "stream": "member/ops/vic",
        "cause": None,
        "trace": None,
        "data": {"room": "ops", "account": "vic"},
    }


def test_it_shows_no_digest_and_no_retracted_text(ledger):
    ledger.token_for("ana")
    ledger.do("post_message", "ben", id="m1", room="ops", text="swordfish")
    ledger.do("retract_message", "ben", message="m1")
    (issued,) = [record.event for record in ledger.events() if record.event.TYPE == "token.issued"]
    shown = json.dumps(feed(ledger))
    assert "token.issued" in shown
    assert issued.digest not in shown
    assert "swordfish" not in shown


def test_no_event_type_shows_a_field_that_is_named_like_a_secret():
    shown = [f"{name}.{field}" for name, event in EVENTS.items() for field in public_fields(event)]
    assert [each for each in shown if each.endswith(("digest", "url", "secret", "password"))] == [
        "room.set.url"
    ]  # a link


@pytest.mark.parametrize("path", ["/v1/events", "/v1/events/stream"])
def test_it_is_for_the_service_alone(ledger, path):
    assert ledger.fetch(path, "cho").status_code == ledger.fetch(path, token=ledger.token_for("ana")).status_code == 403


@pytest.mark.parametrize("filters", [{}, {"type": "member"}])
def test_pages_join_up_in_both_directions(ledger, filters):
    everything, onward, backward = feed(ledger, **filters), [], []
    page = {"position": 0, "more": True}
    while page["more"]:
        page = ledger.get("/v1/events", after=page["position"], limit=2, **filters)
        onward += page["events"]
    assert page["position"] == ledger.position
    page = {"position": ledger.position + 1, "more": True}
    while page["more"]:
        page = ledger.get("/v1/events", before=page["position"], limit=2, **filters)
        backward[:0] = page["events"]
    assert len(everything) > 4
    assert onward == backward == everything


def test_a_page_of_very_large_events_is_short_and_says_that_there_is_more(ledger):
    start = ledger.position
    for n in range(4):
        ledger.do("request_permission", "nova", id=f"p{n}", room="ops", tool="Write", input={"text": "x" * 2_000_000})
    page = ledger.get("/v1/events", after=start)
    assert (len(page["events"]), page["position"], page["more"]) == (2, start + 2, True)


def test_filters_find_the_events_that_do_not_repeat_their_agent_or_room(ledger):
    join(ledger, "lab", "orbit", "ben")
    ledger.advance(60)
    in_flight(ledger)
    ledger.do("post_message", "ben", id="m1", room="lab", text="hello")
    ledger.advance(60)
    consume(ledger)

    def found(**filters):
        return [event["type"] for event in feed(ledger, **{"since": "2026-09-30T09:01:00Z"} | filters)]

    assert found(agent="orbit") == found(room="lab") == ["message.posted", "wake.queued"]
    assert found(agent="nova", type=["delivery.c*", "window"]) == [
        "window.opened", "delivery.claimed", "delivery.checked", "delivery.consumed"
    ]  # fmt: skip
    assert found(by="ben", room="ops") == ["wake.queued"]
    assert found(id="w1", until="2026-09-30T09:02:00Z") == ["wake.queued", "delivery.claimed", "wake.claimed"]
    assert ledger.fetch("/v1/events", type="delivry").status_code == 422


def test_an_event_that_cannot_be_read_is_named_and_not_skipped(ledger):
    wake(ledger)
    with ledger.service.log.database.writing() as session:
        session.execute("UPDATE stored_events SET topic = 'wake.invented' WHERE originator_id = 'wake/w1'")
    for filters in ({}, {"type": "wake"}):
        assert f"position {ledger.position} " in ledger.fetch("/v1/events", **filters).json()["detail"]


def test_a_follower_misses_nothing_while_others_write(server):
    start = feed(server)[-1]["position"]

    def post(writer):
        for n in range(40):
            server.do("post_message", "nova", id=f"{writer}-{n}", room="ops", text="hello")

    with Client(server.url, SERVICE_TOKEN) as client, ThreadPoolExecutor(4) as writers:
        posting = writers.map(post, range(4))
        streamed = [event.position for event in islice(client.stream(audit.event_stream()), start + 160)]
        list(posting)
    assert streamed == list(range(1, start + 161))


def test_the_stream_resumes_after_last_event_id(local_server):
    headers = {"Authorization": f"Bearer {SERVICE_TOKEN}", "Last-Event-ID": "7"}
    with local_server.http.stream("GET", "/v1/events/stream?after=2", headers=headers) as response:
        first = next(iter(httpx2.EventSource(response)))
    assert (first.id, json.loads(first.data)) == ("8", feed(local_server, after=7)[0])


def test_the_docs_list_every_event_type_and_its_fields():
    written = events_page.PAGE.read_text(encoding="utf-8")
    assert written == events_page.updated(written), "run: python -m tests.api.audit.events_page"
    assert [name for name, event in EVENTS.items() if not event.__doc__] == []
