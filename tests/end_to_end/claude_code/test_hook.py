"""The real Claude Code, with `attention hook` as its PermissionRequest hook."""

import json
import os

import pytest

from tests.support.anthropic import use
from tests.support.claude import QUESTION, UNTIL_RELEASED, hook, result_of, write_plan
from tests.support.isolation import isolated
from tests.support.process import eventually


@pytest.fixture
def project(scene, project):
    project.install(PermissionRequest=hook("--notes"), PostToolUse=hook(), PostToolUseFailure=hook())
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
def test_a_write_approved_for_the_session_covers_the_project_and_nothing_else(scene, project):
    settings = project.folder / ".claude/settings.local.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"permissions": {"ask": ["Edit(./prod/**)"]}}))
    (elsewhere := project.home / "elsewhere").mkdir()
    (project.folder / "link").symlink_to(elsewhere)
    asked_again = ["../.ssh/authorized_keys", "link/a", ".claude/hooks/a.sh", ".mcp.json", "prod/a"]
    paths = [os.path.normpath(project.folder / name) for name in ["first", "src/second", *asked_again]]
    project.model.will(*(use("Write", file_path=path, content="x") for path in paths))
    project.model.will(use("Bash", command="echo x > by-shell"))
    claude = project.ask_once()

    assert f"Write on any file in {project.folder}, except" in as_ana(
        scene, "approve", scene.asked()["id"], "--session"
    )
    for expected in [*paths[2:], "by-shell"]:
        request = scene.asked()
        assert expected in json.dumps(request["input"])
        scene.server.do("decide_permission", "ana", permission=request["id"], decision="denied")

    result_of(claude)
    assert [path for path in paths if os.path.lexists(path)] == paths[:2]


@isolated
def test_a_changed_command_runs_and_its_note_arrives_even_if_it_fails(scene, project):
    project.model.will(use("Bash", command="touch asked"))
    claude = project.ask_once()
    id, changed = scene.asked()["id"], {"command": "touch changed; false"}
    scene.server.do(
        "decide_permission", "ana", permission=id, decision="approved", updated_input=changed, message="小心"
    )
    result_of(claude)
    assert (project.has("asked"), project.has("changed")) == (False, True)
    assert "Approved by ana: 小心" in project.model.heard()
    assert scene.server.get(f"/v1/permissions/{id}")["terminal_answer"] is None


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
    as_ana(scene, "approve", plan["id"], "--message", "but skip step 2")

    window.wait_for("result")
    assert r"\"Which colour?\"=\"蓝色\"" in project.model.heard()
    assert "approved your plan" in project.model.heard()
    assert "Approved by ana: but skip step 2" in project.model.heard()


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


@isolated
def test_a_denial_that_comes_after_a_yes_at_the_window_is_recorded_as_having_had_no_effect(scene, project):
    # With no status to read, the hook cannot see the prompt close, as when another prompt follows at once.
    blind = hook()
    blind[0]["hooks"][0]["command"] = f"CLAUDE_CONFIG_DIR=nowhere {blind[0]['hooks'][0]['command']}"
    (project.folder / ".claude/settings.local.json").write_text(json.dumps({"hooks": {"PermissionRequest": blind}}))
    project.model.will(use("Bash", command=UNTIL_RELEASED))
    window = project.open_window()
    window.type("go")
    id = scene.asked()["id"]
    window.allow_at_the_window()
    eventually(lambda: project.has("begun"))

    as_ana(scene, "deny", id)

    eventually(lambda: "allowed at the terminal, and ran" in as_ana(scene, "why", id))
    assert "ana gave here had no effect" in as_ana(scene, "why", id)
    (project.folder / "released").touch()
    eventually(lambda: project.has("made"))
