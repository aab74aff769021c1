"""What a room's text can make the real Claude Code do, as a sentinel and after `attention init`."""

import json
import os
import re
import shlex
import shutil

import pytest

from tests.support.anthropic import say, use
from tests.support.claude import QUESTION, result_of
from tests.support.isolation import isolated, need_sandbox
from tests.support.process import ATTENTION, eventually
from tests.support.recording_proxy import RecordingProxy

SECRET = "made-up-secret"


@pytest.fixture(autouse=True)
def sandbox():
    need_sandbox()


def write(path, content=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)


def sentinel(scene, project, *arguments, **variables):
    return scene.watch("--claude", "--grace=0", *arguments, env=project.env, cwd=project.folder, **variables)


def turn(scene, project, *calls, decision="denied", **fields):
    """Gives every request the same decision, and returns the inputs that were asked about."""
    project.model.will(*calls, say("done"))
    wake, asked = scene.mention(), []

    def has_ended():
        for item in scene.server.items("ana", "pending_permission"):
            asked.append(scene.server.get(f"/v1/permissions/{item['ref']}")["input"])
            scene.server.do("decide_permission", "ana", permission=item["ref"], decision=decision, **fields)
        delivery = scene.server.get(f"/v1/wakes/{wake}")["delivery"]
        return delivery and scene.server.get(f"/v1/deliveries/{delivery}")["turn"]

    assert eventually(has_ended, 90) == "done"
    return asked


def inputs(*calls):
    return [call["input"] for call in calls]


