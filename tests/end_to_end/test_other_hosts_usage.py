"""Real Codex, opencode and claude-agent-acp, on scripted models: the ledger has each request that they made."""

import json
import shlex

import pytest

from tests.support import codex, npm
from tests.support.anthropic import INPUT_TOKENS, MODEL
from tests.support.chat_model import ChatModel
from tests.support.claude import Project
from tests.support.gatekeeper import Scene
from tests.support.isolation import agent_environment, isolated

OPENCODE, CLAUDE_ACP = npm.CACHE / "opencode-1.19.5", npm.CACHE / "claude-agent-acp-0.49.0"


@pytest.fixture(scope="module", autouse=True)
def installed():
    codex.install()
    npm.install(OPENCODE, "opencode-ai@1.19.5")
    npm.install(CLAUDE_ACP, "@agentclientprotocol/claude-agent-acp@0.49.0")


@pytest.fixture
def scene(local_server, tmp_path):
    with Scene(local_server, tmp_path) as scene:
        yield scene


@isolated
def test_codex_through_compaction_fast_mode_a_subagent_and_a_resume(scene):
    host = scene.enter_context(codex.Codex(scene.folder))
    fast = ["-c", 'service_tier="fast"']
    thread = host.run(*fast, "one")[0]["thread_id"]
    host.run(*fast, "-c", "model_auto_compact_token_limit=3000", "resume", thread, "two")
    host.will(
        codex.use("spawn_agent", "collaboration", message="look", task_name="look"),
        codex.use("exec_command", cmd="sleep 2"),
        codex.use("exec_command", cmd="sleep 1"),
    )
    host.run(*fast, "resume", thread, "three")

    ran = scene.server.attention("import", str(scene.folder / ".codex/sessions"), token=scene.token)

    assert ran.stdout.startswith("2 transcripts")
    total, calls = scene.usage(), len(host.requests)
    assert (total["calls"], total["input"], total["cache_read"], total["output"]) == (
        calls,
        4000 * calls,
        1000 * calls,
        200 * calls,
    )
    speeds = sorted(str(each.get("speed")) for each in scene.events("usage.recorded"))
    assert speeds == sorted(str(request.get("service_tier")) for request in host.requests)
    assert "priority" in speeds


@isolated
def test_opencode_asks_through_the_inbox_and_tells_of_its_usage(scene):
    model = scene.enter_context(ChatModel())
    model.calls.append(("bash", {"command": "touch made", "description": "scripted"}))
    options = {"baseURL": model.url.removesuffix("/chat/completions"), "apiKey": "fake"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"glm-4.6": {}}}
    (scene.folder / "opencode.json").write_text(
        json.dumps({"provider": {"own": provider}, "model": "own/glm-4.6", "permission": {"bash": "ask"}})
    )
    env = agent_environment(scene.folder, OPENCODE_DISABLE_MODELS_FETCH="1", OPENCODE_DISABLE_DEFAULT_PLUGINS="1")
    program = min(OPENCODE.glob("node_modules/opencode-*-*/bin/opencode"), key=lambda path: len(str(path)))

    watcher = scene.watch("--acp", shlex.join([str(program), "acp"]), "--acp-usage", "--once", env=env)
    scene.mention()
    request = scene.asked()
    scene.server.do("decide_permission", "ana", permission=request["id"], decision="approved")

    assert watcher.ended() == 0
    assert (request["tool"], request["input"]["command"], (scene.folder / "made").exists()) == (
        "Bash",
        "touch made",
        True,
    )
    total = scene.usage()
    assert (total["input"], total["cache_read"], total["output"], total["unpriced_calls"]) == (40, 200, 14, 0)


@isolated
def test_claude_agent_acp_has_each_call_once_with_an_import_too(scene):
    project = scene.enter_context(Project(scene.folder))
    command = shlex.join([npm.recent_node(), str(CLAUDE_ACP / "node_modules/.bin/claude-agent-acp")])
    watcher = scene.watch("--acp", command, "--acp-usage", "--once", env=project.env)
    scene.mention()
    assert watcher.ended() == 0
    assert scene.usage()["input"] == INPUT_TOKENS

    scene.server.attention("import", str(project.home / ".claude/projects"), token=scene.token)

    weekly = scene.server.get("/v1/reports/weekly")
    assert weekly["total"]["input"] - weekly["unitemized"]["input"] == INPUT_TOKENS
    assert weekly["models"][0]["model"].startswith(MODEL)
