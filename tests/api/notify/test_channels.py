"""Registering channels, and keeping their URLs secret."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from api.notify.wording import outcome
from ledger.contract.pushes import PushView
from ledger.contract.values import as_time
from tests.support.receivers import HttpReceiver


def test_a_person_sees_only_their_own_channels_and_never_a_url(team, receiver):
    team.do("add_channel", "ana", id="c", url=f" ntfy://{receiver.address}/secret-topic\n", label="手机", language="zh")
    (channel,) = team.get("/v1/channels", "ana")["items"]
    assert channel == {
        "id": "c",
        "label": "手机",
        "service": "ntfy",
        "language": "zh",
        "at": "2026-09-30T09:00:00Z",
        "last_push": None,
        "key_missing": False,
    }
    assert team.get("/v1/channels", "ben")["items"] == []
    assert team.refused("remove_channel", "ben", channel="c") == "not_found"
    assert team.refused("test_channel", "ben", channel="c") == "not_found"


def test_adding_and_removing_are_safe_to_repeat(team, receiver):
    fields = {"id": "c", "url": f"ntfy://{receiver.address}/a"}
    team.do("add_channel", "ana", **fields)
    team.repeat("add_channel", "ana", **fields)
    assert team.refused("add_channel", "ben", **fields) == "id_conflict"
    assert team.refused("add_channel", "ana", **fields | {"id": "twin"}) == "id_conflict"
    team.do("remove_channel", channel="c")
    team.repeat("remove_channel", "ana", channel="c")
    assert team.refused("add_channel", "ana", **fields) == "id_conflict"
    assert team.refused("test_channel", "ana", channel="c") == "not_found"


def test_only_a_person_has_channels_and_at_most_ten(team, receiver):
    assert team.refused("add_channel", "nova", id="c", url=f"ntfy://{receiver.address}/a") == "forbidden"
    for n in range(10):
        team.do("add_channel", "ana", id=f"c{n}", url=f"ntfy://{receiver.address}/t{n}")
    assert team.refused("add_channel", "ana", id="more", url=f"ntfy://{receiver.address}/more") == "too_large"


def test_a_destination_that_is_not_allowed_is_refused_alone_or_in_a_batch(team, receiver):
    with HttpReceiver() as other:
        barred = {"actor": "ana", "id": "c", "url": f"ntfy://{other.address}/secret-topic"}
        answer = team.post("add_channel", **barred)
        allowed = barred | {"id": "d", "url": f"ntfy://{receiver.address}/a"}
        commands = [{"command": "add_channel", **each} for each in (barred, allowed)]
        results = team.request("POST", "/v1/batch", json={"commands": commands}).json()["results"]
    assert (answer.status_code, [each["status"] for each in results]) == (422, [422, 200])
    assert "ATTENTION_PUSH_ALLOW" in answer.text
    assert "secret-topic" not in answer.text
    assert other.received == []


def test_others_are_served_while_a_url_is_being_checked(team, monkeypatch):
    begun, served = threading.Event(), threading.Event()

    def as_slow_as_the_first_import(*_):
        begun.set()
        assert served.wait(30)

    monkeypatch.setattr("api.notify.destinations.destination", as_slow_as_the_first_import)
    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(team.do, "add_channel", "ana", id="c", url="ntfy://127.0.0.1/a")
        assert begun.wait(30)
        team.do("post_message", "ben", id="m1", room="ops", text="hello")
        served.set()
        adding.result()


def test_the_allow_list_is_checked_again_at_sending(team, phone, settings):
    settings(push_allow="none")
    team.restart()
    team.ask()
    team.wait(600)
    assert phone() == []
    assert [(each.cause, each.retry_in) for each in team.outcomes()] == [("not_allowed", None)]


def test_a_redirect_is_not_followed(team, phone, receiver):
    with HttpReceiver() as other:
        receiver.statuses, receiver.headers = [307], {"Location": f"http://{other.address}/"}
        team.do("test_channel", "ana", channel="phone")
        team.wait(1)
    assert other.received == []
    assert [(each.cause, each.status) for each in team.outcomes()] == [("refused", 307)]


def test_a_trial_is_sent_at_once_and_pressing_twice_sends_one(team, phone):
    push = team.do("test_channel", "ana", channel="phone")["push"]
    assert team.do("test_channel", "ana", channel="phone")["push"] == push
    team.flush()
    assert phone() == ["Pushes work"]
    last = team.get("/v1/channels", "ana")["items"][0]["last_push"]
    assert (last["id"], last["state"]) == (push, "sent")


def test_a_url_is_in_no_log_line_or_table_and_its_encrypted_form_leaves_with_its_channel(team, phone, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.statuses, receiver.answer = [403], b'{"error": "secret-topic is forbidden"}'
    team.ask()
    team.wait(30)
    assert "refused, status 403" in caplog.text
    feed = team.fetch("/v1/events").text
    assert "channel.added" in feed
    assert "secret-topic" not in caplog.text + feed

    def tables_that_hold(text):
        database = team.service.log.database
        with database.reading() as session:
            tables = database.table_names(session) - {"log"}
            return [name for name in tables if text in repr(session.query(f"SELECT * FROM {name}"))]

    (encrypted,) = [each.event.encrypted_url for each in team.events() if each.event.TYPE == "channel.added"]
    assert (tables_that_hold("secret-topic"), tables_that_hold(encrypted)) == ([], ["stored_events"])
    assert encrypted not in feed
    team.do("remove_channel", "ana", channel="phone")
    assert tables_that_hold(encrypted) == []


def test_a_channels_language_changes_for_its_next_push(team, phone):
    assert team.refused("set_channel_language", "ana", channel="phone", language="xx") == "invalid"
    team.do("set_channel_language", "ana", channel="phone", language="zh")
    team.repeat("set_channel_language", "ana", channel="phone", language="zh")
    team.ask()
    team.wait(5)

    assert [title.isascii() for title in phone()] == [False]


@pytest.mark.parametrize(("status", "said"), [(403, "its token"), (429, "no more pushes"), (500, "fault of its own")])
def test_a_receivers_status_is_explained_by_its_kind(status, said):
    assert said in outcome(PushView(id="p", state="failed", cause="refused", status=status, at=as_time(0)), "en")
