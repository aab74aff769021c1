import json

import pytest

from api.cli import fields
from api.cli.failures import Failure
from ledger.domain.rules.registry import RULES
from tests.support.terminal import failure, run


def typed(command, *arguments):
    return fields.parse(RULES[command].command.model_json_schema()["properties"], arguments)


@pytest.mark.parametrize(
    ("command", "argument", "value"),
    [
        ("post_message", "text=007", "007"),
        ("post_message", 'text={"a"=1}', '{"a"=1}'),
        ("post_message", "mentions=nova, 墨鱼", ["nova", "墨鱼"]),
        ("post_message", 'mentions=["a,b"]', ["a,b"]),
        ("post_message", "silent=True", True),
        ("set_room", "name=null", "null"),
        ("assign_card", "assignee=null", None),
        ("set_agent_policy", "debounce=1.5", 1.5),
        ("set_agent_policy", "allowed-senders=null", None),
        ("set_agent_policy", "allowed_senders=", []),
        ("request_permission", 'input={"command": "ls"}', {"command": "ls"}),
    ],
)
def test_a_value_is_read_by_its_fields_type(command, argument, value):
    assert list(typed(command, argument).values()) == [value]


@pytest.mark.parametrize("arguments", [["hello"], ["text=a", "text=b"], ['{"text": '], ["mentions=[nova"]])
def test_what_could_be_misread_is_refused(arguments):
    with pytest.raises(Failure):
        typed("post_message", *arguments)


def test_every_command_can_list_its_fields(capsys):
    for name, rule in RULES.items():
        fields.print_fields(rule)
        printed = capsys.readouterr().out
        assert all(field in printed for field in rule.command.model_fields.keys() - {"actor"}), name


def test_a_command_gets_an_id_and_a_read_shows_its_effect(local_server):
    sent = local_server.attention("send", "post_message", "room=ops", "text=你好", "--as", "ana")
    (message,) = json.loads(local_server.attention("get", "/v1/rooms/ops/messages?limit=5").stdout)["items"]
    assert (message["id"], message["author"], message["text"]) == (json.loads(sent.stdout)["id"], "ana", "你好")


def test_a_set_command_keeps_what_is_left_out_and_ignores_the_standing_actor(local_server):
    local_server.attention(
        "send", "set_room", "-", "mentions_only=true", input='{"room": "ops"}', ATTENTION_ACTOR="ana"
    )
    room = local_server.get("/v1/rooms/ops")
    assert (room["name"], room["mentions_only"]) == ("Ops", True)


def test_a_batch_fails_if_any_command_was_refused(local_server):
    commands = [{"command": "set_room", "room": "new"}, {"command": "set_member", "room": "new", "account": "nobody"}]
    result = local_server.attention("send", "batch", input=json.dumps({"commands": commands}))
    assert "1 of 2 commands were refused" in failure(result)
    assert [each["status"] for each in json.loads(result.stdout)["results"]] == [200, 404]


def test_a_read_takes_parameters_and_waits(local_server):
    local_server.do("request_permission", "nova", id="请求 1", room="ops", tool="Bash", input={})
    assert json.loads(local_server.attention("get", "permissions/请求 1", "wait=0.1").stdout)["state"] == "pending"
    assert "(invalid)" in failure(local_server.attention("get", "permissions", "state=odd"))
    assert "(not_found)" in failure(local_server.attention("get", "nothing"))


def test_bad_input_is_named_before_any_ledger_is_asked(tmp_path):
    assert "Did you mean post_message?" in failure(run(tmp_path, "send", "post_mesage", "text=hi"))
    line = failure(run(tmp_path, "send", "post_message", "txt=hi"))
    assert "room: Field required" in line
    assert "txt: unknown field" in line