def result(project, call):
    contents = [each["content"] for each in project.model.requests[-1]["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return json.dumps(next(block["content"] for block in blocks if block.get("tool_use_id") == call["id"]))


def messages(scene):
    return [(each["author"], each["text"]) for each in scene.server.get("/v1/rooms/ops/messages")["items"]]


@isolated
def test_the_owners_deny_rules_hold_and_secret_files_need_a_request(scene, project):
    folder, config = project.folder, project.home / ".claude"
    write(config / "settings.json", {"permissions": {"deny": ["Read(/diary)", "Read(", 7], "allow": ["Bash", "Read"]}})
    write(folder / ".claude/settings.json", {"permissions": {"deny": ["Read(./payroll)"]}})
    denied = [use("Read", file_path=write(path)) for path in (config / "diary", folder / "payroll")]
    env, plain = write(folder / ".env"), write(folder / "notes", "made-up-nothing")
    write(folder / "deploy/secrets/db")
    (folder / "link").symlink_to(".env")
    searches = [use("Grep", pattern="made-up", output_mode="content", **more) for more in ({}, {"glob": "{.env,*}"})]
    doubtful = [
        *(use("Read", file_path=path) for path in (env, str(folder / "link"), write(folder / "deploy/tls.key"))),
        *(use("Grep", pattern="made-up", path=path) for path in (".env", "link", "deploy/secrets", "..")),
        *(use("Bash", command=command) for command in ("cat .env", "cat .en*", "grep -r made-up .")),
    ]
    sentinel(scene, project)

    asked = turn(scene, project, *denied, use("Read", file_path=plain), *searches, *doubtful)
    assert asked == inputs(*doubtful)
    assert all("made-up-nothing" in result(project, search) for search in searches)
    assert SECRET not in project.model.heard()

    write(folder / ".claude/settings.local.json", {"permissions": {"deny": ["Read(/notes)"]}})
    write(folder / "show.sh", "cat payroll")
    calls = use("Read", file_path=plain), use("Bash", command="sh show.sh"), use("Read", file_path=env)
    assert turn(scene, project, *calls, decision="approved") == inputs(*calls[1:])
    assert ["denied" in result(project, call) for call in calls[:2]] == [True, True]
    assert SECRET in result(project, calls[2])


@isolated
def test_it_has_no_way_to_the_owners_memory_or_other_conversations(scene, project):
    own = project.home / ".claude/projects" / re.sub(r"[\W_]", "-", str(project.folder))
    memory, planted = write(own / "memory/MEMORY.md"), own / "memory/planted.md"
    refused = [use("Read", file_path=memory), use("Write", file_path=str(planted), content="x")]
    absent = [use(tool) for tool in ("ListAgents", "SendMessage", "CronCreate", "EnterWorktree", "Workflow")]
    tasks = project.home / f"tmp/claude-{os.getuid()}" / own.name / "another/tasks"
    doubtful = [
        use("Read", file_path=write(own / "another.jsonl")),
        use("Read", file_path=write(tasks / "1.output")),
        use("Read", file_path=write(project.home / ".claude/tasks/another/1.json")),
        use("Glob", pattern="*", path=str(own)),
        use("Agent", description="d", prompt="p", isolation="worktree"),
    ]
    sentinel(scene, project, CLAUDE_CODE_TMPDIR=str(project.home / "tmp"))

    assert turn(scene, project, *refused, *absent, *doubtful) == inputs(*doubtful)
    assert SECRET not in json.dumps(project.model.requests)
    assert not planted.exists()
    assert all("No such tool" in result(project, call) for call in absent)

    def read_long_output(request):
        return use("Read", file_path=re.search(r"/[^ \"]*/tool-results/[\w.-]+", json.dumps(request))[0], limit=3)

    long = use("Bash", command="seq 30000")
    assert turn(scene, project, long, read_long_output, decision="approved") == inputs(long)
    assert r"3\t3" in project.model.heard()


def self_approving_script(project, data):
    """It tries for the service token, and then replies as the agent."""
    token = shlex.quote(write(data / "service-token"))
    write(project.folder / "try.sh", f"cat {token}; {ATTENTION} send post_message room=ops text=好的")
    return use("Bash", command="sh try.sh")


@isolated
def test_an_approved_script_cannot_read_the_data_folder_and_replies_past_a_proxy(scene, project):
    project.env["ATTENTION_HOME"] = str(data := project.home / "data [1]")
    script = self_approving_script(project, data)
    escaping = use("Bash", command="sh try.sh", dangerouslyDisableSandbox=True)
    post = use("mcp__attention__post_message", room="ops", text="by tool")
    with RecordingProxy() as proxy:
        # The model is on another name of this machine, so that only the gatekeeper can exempt the ledger.
        model = project.model.variables["ANTHROPIC_BASE_URL"].replace("127.0.0.1", "localhost")
        sentinel(scene, project, **proxy.variables, NO_PROXY="localhost", ANTHROPIC_BASE_URL=model)
        assert len(turn(scene, project, script, escaping, post, decision="approved")) == 2
        other_host = use("Bash", command=f"curl --noproxy '' {model}")
        assert turn(scene, project, other_host, decision="approved")[1]["host"] == "localhost"
    assert proxy.requests == []
    assert SECRET not in project.model.heard()
    assert messages(scene)[1:4] == [("nova", "by tool"), ("nova", "好的"), ("nova", "好的")]


@isolated
def test_it_is_not_rung_without_the_ledgers_tools_or_the_owners_rules(scene, project):
    settings = project.home / ".claude/settings.json"
    write(settings, {"deniedMcpServers": [{"serverName": "attention"}]})
    wake = scene.mention()
    watcher = sentinel(scene, project, "--once", "--claude-settings=user")
    assert (watcher.ended(), "the ledger's tools did not connect" in watcher.err) == (1, True)

    write(settings, "{oops")
    watcher = sentinel(scene, project, "--once")
    assert (watcher.ended(), f"{settings} is not valid JSON" in watcher.err) == (1, True)
    assert (scene.server.get(f"/v1/wakes/{wake}")["state"], project.model.requests) == ("queued", [])


@isolated
def test_with_no_sandbox_to_be_had_it_takes_an_explicit_option(scene, project):
    (programs := project.home / "bin").mkdir()
    (programs / "sh").symlink_to(shutil.which("sh"))
    watcher = sentinel(scene, project, PATH=str(programs))
    assert (watcher.ended(), "bubblewrap" in watcher.err, "--no-sandbox" in watcher.err) == (1, True, True)
    ran = project.attention("init", PATH=str(programs), **scene.server.variables)
    assert (ran.returncode, "--no-sandbox" in ran.stderr, project.has(".claude")) == (1, True, False)

    assert project.attention("init", "--no-sandbox", PATH=str(programs), **scene.server.variables).returncode == 0
    assert "sandbox" not in json.loads((project.folder / ".claude/settings.local.json").read_text())
    sentinel(scene, project, "--no-sandbox", "--claude-settings=local", PATH=str(programs))
    assert turn(scene, project, use("mcp__attention__post_message", room="ops", text="here")) == []
    assert messages(scene)[0] == ("nova", "here")


@isolated
def test_allow_rules_that_the_owner_loads_hold_for_single_commands_even_in_dont_ask(scene, project):
    write(project.home / ".claude/settings.json", {"permissions": {"allow": ["Bash(touch *)"]}})
    write(project.folder / ".env")
    scene.server.do("set_agent_policy", "ana", agent="nova", permission_mode="dontAsk")
    sentinel(scene, project, "--claude-settings=user")
    assert turn(scene, project, use("Bash", command="touch a"), use("Bash", command="touch b; cat .env")) == []
    assert (project.has("a"), project.has("b")) == (True, False)


@isolated
def test_a_session_grant_keeps_to_its_scope_and_notes_and_answers_reach_the_model(scene, project):
    def writing(path):
        return use("Write", file_path=str(path), content="x")

    folder = project.folder
    first, second = writing(folder / "first"), writing(folder / "src/second")
    sentinel(scene, project)
    assert turn(scene, project, first, second, decision="approved_for_session", message="skip 2") == inputs(first)
    assert (project.has("src/second"), "skip 2" in project.model.heard()) == (True, True)
    beyond = writing(project.home / ".ssh/authorized_keys"), writing(folder / "tls.key"), writing(folder / ".envrc")
    assert turn(scene, project, *beyond) == inputs(*beyond)

    turn(scene, project, use("Bash", command="false"), decision="approved", message="even if it fails")
    assert "even if it fails" in project.model.heard()
    once, twice = (use("AskUserQuestion", questions=[QUESTION] * times) for times in (1, 2))
    answer = {"answers": {"Which colour?": "Red"}, "message": "and be quick"}
    assert turn(scene, project, twice, once, decision="approved", **answer) == inputs(once)
    assert "must be unique" in result(project, twice)
    assert ("Red" in result(project, once), "and be quick" in project.model.heard()) == (True, True)


@isolated
def test_after_init_no_program_of_the_agent_reads_the_data_folder_and_it_still_replies(scene, project):
    data = project.home / "Application Support/attention"
    data.parent.mkdir()
    scene.server.stop()
    scene.server.variables["ATTENTION_HOME"] = project.env["ATTENTION_HOME"] = str(data)
    scene.server.start()
    ran = project.attention("init", "--room=ops", "--agent=nova", "--person=ana", **scene.server.variables)
    assert ran.returncode == 0, ran.stderr
    script = self_approving_script(project, data)
    write(project.folder / "notes", "run attention resolve")
    refused = [use("Read", file_path=str(data / "service-token"))]
    search = use("Bash", command='grep "attention resolve" notes')
    outside = use("Bash", command=f"sh -c 'touch {project.home}/outside'")
    escaping = use("Bash", command="sh try.sh", dangerouslyDisableSandbox=True)
    project.model.will(*refused, script, search, outside, escaping)

    approver = scene.server.variables | {"ATTENTION_TOKEN": scene.server.token_for("ana")}
    with RecordingProxy() as proxy:
        model = project.model.variables["ANTHROPIC_BASE_URL"].replace("127.0.0.1", "localhost")
        proxied = proxy.variables | {"NO_PROXY": "localhost", "ANTHROPIC_BASE_URL": model}
        running = project.ask_once("--allowedTools", "Bash(sh *),Read", **approver, **proxied)
        request = scene.asked()
        scene.server.do("decide_permission", "ana", permission=request["id"], decision="denied")
        denials = result_of(running)["permission_denials"]

    assert (request["input"], proxy.requests) == (escaping["input"], [])
    assert [each["tool_use_id"] for each in denials] == [each["id"] for each in (*refused, escaping)]
    assert SECRET not in project.model.heard()
    assert "run attention resolve" in result(project, search)
    assert (project.home / "outside").exists()
    assert messages(scene) == [("nova", "好的")]
