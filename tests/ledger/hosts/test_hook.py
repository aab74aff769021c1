"""`attention hook` as a process, with the test in the host's place."""

import json
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from ledger.hosts.claude.hooks.bell import pause_after
from tests.support.gatekeeper import Scene
from tests.support.process import ATTENTION, environment, eventually

CALL = {"session_id": "s1", "cwd": "/srv/app", "tool_name": "Bash", "tool_input": {"command": "make 部署"}}
REQUEST = {"hook_event_name": "PermissionRequest", **CALL}
GATED = {"hook_event_name": "PreToolUse", **CALL}
RAN = {"hook_event_name": "PostToolUse", **CALL}


@pytest.fixture
def scene(local_server, tmp_path):
    with Scene(local_server, tmp_path) as scene:
        yield scene


def start(scene, event, *arguments, **variables):
    env = scene.server.env(scene.token) | {"ATTENTION_ROOM": "ops"} | variables
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hook = scene.enter_context(subprocess.Popen([ATTENTION, "hook", *arguments], env=env, text=True, **pipes))
    scene.callback(hook.kill)
    hook.stdin.write(json.dumps(event))
    hook.stdin.close()
    return hook


def output(hook):
    printed = hook.stdout.read()
    assert hook.wait() == 0, hook.stderr.read()
    return json.loads(printed or "{}")


def verdict(hook):
    return output(hook)["hookSpecificOutput"]["permissionDecision"]


def decide(scene, decision, **fields):
    scene.server.do("decide_permission", "ana", permission=scene.asked()["id"], decision=decision, **fields)


def states(scene):
    return [each["state"] for each in scene.server.get("/v1/permissions")["items"]]


def test_the_request_holds_the_call_and_the_owners_change_to_it_is_what_runs(scene):
    hook = start(scene, REQUEST)
    asked = scene.asked()
    assert (asked["agent"], asked["room"], asked["cwd"]) == ("nova", "ops", "/srv/app")
    assert asked["input"] == CALL["tool_input"]
    decide(scene, "approved", updated_input={"command": "make check"})
    decision = output(hook)["hookSpecificOutput"]["decision"]
    assert decision == {"behavior": "allow", "updatedInput": {"command": "make check"}}


def test_a_note_with_an_approval_is_offered_only_where_it_will_be_passed_on(scene):
    start(scene, REQUEST)
    assert scene.asked()["takes_note"] == "with_denial"
    decide(scene, "denied")
    gate = start(scene, GATED | {"tool_use_id": "t1"}, "--gate", "--notes")
    decide(scene, "approved", message="only once")
    assert verdict(gate) == "allow"
    other, same, again = (output(start(scene, RAN | {"tool_use_id": id})) for id in ("t2", "t1", "t1"))
    assert "Approved by ana: only once" in same["hookSpecificOutput"]["additionalContext"]
    assert other == again == {}


@pytest.mark.parametrize(
    "late", [{"decision": "denied"}, {"decision": "approved", "updated_input": {"command": "make check"}}]
)
def test_a_call_that_ran_despite_the_inboxs_answer_is_recorded_as_allowed_at_the_terminal(scene, late):
    hook, id = start(scene, REQUEST), scene.asked()["id"]
    decide(scene, **late)
    output(hook)
    assert output(start(scene, RAN | {"duration_ms": 600_000})) == {}
    eventually(lambda: scene.server.get(f"/v1/permissions/{id}")["terminal_answer"] == "allowed")
    said = scene.server.attention("why", id).stdout
    assert "It was allowed at the terminal, and ran.\nThe answer that ana gave here had no effect." in said


def test_a_denied_call_that_is_tried_again_and_approved_stays_denied(scene):
    for decision in ("denied", "approved"):
        hook = start(scene, REQUEST)
        decide(scene, decision)
        output(hook)
    output(start(scene, RAN))
    assert [path.name for path in scene.server.home.glob("**/sessions/*/*")] == []
    assert scene.events("permission.answered_at_terminal") == []


def test_a_request_is_withdrawn_when_its_host_dies_though_the_hooks_output_stays_open(scene):
    """As on macOS, where no hang-up is reported."""
    run_hook = f"import subprocess; subprocess.run({shlex.join([ATTENTION, 'hook']) + '; true'!r}, shell=True)"
    env = scene.server.env(scene.token, ATTENTION_ROOM="ops")
    host = scene.enter_context(subprocess.Popen([sys.executable, "-c", run_hook], env=env, stdin=subprocess.PIPE))
    scene.callback(host.kill)
    host.stdin.write(json.dumps(REQUEST).encode())
    host.stdin.close()
    scene.asked()
    host.kill()
    eventually(lambda: states(scene) == ["withdrawn"])


def test_a_projects_own_packages_on_pythonpath_do_not_hide_the_hooks(scene, tmp_path):
    for name in ("api", "ledger", "projections", "psutil"):
        (package := tmp_path / "shop" / name).mkdir(parents=True)
        (package / "__init__.py").touch()
    gate = start(scene, GATED, "--gate", PYTHONPATH=str(tmp_path / "shop"))
    decide(scene, "denied")
    assert output(gate)["hookSpecificOutput"]["permissionDecisionReason"] == "Denied by ana."
    killed = start(scene, GATED, "--gate", PYTHONPATH=str(tmp_path / "shop"))
    scene.asked()
    killed.kill()
    eventually(lambda: "withdrawn" in states(scene))


