"""Usage arrives with no import, and an import afterwards counts nothing twice."""

import subprocess

import pytest

from tests.support.anthropic import INPUT_TOKENS, OUTPUT_TOKENS, use
from tests.support.claude import hook, result_of
from tests.support.isolation import isolated
from tests.support.process import eventually


def report(scene):
    return scene.server.get("/v1/reports/weekly")


def counts(total):
    return total["calls"], total["input"], total["output"], total["partial_calls"]


def of_calls(calls):
    return calls, calls * INPUT_TOKENS, calls * OUTPUT_TOKENS, 0


def import_all(scene, project):
    ran = scene.server.attention(
        "import", str(project.home / ".claude/projects"), token=scene.token, ATTENTION_HOME=str(project.home / "fresh")
    )
    assert ran.returncode == 0, ran.stderr


@isolated
def test_the_stop_hook_records_each_call_once(scene, project):
    project.install(Stop=hook())
    project.env |= scene.server.env(scene.token)
    project.model.will(use("Bash", command="true"))
    session = result_of(project.ask_once())["session_id"]
    eventually(lambda: counts(report(scene)["total"]) == of_calls(2))
    result_of(project.ask_once("--resume", session))
    eventually(lambda: counts(report(scene)["total"]) == of_calls(3))

    import_all(scene, project)
    assert counts(report(scene)["total"]) == of_calls(len(project.model.requests))


@isolated
def test_the_sentinel_records_each_call_once_on_the_card_that_woke_it(scene, project):
    scene.watch("--claude", env=project.env).ready()
    scene.turn_ended(scene.mention())
    project.model.will(use("mcp__attention__post_message", room="ops", text="on it"))
    scene.server.do("create_card", "ana", id="c1", room="ops", title="Paint", assignee="nova")
    eventually(lambda: counts(report(scene)["total"]) == of_calls(3))

    import_all(scene, project)
    weekly = report(scene)
    assert (counts(weekly["no_card"]), counts(weekly["cards"][0]["own"])) == (of_calls(1), of_calls(2))
    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "on it"


def costs(scene, expected):
    eventually(lambda: float(report(scene)["total"]["cost_usd"]) == pytest.approx(expected), 20)


@isolated
def test_the_cost_equals_claude_codes_own_through_compaction_fast_mode_a_subagent_a_resume_and_a_fork(scene, project):
    project.install(Stop=hook(), SessionEnd=hook())
    checks = {"CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK": "1", "CLAUDE_CODE_SKIP_FAST_MODE_NETWORK_ERRORS": "1"}
    project.env |= scene.server.env(scene.token) | checks
    window = project.open_window("--settings", '{"fastMode": true}', "--model", "claude-opus-4-8")
    for count, text in enumerate(("one", "/compact", "two"), 1):
        if text == "two":
            project.model.will(use("Agent", description="look", prompt="look", run_in_background=False))
        window.type(text)
        session = window.wait_for("result", count)["session_id"]
    window.process.stdin.close()
    window.process.wait(60)
    assert project.model.requests[0]["speed"] == "fast"
    costs(scene, [each for each in window.messages if each["type"] == "result"][-1]["total_cost_usd"])

    for arguments in (["--resume", session], ["--resume", session, "--fork-session"]):
        costs(scene, own := result_of(project.ask_once(*arguments))["total_cost_usd"])

    import_all(scene, project)
    costs(scene, own)
    assert report(scene)["unitemized"]["input"] >= INPUT_TOKENS


@isolated
def test_a_cleared_conversation_is_not_counted_again_in_the_next(scene, project):
    window = project.open_window()
    for count, text in enumerate(("one", "/clear", "two"), 1):
        window.type(text)
        window.wait_for("result", count)
    window.process.stdin.close()
    window.process.wait(60)
    import_all(scene, project)
    assert report(scene)["total"]["input"] == project.model.calls * INPUT_TOKENS


@isolated
def test_each_branch_gets_a_card_that_needs_nobody(scene, project):
    project.install(UserPromptSubmit=hook("--room=ops", "--branch-cards"), Stop=hook("--room=ops", "--branch-cards"))
    project.env |= scene.server.env(scene.token)
    subprocess.run(["git", "init", "-q"], cwd=project.folder, check=True)
    for calls, branch in enumerate(("fix/login", "docs", "fix/login"), 1):
        subprocess.run(["git", "symbolic-ref", "HEAD", f"refs/heads/{branch}"], cwd=project.folder, check=True)
        result_of(project.ask_once())
        eventually(lambda calls=calls: report(scene)["total"]["calls"] == calls)

    assert {card["title"]: card["own"]["calls"] for card in report(scene)["cards"]} == {"fix/login": 2, "docs": 1}
    assert scene.server.get("/v1/wakes")["items"] == []
