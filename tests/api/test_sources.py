"""Numbered batches: each command runs once, however often and however late it is sent."""

import pytest

from ledger.client import Client, Refusal
from ledger.contract.directory import RemoveMember, SetMember
from ledger.contract.messages import PostMessage
from ledger.contract.sources import Repeated
from tests.support.driver import SERVICE_TOKEN

REJOIN = [
    {"command": "remove_member", "room": "ops", "account": "ben"},
    {"command": "set_member", "room": "ops", "account": "ben"},
    {"command": "post_message", "actor": "ana", "id": "m1", "room": "ops", "text": "hi", "mentions": ["ben"]},
]
REPEATED = {"status": 200, "repeated": True}


def send(ledger, first, commands, token=SERVICE_TOKEN, source="hoop"):
    return ledger.request("POST", "/v1/batch", token, json={"source": source, "first": first, "commands": commands})


def results(ledger, *given, **options):
    return send(ledger, *given, **options).json()["results"]


def test_a_repeat_runs_nothing_even_after_a_restart(ledger):
    assert [each["status"] for each in results(ledger, 1, REJOIN)] == [200] * 3
    position = ledger.position
    ledger.restart()

    assert (results(ledger, 1, REJOIN), ledger.position) == ([REPEATED] * 3, position)
    assert ledger.items("ben", "unread")[0]["mentions"] == 1
    assert (ledger.get("/v1/sources/hoop"), ledger.get("/v1/sources/other")) == ({"next": 4}, {"next": 1})


def test_a_batch_that_overlaps_runs_only_its_new_commands_and_one_past_the_next_runs_nothing(ledger):
    results(ledger, 1, REJOIN[:1])
    early = send(ledger, 3, REJOIN[2:])
    assert (early.status_code, early.json()["code"], early.json()["next"]) == (409, "out_of_order", 2)

    assert ["repeated" in each for each in results(ledger, 1, REJOIN)] == [True, False, False]


@pytest.mark.parametrize(
    "bad", [{"command": "set_member", "room": "later", "account": "ben"}, {"command": "set_room"}, {"command": "x"}, 7]
)
def test_a_refused_command_uses_up_its_number_and_keeps_its_refusal(ledger, bad):
    refusal, _ = results(ledger, 1, [bad, {"command": "set_room", "room": "later"}])

    assert refusal["status"] in (404, 422)
    assert results(ledger, 1, [REJOIN[0], REJOIN[0]]) == [refusal, REPEATED]
    assert ledger.get("/v1/rooms/later")["members"] == []


def test_a_source_belongs_to_its_token_s_account(ledger):
    token, read = ledger.token_for("ben"), [{"command": "mark_read", "room": "ops"}]
    results(ledger, 1, REJOIN)

    assert "repeated" not in results(ledger, 1, read, token=token)[0]
    assert ledger.get("/v1/sources/hoop", token=token) == {"next": 2}
    position = ledger.token_for("cho", read_only=True), ledger.position
    assert (results(ledger, 1, read, token=position[0])[0]["status"], ledger.position) == (403, position[1])


@pytest.mark.parametrize("fields", [{"source": "a"}, {"first": 1}, {"source": "a", "first": 0}, {"sorce": "a"}])
def test_half_a_number_is_refused(ledger, fields):
    assert ledger.request("POST", "/v1/batch", json={"commands": REJOIN, **fields}).status_code == 422


def test_the_client_s_own_repeat_is_safe_and_still_gives_the_wakes(local_server):
    post = PostMessage(actor="ana", id="m1", room="ops", text="hi", mentions=("ben", "nova"))
    with Client(local_server.url, SERVICE_TOKEN) as client:
        lost = [Refusal("unavailable", "The answer was lost.")]

        def lose_the_first_answer(_):
            if lost:
                raise lost.pop()

        client._http.event_hooks["response"].append(lose_the_first_answer)
        *rejoined, posted = client.send_all(
            [RemoveMember(room="ops", account="ben"), SetMember(room="ops", account="ben"), post]
        )

    assert ([type(each) for each in rejoined], [wake.agent for wake in posted.wakes]) == ([Repeated] * 2, ["nova"])
    assert local_server.items("ben", "unread")[0]["mentions"] == 1


def test_an_unknown_query_parameter_is_refused(ledger):
    for answer in (
        ledger.fetch("/v1/wakes", stat="queued"),
        ledger.fetch("/v1/reports/weekly", stat="queued"),
        ledger.request("POST", "/v1/commands/pause_all?stat=1", json={"paused": True}),
    ):
        assert (answer.status_code, answer.json()["detail"]) == (422, "stat: unknown query parameter; leave it out.")
