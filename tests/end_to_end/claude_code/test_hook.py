"""The real Claude Code, with `attention hook` as its PermissionRequest hook."""

import json

import pytest

from tests.support.anthropic import use
from tests.support.claude import QUESTION, hook, result_of, write_plan
from tests.support.isolation import isolated
from tests.support.process import eventually


@pytest.fixture
def project(scene, project):
    project.install(PermissionRequest=hook(), PostToolUse=hook())
    project.env |= scene.server.env(scene.token, ATTENTION_ROOM="ops")
    return project


def as_ana(scene, *arguments):
    ran = scene.server.attention(*arguments, "--as", "ana")
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def is_withdrawn(scene, request):
    return eventually(lambda: scene.server.get(f"/v1/permissions/{request['id']}")["state"] == "withdrawn")


@isolated
def test_a_command_shows_in_the_inbox_and_runs_if_approved_but_not_if_denied(scene, project):
    project.model.will(use("Bash", command="touch approved"), use("Bash", command="touch denied"))
    claude = project.ask_once()

    scene.asked()
    assert "Bash: touch approved" in as_ana(scene, "inbox")
    assert not project.has("approved")
    as_ana(scene, "approve", json.loads(as_ana(scene, "inbox", "--json"))["items"][0]["ref"])

    second = scene.asked()
    assert "Bash: touch denied" in as_ana(scene, "inbox")
    as_ana(scene, "deny", second["id"], "--message", "not today")

    assert [each["tool_input"] for each in result_of(claude)["permission_denials"]] == [{"command": "touch denied"}]
    assert project.has("approved")
    assert not project.has("denied")
    assert "Denied by ana: not today" in project.model.heard()


@isolated
def test_approval_for_the_session_covers_that_exact_command_and_abort_ends_the_turn(scene, project):
    (project.folder / "count.sh").write_text('echo "x$1" >> runs')
    same = "sh count.sh"
    project.model.will(use("Bash", command=same), use("Bash", command=same), use("Bash", command=f"{same} more"))
    settings = (project.folder / ".claude/settings.local.json").read_text()
    claude = project.ask_once()

    as_ana(scene, "approve", scene.asked()["id"], "--session")
    other = scene.asked()
    assert other["input"] == {"command": f"{same} more"}
    scene.server.do("decide_permission", "ana", permission=other["id"], decision="abort")

    result_of(claude)
    assert (project.folder / "runs").read_text() == "x\nx\n"
    assert len(project.model.requests) == 3
    assert (project.folder / ".claude/settings.local.json").read_text() == settings


@isolated
def test_a_question_is_answered_and_a_plan_approved_from_the_inbox(scene, project):
    project.model.will(use("AskUserQuestion", questions=[QUESTION]), write_plan, use("ExitPlanMode"))
    window = project.open_window("--permission-mode", "plan")
    window.type("go")

    question = scene.asked()
    assert question["kind"] == "question"
    as_ana(scene, "approve", question["id"], "--answer", "蓝色")
    plan = scene.asked()
    assert (plan["kind"], plan["input"]["plan"]) == ("plan", "Paint the shed.")
    as_ana(scene, "approve", plan["id"])

    window.wait_for("result")
    assert r"\"Which colour?\"=\"蓝色\"" in project.model.heard()
    assert "approved your plan" in project.model.heard()


@isolated
def test_nothing_runs_when_the_ledger_cannot_be_asked(scene, project):
    scene.server.kill()
    project.model.will(use("Bash", command="touch ran"))
    assert len(result_of(project.ask_once())["permission_denials"]) == 1
    assert not project.has("ran")


@isolated
def test_a_request_ends_when_it_is_answered_at_the_window_or_claude_code_is_killed(scene, project):
    project.model.will(use("Bash", command="touch first"), use("Bash", command="touch second"))
    window = project.open_window()
    window.type("go")

    first = scene.asked()
    window.allow_at_the_window()
    assert is_withdrawn(scene, first)

    second = scene.asked()
    window.process.kill()
    assert is_withdrawn(scene, second)
    assert (project.has("first"), project.has("second")) == (True, False)
