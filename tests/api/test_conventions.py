import json
import random
from urllib.parse import quote

import pytest

from ledger.domain.rules.registry import RULES
from tests.support.driver import SERVICE_TOKEN
from tests.support.steps import DEPLOY, ask, claim, given_a_delivery, ids, join, make_card, say, start_card, wake

POST = {"id": "m1", "room": "ops", "text": "hello"}
LISTS = ["rooms", "rooms/ops", "rooms/ops/messages", "agents/nova", "wakes", "deliveries", "permissions", "cards", "me"]


def send(ledger, content, path="/v1/commands/post_message"):
    return ledger.request("POST", path, content=content)


def batch(ledger, *commands, **options):
    return ledger.request("POST", "/v1/batch", json={"commands": commands}, **options)


def test_health_needs_no_token_and_everything_under_v1_does(ledger):
    assert ledger.http.get("/healthz").status_code == 200

    paths = ledger.http.get("/openapi.json").json()["paths"]
    routes = [(method, path.replace("{id}", "x")) for path in paths for method in paths[path] if path[:4] == "/v1/"]
    assert len(routes) > len(RULES)
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {SERVICE_TOKEN}"}):
        for method, path in routes:
            answer = ledger.http.request(method, path, headers=headers)
            assert (path, answer.status_code, answer.headers["WWW-Authenticate"]) == (path, 401, "Bearer")


def test_an_account_token_acts_as_its_account_and_no_other(ledger):
    token = ledger.token_for("ben")

    ledger.do("post_message", token=token, **POST)
    ledger.repeat("post_message", "ben", token=token, **POST)

    for other in ("ana", "nobody"):
        assert ledger.refused("post_message", other, token=token, **POST) == "forbidden"
        assert ledger.fetch("/v1/inbox", other, token=token).status_code == 403
    assert ledger.refused("set_room", token=token, room="mine") == "forbidden"
    assert batch(ledger, {"command": "pause_all", "paused": True}, token=token).json()["results"][0]["status"] == 403


def test_the_service_reads_everything_but_an_inbox_and_as_an_actor_has_only_that_actors_rights(ledger):
    for path in LISTS:
        ledger.get(f"/v1/{path}")
        assert ledger.fetch(f"/v1/{path}", "nobody").status_code == 404

    assert ledger.get("/v1/me")["kind"] == "service"
    assert ledger.fetch("/v1/inbox/stream").status_code == 403
    assert ledger.fetch("/v1/badges/stream", "cho").status_code == 403
    assert ledger.fetch("/v1/rooms/ops", "eve").status_code == 404
    assert ledger.refused("post_message", "nobody", **POST) == "not_found"


def test_a_result_has_the_position_that_includes_its_effect(ledger):
    first = ledger.do("post_message", "ben", **POST)["position"]

    assert first == ledger.position == ledger.get("/v1/inbox", "ana")["position"]
    assert ledger.do("mark_read", "ana", room="ops")["position"] > first


def test_each_kind_of_thing_has_its_own_ids(ledger):
    say(ledger, "x")
    wake(ledger, "x")
    ledger.do("open_window", "nova", id="x")
    claim(ledger, "x", "x")
    ask(ledger, "x")
    make_card(ledger, "x")

    assert [ledger.get(f"/v1/{kind}/x")["id"] for kind in ("wakes", "deliveries", "permissions", "cards")] == ["x"] * 4


def test_repeats_are_known_after_a_restart(ledger):
    first = ledger.do("post_message", "ben", **POST)

    ledger.restart()

    assert ledger.repeat("post_message", "ben", **POST, mentions=[]) == first


def test_a_batch_runs_its_commands_in_order_each_on_its_own(ledger):
    post = {"command": "post_message", "actor": "eve", **POST}

    results = batch(
        ledger,
        post,
        {"command": "set_member", "room": "ops", "account": "eve"},
        post,
        post | {"text": "other"},
        post,
        post | {"colour": "red"},
        {"command": "nonsense"},
        "nonsense",
        post | {"id": "m2"},
    ).json()["results"]

    codes = [each.get("code", each["status"]) for each in results]
    assert codes == ["not_found", 200, 200, "id_conflict", 200, "invalid", "not_found", "invalid", 200]
    assert results[2]["wakes"] == results[4]["wakes"] != []
    assert ids(ledger.get("/v1/rooms/ops/messages")["items"]) == ["m2", "m1"]


