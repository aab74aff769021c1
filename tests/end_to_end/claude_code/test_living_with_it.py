"""Real Claude Code in several terminals and projects, with a ledger that nobody keeps running by hand."""

import json
import subprocess

from tests.end_to_end.claude_code.test_terminal import PROMPT, printed
from tests.support.anthropic import claude_program, say, use
from tests.support.claude import result_of
from tests.support.isolation import isolated
from tests.support.postgres import free_port
from tests.support.process import ATTENTION, eventually

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]


def init(scene, project, *arguments):
    ran = project.attention("init", "--room=ops", "--person=ana", *arguments, **scene.server.variables)
    assert ran.returncode == 0, ran.stderr


def online(scene):
    return [each for each in scene.server.get("/v1/agents/nova")["windows"] if each["online"]]


@isolated
def test_a_reply_goes_to_its_session_and_when_that_exits_the_other_terminal_wakes(scene, project):
    init(scene, project, "--agent=nova")
    first, second = project.open_terminal(), project.open_terminal()
    eventually(lambda: len(online(scene)) == 2, 60)
    for count, terminal in enumerate((first, second), 1):
        terminal.type(f"task {count}")
        turns = eventually(lambda: (found := scene.server.items("ana", "finished_turn"))[count - 1 :] and found, 60)  # noqa: B023
    of_first = next(each["ref"] for each in turns if scene.server.get(f"/v1/turns/{each['ref']}")["title"] == "task 1")

    scene.turn_ended(scene.mention("for whoever was last"))
    second.wait_for("Ana: for whoever was last")
    assert scene.server.attention("say", "--as=ana", "--turn", of_first, "back to you").returncode == 0
    first.wait_for("Ana: back to you")
    second.type("task 3")
    scene.turn_is("done")
    second.type("/exit")
    eventually(lambda: len(online(scene)) == 1, 60)
    scene.mention("anyone there")
    first.wait_for("Ana: anyone there")
    assert "whoever was last" not in first.screen()


@isolated
def test_a_prompt_that_appears_while_the_server_is_down_is_asked_when_it_is_back(scene, project):
    init(scene, project, "--agent=nova")
    terminal = project.open_terminal()
    scene.server.stop()
    project.model.will(use("Bash", command="touch made"))
    terminal.type("go")
    terminal.wait_for(PROMPT)

    scene.server.start()
    scene.server.do("decide_permission", "ana", permission=scene.asked()["id"], decision="approved")

    eventually(lambda: project.has("made"), 60)


@isolated
def test_claude_started_by_an_agent_in_an_editor_has_no_bell_to_hang_on(scene, project):
    init(scene, project, "--agent=nova", "--no-sandbox")
    project.model.will(use("Bash", command=f"{claude_program()} -p nested > answer"), say("from within"))
    window = project.open_window("--allowedTools", "Bash")
    window.type("ask another")

    window.wait_for("result")

    assert (project.folder / "answer").read_text() == "from within\n"
    assert len(scene.server.get("/v1/agents/nova")["windows"]) == 1


@isolated
def test_a_request_in_a_worktree_is_one_item_though_three_sets_of_hooks_run(scene, project):
    main, project.folder = project.folder, project.home / "branch"
    for command in (["init", "-q"], ["commit", "-qm", "a", "--allow-empty"], ["worktree", "add", "-q", project.folder]):
        subprocess.run([*GIT, *command], cwd=main, env=project.env, check=True)
    for agent, folder in {"in-main": main, "in-branch": project.folder}.items():
        project.folder = folder
        init(scene, project, f"--agent={agent}")
    hooks = json.loads((main / ".claude/settings.local.json").read_text())["hooks"]["PermissionRequest"]
    hooks[0]["hooks"][0]["command"] = hooks[0]["hooks"][0]["command"].partition(" --token-file")[0] + " --global"
    (project.home / ".claude").mkdir(exist_ok=True)
    (project.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"PermissionRequest": hooks}}))
    project.model.will(use("Bash", command="touch made"))

    run = project.ask_once()
    scene.server.do("decide_permission", "ana", permission=scene.asked()["id"], decision="approved")

    assert result_of(run)["result"] == "ok"
    assert [each["agent"] for each in scene.server.get("/v1/permissions")["items"]] == ["in-branch"]


@isolated
def test_after_init_global_each_project_gets_an_agent_and_a_session_starts_the_ledger(project):
    project.env["ATTENTION_PORT"] = str(free_port())
    printed(project, "init", "--global", "--person=ana")
    for name in ("shop", "lab"):
        project.folder = project.home / name
        project.folder.mkdir()
        project.model.will(use("Bash", command=f"{ATTENTION} get me > me"))
        run = project.ask_once()

        def waiting():
            return json.loads(project.attention("inbox", "--json", "--kind=pending_permission").stdout or "{}").get(
                "items"
            )

        (item,) = eventually(waiting, 60)
        assert (item["agent"], item["room"]) == (f"claude-{name}", name)
        printed(project, "approve", item["ref"])
        assert (result_of(run)["result"], json.loads((project.folder / "me").read_text())["id"]) == (
            "ok",
            f"claude-{name}",
        )
        assert not project.has(".claude/settings.local.json")

    assert "Stopped the ledger" in printed(project, "service", "uninstall")
    printed(project, "init", "--global", "--undo")
    assert not (project.home / ".claude/settings.json").exists()


@isolated
def test_rules_answer_a_typed_turn_and_its_subagent_but_not_a_link_or_a_strangers_turn(scene, project):
    init(scene, project, "--agent=nova")
    (project.home / "outside").mkdir()
    (project.folder / "link").symlink_to(project.home / "outside")
    for tool, pattern in {"Bash": "touch", "Write": str(project.folder)}.items():
        scene.server.do("add_rule", "ana", id=tool, agent="nova", tool=tool, pattern=pattern)
    terminal = project.open_terminal()
    subagent = use("Agent", description="Help", prompt="go", subagent_type="general-purpose", run_in_background=False)
    writes = [use("Write", file_path=str(project.folder / name), content="x") for name in ("inside", "link/x")]
    project.model.will(*writes, subagent, use("Bash", command="touch by-subagent"))

    terminal.type("work")
    request = scene.asked()
    assert (request["input"]["file_path"].endswith("link/x"), project.has("inside")) == (True, True)
    scene.server.do("decide_permission", "ana", permission=request["id"], decision="denied")
    eventually(lambda: project.has("by-subagent"))
    scene.turn_is("done")

    project.model.will(use("Bash", command="touch for-ben"))
    scene.mention(sender="ben")
    assert scene.asked()["input"]["command"] == "touch for-ben"