def test_a_gate_that_cannot_even_load_blocks_the_tool(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['json'] = None")
    env = environment(tmp_path, PYTHONPATH=str(tmp_path))
    ran = subprocess.run([ATTENTION, "hook", "--gate"], input="{}", env=env, capture_output=True, text=True)
    assert (ran.returncode, "the call is denied" in ran.stderr) == (2, True)


def test_with_the_local_servers_own_token_it_asks_as_the_rooms_only_agent(scene):
    start(scene, REQUEST, ATTENTION_URL="", ATTENTION_TOKEN="", **scene.server.variables)
    assert scene.asked()["agent"] == "nova"


def test_a_hook_that_cannot_ask_gives_no_decision_and_a_gate_denies_and_both_say_why(scene):
    faults = {
        "ATTENTION_ROOM": {"ATTENTION_ROOM": ""},
        "no room 'elsewhere'": {"ATTENTION_ROOM": "elsewhere"},
        "token": {"ATTENTION_TOKEN": "wrong"},
        "a person": {"ATTENTION_TOKEN": scene.server.token_for("ana")},
        "not a URL": {"ATTENTION_URL": "nonsense"},
    }
    for cause, variables in faults.items():
        asking, gate = start(scene, REQUEST, **variables), start(scene, GATED, "--gate", **variables)
        assert list(said := output(asking)) == ["systemMessage"]
        assert cause in said["systemMessage"]
        assert verdict(gate) == "deny"
        assert cause in gate.stderr.read()
    assert states(scene) == []


def test_a_gate_denies_by_itself_when_the_ledger_is_gone_or_never_answers(scene):
    scene.server.kill()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert verdict(start(scene, GATED, "--gate", "--timeout=2", ATTENTION_URL=url)) == "deny"
    assert verdict(start(scene, GATED, "--gate")) == "deny"


def test_a_request_ends_before_the_hooks_timeout(scene):
    assert "hookSpecificOutput" not in output(start(scene, REQUEST, "--timeout=6"))
    eventually(lambda: "pending" not in states(scene))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_request_is_withdrawn_when_its_hook_is_ended(scene, ending):
    hook = start(scene, REQUEST)
    scene.asked()
    hook.send_signal(ending)
    eventually(lambda: states(scene) == ["withdrawn"])
    assert hook.stdout.read() == ""


def test_the_end_of_a_turn_withdraws_its_request_but_not_a_sub_agents(scene):
    own, other = start(scene, REQUEST), start(scene, REQUEST | {"agent_id": "helper"})
    eventually(lambda: states(scene) == ["pending", "pending"])
    output(start(scene, {"hook_event_name": "Stop", "session_id": "s1"}))
    assert output(own) == {}
    decide(scene, "approved")
    assert output(other)["hookSpecificOutput"]["decision"]["behavior"] == "allow"


def test_a_gate_remembers_an_approval_for_that_session_and_that_command_only(scene):
    first = start(scene, GATED, "--gate")
    decide(scene, "approved_for_session")
    assert verdict(first) == "allow"
    assert verdict(start(scene, GATED, "--gate")) == "allow"
    for change in ({"session_id": "s2"}, {"tool_input": {"command": "make clean"}}):
        other = start(scene, GATED | change, "--gate")
        decide(scene, "abort")
        said = output(other)
        assert (said["hookSpecificOutput"]["permissionDecision"], said["continue"]) == ("deny", False)


@pytest.mark.parametrize("data", [b"", b"\xff{", b"[]", b"{}", b'{"hook_event_name": "PreToolUse", "tool_input": 1}'])
def test_a_gate_denies_what_it_cannot_read(tmp_path, data):
    ran = subprocess.run([ATTENTION, "hook", "--gate"], input=data, env=environment(tmp_path), capture_output=True)
    assert json.loads(ran.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize("arguments", [[], ["--bell"], ["--no-such-option"]])
def test_a_fault_never_exits_with_the_status_that_blocks_or_wakes_the_host(tmp_path, arguments):
    ran = subprocess.run([ATTENTION, "hook", *arguments], input=b"{", env=environment(tmp_path), capture_output=True)
    assert (ran.returncode, ran.stdout) == (1, b"")
    assert ran.stderr.startswith(b"attention: ")


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "SessionEnd", "Unheard"])
def test_an_event_that_needs_no_person_loads_nothing_heavy_and_prints_nothing(tmp_path, name):
    command = [sys.executable, "-X", "importtime", ATTENTION, "hook"]
    event = json.dumps({"hook_event_name": name, **CALL})
    ran = subprocess.run(command, input=event, env=environment(tmp_path), capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "")
    loaded = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "json" in loaded
    assert not loaded & {"typer", "pydantic", "httpx2", "asyncio"}
    assert ("psutil" in loaded) == (name in ("UserPromptSubmit", "Stop", "SessionEnd"))  # to find the host's process


def test_the_bell_rings_at_most_eight_times_in_a_minute():
    rings = [100.0 + second for second in range(9)]
    assert pause_after(rings[:7], 110) == 0
    assert 110 + pause_after(rings[:8], 110) > rings[0] + 60
    assert 110 + pause_after(rings, 110) > rings[1] + 60
    assert pause_after(rings, 170) == 0