def test_a_batch_holds_up_to_1000_commands(ledger):
    room = {"command": "set_room", "room": "dev"}

    assert batch(ledger, *[room] * 1001).json()["code"] == "too_large"
    assert ledger.fetch("/v1/rooms/dev").status_code == 404
    assert [len(batch(ledger, *[room] * n).json()["results"]) for n in (0, 1000)] == [0, 1000]


def test_every_error_is_problem_json_with_a_code_and_a_detail(ledger):
    ledger.do("post_message", "ben", **POST)

    for status, code, answer in [
        (401, "unauthenticated", ledger.http.get("/v1/me")),
        (403, "forbidden", ledger.post("post_message", "vic", **POST)),
        (404, "not_found", ledger.fetch("/v1/wakes/none")),
        (404, "not_found", ledger.post("nonsense")),
        (405, "method_not_allowed", ledger.fetch("/v1/commands/post_message")),
        (409, "id_conflict", ledger.post("post_message", "ana", **POST)),
        (413, "too_large", ledger.post("post_message", "ben", **POST | {"text": "x" * 2**19})),
        (422, "invalid", ledger.fetch("/v1/permissions/p1", wait=61)),
    ]:
        problem = answer.json()
        assert (answer.status_code, problem["status"], problem["code"]) == (status, status, code)
        assert answer.headers["content-type"] == "application/problem+json"
        assert all(problem[name] for name in ("type", "title", "detail"))


def test_shape_is_checked_first_then_rights_then_state(ledger):
    given_a_delivery(ledger)
    fields = {"delivery": "d1", "action": "resend"}

    assert ledger.refused("resolve_delivery", "eve", **fields | {"action": "shrug"}) == "invalid"
    assert ledger.refused("resolve_delivery", "eve", **fields) == "not_found"
    assert ledger.refused("resolve_delivery", "vic", **fields) == "forbidden"
    assert ledger.refused("resolve_delivery", "ana", **fields) == "not_blocked"


def test_what_is_hidden_is_answered_exactly_like_what_does_not_exist(ledger):
    def answers():
        paths = ("wakes/k1", "deliveries/d1", "permissions/p1", "cards/c1", "windows/w/due")
        return [ledger.fetch(f"/v1/{path}", "eve", epoch=1).json() for path in paths]

    absent = answers()
    given_a_delivery(ledger)
    ask(ledger)
    make_card(ledger)

    assert answers() == absent


def test_a_refusal_names_the_field_and_never_its_value(ledger):
    for name in RULES:
        problem = ledger.post(name, actor="ana", password="hunter2").json()

        assert (problem["code"], "hunter2" in problem["detail"]) == ("invalid", False)
    assert "password" in ledger.post("pause_all", paused=True, password="hunter2").json()["detail"]


def test_a_body_that_is_not_a_json_object_is_invalid(ledger):
    for content in (b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b'{"commands": {}}'):
        for path in ("/v1/commands/post_message", "/v1/batch"):
            assert send(ledger, content, path).status_code == 422


def test_an_id_is_1_to_200_characters_of_any_script_or_an_integer(ledger):
    for id in ("运维 组", "a?b#c&", "😀" * 200, "...", "'; DROP TABLE rooms; --", ":me", " ", 42):
        ledger.do("set_room", room=id)
        assert ledger.get(f"/v1/rooms/{quote(str(id), safe='')}")["id"] == str(id)

    for id in ("", "x" * 201, "a/b", "a\nb", "a\n", "a\0", "\x85", ".", "..", "\ud800", 1.5, True, None, ["a"]):
        assert send(ledger, json.dumps({"room": id}), "/v1/commands/set_room").status_code == 422


