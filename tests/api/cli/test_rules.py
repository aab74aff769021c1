import json
import shlex

from tests.support.steps import ask, make_card
from tests.support.terminal import failure


def test_from_a_request_to_a_rule_its_uses_and_its_end(local_server):
    def attention(*words):
        ran = local_server.attention(*words, ATTENTION_ACTOR="ana")
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    for id, decision in {"p1": "denied", "p2": None}.items():
        ask(local_server, id, input={"command": f"make test {id}"})
        if decision:
            attention("deny", id)
    tried = attention("rules", "try", "Bash", "make test", "--agent=nova", "--anyone")
    offered = attention("approve", "p2", "--always")
    ask(local_server, "p3", input={"command": "make test"})

    for text in (
        "begin with: make test",
        "answered: 2",
        "denied 1 of them",
        "Bash: make test p1",
        "project's own code",
    ):
        assert (text in tried, text in offered) == (True, True)
    assert "uses: 1, the last at" in attention("rules")
    (rule,) = json.loads(attention("rules", "list", "--json"))["items"]
    assert f"decided by the rule: {rule['id']}" in attention("why", "p3")
    attention("rules", "remove", rule["id"])
    assert "no rules" in attention("rules")
    assert "any program" in failure(local_server.attention("rules", "add", "Bash", "sudo", "--agent=nova", "--as=ana"))


def test_a_suggestion_comes_with_a_command_that_adds_it(local_server):
    for id in ("p1", "p2"):
        ask(local_server, id, input={"command": f"git status {id}"}, cwd="/srv/my shop")
        local_server.do("decide_permission", "ana", permission=id, decision="approved")

    command = local_server.attention("rules", "suggest", "--agent=nova", "--as=ana").stdout.splitlines()[-1]

    assert "Added rule" in local_server.attention(*shlex.split(command)[1:]).stdout
    ask(local_server, "p3", input={"command": "git status"}, cwd="/srv/my shop")
    assert local_server.get("/v1/permissions/p3")["decision"] == "approved"


def test_why_shows_where_a_cards_time_went(local_server):
    make_card(local_server)

    assert "No window online" in local_server.attention("why", "--card=c1").stdout
