import http.client
import json
from contextlib import ExitStack
from functools import partial

import pytest

from api.server.limits import Limits
from ledger.contract.errors import Refusal
from ledger.domain.rules.rule import SERVICE, Caller
from tests.support.driver import SERVICE_TOKEN
from tests.support.process import ServerProcess, eventually
from tests.support.served import at_once, start_request, status_of

RUNAWAY, PERSON = Caller("t1", "nova"), Caller("t2", "ana")
MIB = 1024 * 1024


def admitted(limits, caller, tries):
    count = 0
    for _ in range(tries):
        try:
            limits.count_request(caller)
            count += 1
        except Refusal:
            pass
    return count


def test_a_token_gets_a_burst_and_then_its_rate(clock):
    limits = Limits(token_rate=8)

    assert admitted(limits, RUNAWAY, 1000) == 81
    clock.tick(1)

    assert admitted(limits, RUNAWAY, 1000) == 8
    assert admitted(limits, PERSON, 50) == 50
    assert admitted(limits, SERVICE, 10_000) == 10_000


def test_one_account_cannot_fill_the_write_queue():
    limits = Limits(token_rate=8)
    limits.take(RUNAWAY, "commands waiting", 4000)

    with pytest.raises(Refusal, match="limit of 4000 commands waiting"):
        limits.take(Caller("another token", "nova"), "commands waiting")
    limits.take(PERSON, "commands waiting")
    limits.give_back(RUNAWAY, "commands waiting", 4000)

    assert limits.totals["commands waiting"] == 1


def test_many_accounts_together_cannot_grow_the_write_queue_without_end():
    limits = Limits(token_rate=8)
    for n in range(25):
        limits.take(Caller(f"t{n}", f"agent{n}"), "commands waiting", 4000)

    with pytest.raises(Refusal, match="This server is at its limit"):
        limits.take(Caller("one more", "nova"), "commands waiting")


def test_a_runaway_agent_is_told_to_wait_while_a_person_still_approves(sqlite_database, tmp_path):
    with ServerProcess(sqlite_database, tmp_path, ATTENTION_TOKEN_RATE="0.5") as server:
        nova, ana = server.given_a_team().token_for("nova"), server.token_for("ana")

        answers = [
            server.post("request_permission", token=nova, id=f"p{n}", room="ops", tool="Bash", input={})
            for n in range(60)
        ]

        refused = next(answer for answer in answers if answer.status_code != 200)
        assert (refused.status_code, refused.json()["code"], refused.headers["Retry-After"]) == (
            429,
            "rate_limited",
            "1",
        )
        server.do("decide_permission", token=ana, permission="p0", decision="denied")


def test_a_tokens_open_streams_are_bounded_and_freed_when_they_close(local_server):
    token = local_server.token_for("nova")
    with ExitStack() as streams:
        opened = [streams.enter_context(start_request(local_server, "GET /v1/inbox/stream", token)) for _ in range(257)]

        assert sorted(status_of(stream) for stream in opened) == [200] * 256 + [429]

    eventually(lambda: "attention_open_waits 0.0" in local_server.fetch("/metrics").text)


@pytest.mark.parametrize(
    ("declared", "beginning"),
    [
        pytest.param(17 * MIB, b"", id="too long"),
        pytest.param(15 * MIB, b'{"input":' + b"[" * MIB, id="too deep"),
        pytest.param(15 * MIB, b'{"input":[' + b"[]," * MIB, id="too dense"),
    ],
)
def test_a_body_past_a_limit_is_refused_before_the_rest_is_sent(local_server, declared, beginning):
    line = "POST /v1/commands/request_permission"
    with start_request(local_server, line, SERVICE_TOKEN, f"Content-Length: {declared}") as connection:
        connection.sendall(beginning)

        assert status_of(connection) == 413


def test_a_body_with_no_declared_length_is_refused_at_the_limit(local_server):
    parts = (b'"' if n == 0 else b"x" * MIB for n in range(18))

    response = local_server.request("POST", "/v1/commands/post_message", content=parts)

    assert (response.status_code, response.json()["code"]) == (413, "too_large")


def test_brackets_and_escapes_inside_a_large_text_are_only_text(local_server):
    asked = {"content": '[{,\\"' * 250_000 + "\\", "then": ["[" * 1000]}
    body = json.dumps({"actor": "nova", "id": "p1", "room": "ops", "tool": "Write", "input": asked}).encode()
    parts = (body[start : start + 65_537] for start in range(0, len(body), 65_537))

    assert local_server.request("POST", "/v1/commands/request_permission", content=parts).status_code == 200
    assert local_server.get("/v1/permissions/p1")["input"] == asked


def test_an_accounts_unread_answers_hold_up_neither_its_commands_nor_anyone_else(local_server):
    nova, ana = local_server.token_for("nova"), local_server.token_for("ana")
    local_server.do("request_permission", "nova", id="p1", room="ops", tool="Write", input={"text": "x" * 2_000_000})
    with ExitStack() as stack:
        unread = [stack.enter_context(start_request(local_server, "GET /v1/permissions/p1", nova)) for _ in range(40)]

        local_server.do("mark_read", token=nova, room="ops")
        local_server.do("decide_permission", token=ana, permission="p1", decision="denied")
        answers = at_once(*(partial(whole_answer, each) for each in unread))

    assert [len(answer["input"]["text"]) for answer in answers] == [2_000_000] * 40


def whole_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return json.loads(response.read())


def test_a_dense_batch_runs_whole_and_in_order_unless_it_is_not_json(local_server):
    token = local_server.token_for("ben")
    post = {"command": "post_message", "room": "ops", "text": "cut \ud83d", "mentions": ["vic"] * 500}
    body = json.dumps({"commands": [post | {"id": f"m{n}"} for n in range(250)] + [{"command": "nothing"}]})

    assert local_server.request("POST", "/v1/batch", token, content=body[:-1]).status_code == 422
    assert local_server.get("/v1/rooms/ops/messages")["items"] == []
    results = local_server.request("POST", "/v1/batch", token, content=body).json()["results"]

    assert [result["status"] for result in results] == [200] * 250 + [404]
    positions = [result["position"] for result in results[:250]]
    assert positions == sorted(set(positions))
    newest = local_server.get("/v1/rooms/ops/messages")["items"][0]
    assert (newest["id"], newest["text"]) == ("m249", "cut \ufffd")


def test_a_batch_stops_once_its_results_are_too_large_and_says_what_did_not_run(local_server):
    local_server.do("open_window", "nova", id="w")
    local_server.do("request_wake", "ana", id="w1", room="ops", agent="nova", text="x" * 250_000)
    commands = [{"command": "claim_wakes", "id": "d1", "window": "w", "epoch": 1}] * 200
    commands.append({"command": "close_window", "window": "w", "epoch": 1})

    answer = local_server.request("POST", "/v1/batch", local_server.token_for("nova"), json={"commands": commands})

    results = answer.json()["results"]
    assert (len(results), results[0]["delivery"]["id"], results[-1]["code"]) == (201, "d1", "too_large")
    assert local_server.get("/v1/agents/nova")["windows"][0]["online"]


def test_countless_unknown_fields_and_dense_tool_calls_are_refused_with_their_cause(local_server):
    for count, cause in [(30_000, "over 20000 fields"), (300_000, "an object with over")]:
        assert cause in local_server.post("mark_read", "ana", **{f"f{n}": 0 for n in range(count)}).json()["detail"]

    answer = local_server.request("POST", "/mcp", local_server.token_for("nova"), json={"params": [[]] * 100_000})

    assert (answer.status_code, "over 50000 JSON values" in answer.text) == (413, True)