def test_the_longest_ids_fit_every_index(ledger):
    """Random characters of four bytes, which PostgreSQL cannot compress."""
    chance = random.Random(0)
    person, agent, room, id = ("".join(map(chr, chance.sample(range(0x20000, 0x2A000), 200))) for _ in range(4))
    ledger.do("set_account", account=person, kind="person")
    ledger.do("set_account", account=agent, kind="agent", owner=person)
    join(ledger, room, person, agent)
    ledger.do("open_window", agent, id=id)
    ledger.do("assign_window", agent=agent, room=room, window=id, revision=0)
    say(ledger, id, person, room, mentions=[agent])
    claim(ledger, id, id, agent=agent)
    ledger.do("report_delivery", agent, delivery=id, outcome="refused")
    make_card(ledger, id, person, room=room, assignee=agent)
    make_card(ledger, room, person, room=room, assignee=agent, parent=id)
    start_card(ledger, id, agent)
    ask(ledger, id, agent, room=room, window=id, epoch=1, card=id)

    for item in ids(ledger.items(person)):
        ledger.do("snooze_item", person, item=item, seconds=1)
    ledger.advance(1)

    assert [item["reason"] for item in ledger.items(person)] == ["tool", "backoff"]


def test_a_duration_is_a_finite_number_of_seconds_and_a_flag_is_a_boolean(ledger):
    ledger.do("open_window", "nova", id="w", lease=0.25)

    for lease in ("0", "-1", '"5"', "true", "null", "NaN", "Infinity", "1e400", "1e300"):
        body = f'{{"actor": "nova", "id": "w", "lease": {lease}}}'
        assert send(ledger, body, "/v1/commands/open_window").status_code == 422
    for paused in ("false", 0, None):
        assert ledger.refused("pause_all", paused=paused) == "invalid"


def test_a_time_is_rfc_3339_with_an_offset(ledger):
    for at in ("2026-09-30T09:00:00", "2026-09-30", "2026-02-30T09:00:00Z", "0001-01-01T00:00:00+08:00", 1790000000):
        assert ledger.refused("post_message", "ben", **POST, at=at) == "invalid"
        assert ledger.fetch("/v1/wakes", since=at).status_code == 422

    ledger.do("post_message", "ben", **POST, at="2026-09-30T17:00:00.123456789+08:00")

    assert ledger.get("/v1/rooms/ops/messages")["items"][0]["at"] == "2026-09-30T09:00:00.123456Z"


def test_nul_and_lone_surrogates_in_free_text_are_replaced(ledger):
    dirty, clean = "a\0b\ud83dc😀", "a\ufffdb\ufffdc😀"
    request = {"actor": "nova", "id": "p1", **DEPLOY, "tool": dirty, "input": {dirty: [dirty]}}

    assert send(ledger, json.dumps({"actor": "ben", **POST, "text": dirty})).status_code == 200
    assert send(ledger, json.dumps(request), "/v1/commands/request_permission").status_code == 200

    assert ledger.items("vic")[0]["preview"] == clean
    assert {"tool": clean, "input": {clean: [clean]}}.items() <= ledger.get("/v1/permissions/p1").items()


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


@pytest.mark.parametrize(
    ("command", "fields", "largest", "too_large"),
    [
        ("post_message", POST, {"text": "é" * 2**17}, {"text": "é" * 2**17 + "x"}),
        ("request_permission", DEPLOY, {"input": {"a": "x" * (2**21 - 8)}}, {"input": {"a": "x" * (2**21 - 7)}}),
        ("request_permission", DEPLOY, {"input": nested(64)}, {"input": nested(65)}),
    ],
    ids=["text", "input", "depth"],
)
def test_a_limit_counts_utf_8_bytes_and_holds_exactly(ledger, command, fields, largest, too_large):
    assert ledger.refused(command, "nova", **fields | too_large | {"id": "x"}) == "too_large"

    ledger.do(command, "nova", **fields | largest | {"id": "x"})

    assert (
        largest.items()
        <= ledger.get("/v1/permissions" if "input" in largest else "/v1/rooms/ops/messages")["items"][0].items()
    )


def test_a_body_holds_up_to_16_mib(ledger):
    body = json.dumps({"actor": "ben", **POST}).ljust(2**24)

    assert send(ledger, body + " ").status_code == 413
    assert send(ledger, "[" * 100_000).status_code == 413
    assert send(ledger, body).status_code == 200
