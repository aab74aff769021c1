import json

import pytest

from tests.support.terminal import at_a_terminal, failure

QUESTIONS = [
    {
        "question": "哪种主题？",
        "header": "主题",
        "options": [{"label": "深色"}, {"label": "浅色"}],
        "multiSelect": True,
    },
    {"question": "How many replicas?", "options": [{"label": "3"}, {"label": "5"}]},
]


@pytest.fixture
def desk(local_server):
    """Ana's desk, with request p1 waiting."""

    class Desk:
        server = local_server

        def ask(self, id, input, kind="tool"):
            local_server.do("request_permission", "nova", id=id, room="ops", tool="Bash", input=input, kind=kind)

        def run(self, *arguments, person="ana"):
            return local_server.attention(*arguments, ATTENTION_ACTOR=person)

        def type(self, *arguments, replies):
            return at_a_terminal(local_server.env(ATTENTION_ACTOR="ana"), *arguments, replies=replies)

        def request(self, id="p1"):
            return local_server.get(f"/v1/permissions/{id}")

    Desk().ask("p1", {"command": "make deploy"})
    return Desk()


@pytest.mark.parametrize(
    ("arguments", "decision"),
    [
        (["approve"], "approved"),
        (["approve", "--session"], "approved_for_session"),
        (["deny"], "denied"),
        (["deny", "--abort"], "abort"),
    ],
)
def test_each_decision_reaches_the_agent_with_its_message(desk, arguments, decision):
    assert desk.run(*arguments, "p1", "--message", "好的").returncode == 0
    assert [desk.request()[field] for field in ("decision", "decided_by", "message")] == [decision, "ana", "好的"]


def test_a_request_is_shown_in_full_and_showing_decides_nothing(desk):
    long = "echo " + "x" * 5000 + "; rm -rf data"
    desk.ask("p2", {"command": f"{long}\ndescription\x1b[1A", "run_in_background": True})
    shown = desk.run("show", "p2").stdout
    assert f"command\n  │ {long}\n  │ description<U+001B>[1A\nrun_in_background\n  │ true\n" in shown
    assert desk.request("p2")["state"] == "pending"
    assert desk.run("approve", "p2").stdout.startswith(shown)


def test_at_a_terminal_nothing_is_approved_until_the_person_says_yes(desk):
    status, shown = desk.type("approve", replies=[("Approve?", "")])
    assert (status, desk.request()["state"]) == (1, "pending")
    assert "make deploy" in shown.partition("Approve?")[0]
    assert desk.type("approve", "p1", replies=[("Approve?", "y")])[0] == 0
    assert desk.request()["decision"] == "approved"


def test_a_script_must_name_the_request(desk):
    assert "Name the request" in failure(desk.run("approve", "--yes"))
    assert desk.request()["state"] == "pending"


def test_a_question_is_never_approved_without_each_answer(desk):
    desk.ask("q1", {"questions": QUESTIONS}, "question")
    for answers in ([], ["-a", "深色"], ["-a", "深色", "-a", " "]):
        assert "--answer once for each question" in failure(desk.run("approve", "q1", "--yes", *answers))
    assert desk.request("q1")["state"] == "pending"
    desk.run("approve", "q1", "-a", "深色", "-a", "7")
    assert desk.request("q1")["answers"] == {"哪种主题？": "深色", "How many replicas?": "7"}


def test_at_a_terminal_options_are_picked_by_number_unless_they_are_numbers(desk):
    desk.ask("q1", {"questions": QUESTIONS}, "question")
    desk.type("approve", "q1", replies=[("Your answer", "1，2"), ("Your answer", "2")])
    assert desk.request("q1")["answers"] == {"哪种主题？": "深色, 浅色", "How many replicas?": "2"}


def test_each_refusal_is_one_line(desk):
    assert "asks no question" in failure(desk.run("approve", "p1", "--answer", "yes"))
    assert "(not_found)" in failure(desk.run("approve", "p1", person="ben"))
    assert "(forbidden)" in failure(desk.run("approve", "p1", person="nova"))
    assert "(invalid)" in failure(desk.run("approve", ".."))
    assert "position" in json.loads(desk.run("deny", "p1", "--json", person="cho").stdout)
    assert "denied by cho" in failure(desk.run("approve", "p1"))


@pytest.mark.parametrize(("action", "state"), [("resend", "resent"), ("dismiss", "dismissed")])
def test_resolve_settles_a_blocked_delivery(desk, action, state):
    desk.server.do("open_window", "nova", id="w")
    desk.server.do("request_wake", "ana", id="k1", room="ops", agent="nova", text="go")
    desk.server.do("claim_wakes", "nova", id="d1", window="w", epoch=1)
    desk.server.do("report_delivery", "nova", delivery="d1", outcome="uncertain")
    assert desk.run("resolve", "d1", action).returncode == 0
    assert desk.server.get("/v1/deliveries/d1")["state"] == state


def test_the_scope_is_said_before_and_after_an_approval_for_the_session(desk):
    write = {"tool": "Write", "input": {"file_path": "/etc/a\x1b[2K"}, "cwd": "/srv/shop"}
    desk.server.do("request_permission", "nova", id="p2", room="ops", **write)
    scope = "Write on the file /etc/a<U+001B>[2K"
    status, shown = desk.type("approve", "p2", "--session", replies=[(f"allow {scope}?", "y")])
    assert (status, "this allows Write on the file /etc/a" in shown, "\x1b[2K" in shown) == (0, True, False)
    assert f"allowed for the session: {scope}" in desk.run("show", "p2").stdout


def test_questions_with_the_same_wording_each_keep_their_answer(desk):
    desk.ask("q1", {"questions": [QUESTIONS[1]] * 2}, "question")
    desk.run("approve", "q1", "-a", "3", "-a", "5")
    assert desk.request("q1")["answers"] == {"How many replicas?": "3", "How many replicas? (2)": "5"}


def test_others_are_shown_the_changed_input_as_what_was_approved(desk):
    desk.server.do("decide_permission", "ana", permission="p1", decision="approved", updated_input={"command": "ls"})
    shown = desk.run("show", "p1", person="cho").stdout
    assert "instead\ncommand\n  │ ls\nAsked for, and not approved\ncommand\n  │ make deploy\n" in shown
