"""What comes after consumption, with the real Claude Code: each trouble is one item, and a healthy turn is none."""

import json
import re
import sys
import time
from contextlib import suppress

import psutil

from tests.support import asking_mcp_server
from tests.support.anthropic import fail, over_the_limit, say, use
from tests.support.isolation import isolated, need_sandbox
from tests.support.process import eventually
from tests.support.steps import given_a_stand_in, set_policy

HELPER = use("Agent", description="Help", prompt="the subtask", subagent_type="general-purpose")
TROUBLE = {"turn.silent", "turn.unanswered", "turn.interrupted", "turn.prompted", "delivery.blocked", "wake.overdue"}


def is_subagent(request):
    return "the subtask" in json.dumps(request["messages"][0])


def with_a_subagent(command, parent):
    """The subagent runs a command, and its parent gives `parent`'s replies meanwhile and afterwards."""
    replies = iter(parent)

    def reply(request):
        if is_subagent(request):
            return use("Bash", command=command) if len(request["messages"]) < 3 else say("helped")
        return next(replies, say("ok"))

    return HELPER | {"id": use("Agent")["id"]}, *[reply] * (2 + len(parent))


def sleepers():
    return [
        each for each in psutil.process_iter(["name", "status"]) if each.info == {"name": "sleep", "status": "sleeping"}
    ]


def sentinel(scene, project, *arguments):
    need_sandbox()
    (scene.folder / ".claude").mkdir(exist_ok=True)
    (scene.folder / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash(sleep *)"]}}))
    return scene.watch("--claude", "--grace=0", "--claude-settings=project", *arguments, env=project.env).ready()


def terminal_after_init(scene, project, *arguments):
    ran = project.attention("init", "--room=ops", "--agent=nova", "--person=ana", **scene.server.variables)
    assert ran.returncode == 0, ran.stderr
    return project.open_terminal("--allowedTools", "Bash(sleep *),Bash(true),mcp__cloud", *arguments)


def troubles_so_far(scene):
    return scene.server.get("/v1/events", type=sorted(TROUBLE))["events"]


@isolated
def test_the_sentinel_s_turn_waits_for_an_approval_and_then_answers_only_in_plain_text(scene, project):
    set_policy(scene.server, overdue_after=1, answer_within=0)
    sentinel(scene, project)
    project.model.will(use("Bash", command="touch it"), say("It is done."))
    wake = scene.mention(sender="ben")

    request = scene.asked()
    eventually(lambda: scene.troubles("ben") == [("stalled_turn", "needs_approval")])
    assert scene.troubles("ana") == [("pending_permission", "tool")]
    assert scene.server.get(f"/v1/wakes/{wake}/why", "ben")["verdict"] == "waiting_on_permission"
    scene.server.do("decide_permission", "ana", permission=request["id"], decision="approved")

    scene.server.do("post_reply", "ana", turn=scene.shows("stalled_turn", "unanswered")["ref"])
    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "It is done."
    assert scene.troubles("ben") == []


@isolated
def test_for_the_sentinel_a_long_build_a_subagent_and_silence_are_no_trouble_and_a_stop_ends_all(scene, project):
    def keep_silent(request):
        return use(
            "mcp__attention__no_reply", delivery=re.findall(r"attention-delivery:([\w-]+)", json.dumps(request))[-1]
        )

    set_policy(scene.server, quiet_after=4, answer_within=0)
    sentinel(scene, project)
    answer = use("mcp__attention__post_message", room="ops", text="The helper is done.")
    project.model.will(*with_a_subagent("sleep 6", [say("I wait."), answer, say("Posted.")]))
    assert scene.turn_ended(scene.mention(sender="ben"))["turn"] == "done"
    project.model.script.clear()
    project.model.will(keep_silent)
    scene.turn_ended(scene.mention("thanks", sender="ben"))
    assert [(each["no_reply"], bool(each["answer"])) for each in scene.server.get("/v1/turns")["items"]] == [
        (True, False),
        (False, True),
    ]

    project.model.will(*with_a_subagent("sleep 500", [use("Bash", command="sleep 400")]))
    scene.mention(sender="ben")
    eventually(lambda: len(sleepers()) == 2, 60)
    assert scene.server.attention("stop", "--agent=nova", "--as=ben").returncode == 0
    scene.turn_is("stopped")
    eventually(lambda: not sleepers())
    project.model.script.clear()
    project.model.will(answer | {"id": use("Any")["id"]})
    assert scene.turn_ended(scene.mention())["turn"] == "done"
    assert troubles_so_far(scene) == []


@isolated
def test_at_the_usage_limit_no_room_rings_and_when_the_machine_dies_the_stand_in_takes_over(scene, project):
    scene.add_room("lab")
    watcher = sentinel(scene, project, "--lease=4")
    project.model.will(over_the_limit(int(time.time()) + 7200))
    first = scene.mention(sender="ben")
    eventually(lambda: scene.server.items("ben", "agent_unavailable"), 60)
    second = scene.mention(room="lab")
    assert [(lane["hold"], lane["queued"]) for lane in scene.server.get("/v1/agents/nova")["lanes"]] == [
        ("agent_unavailable", 1)
    ] * 2
    for who in ("ana", "ben"):
        assert set(scene.troubles(who)) == {("agent_unavailable", "usage_limit"), ("queued_input", "agent_unavailable")}
    assert len(project.model.requests) == 1

    scene.server.do("cancel_wake", "ana", wake=second)
    project.model.will(use("Bash", command="sleep 500"))
    scene.server.do("resume_agent", "ana", agent="nova")
    eventually(sleepers, 60)
    given_a_stand_in(scene.server)
    for process in [psutil.Process(watcher.process.pid), *psutil.Process(watcher.process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):  # it went with its parent
            process.kill()
    late = scene.mention("anyone?", sender="cho")

    eventually(lambda: scene.server.get(f"/v1/wakes/{late}")["agent"] == "spare")
    scene.server.do("cancel_wake", "cho", wake=late)
    scene.shows("blocked_delivery", "interrupted")
    assert scene.server.get(f"/v1/wakes/{first}/why")["verdict"] == "interrupted"


@isolated
def test_at_the_terminal_each_thing_that_needs_the_owner_is_one_item(scene, project):
    servers = {"mcpServers": {"cloud": {"command": sys.executable, "args": [asking_mcp_server.__file__]}}}
    terminal = terminal_after_init(scene, project, "--mcp-config", json.dumps(servers))

    project.model.will(say("Shall I also migrate the database?"))
    terminal.type("mend the tests")
    assert scene.shows("finished_turn", to=["ana"])["preview"] == "Shall I also migrate the database?"
    status = scene.server.attention("status", "--as=ana").stdout
    assert re.search(f"mend the tests  Idle for .*\n +{re.escape(str(project.folder))}", status), status

    project.model.will(use("mcp__cloud__ask"))
    terminal.type("deploy")
    assert scene.shows("stalled_turn", "at_host_prompt", ["ana"])["preview"] == "cloud: Which region?"
    terminal.wait_for("Which region?")
    terminal.press("Escape")
    scene.shows("finished_turn", to=["ana"])

    project.model.will(
        *with_a_subagent("sleep 500", [use("Bash", command="sleep 400"), *[use("Bash", command="true")] * 3])
    )
    terminal.type("a long job")
    eventually(lambda: len(sleepers()) == 2, 60)
    assert scene.server.attention("stop", "--as=ana").returncode == 0
    scene.turn_is("stopped")
    assert (sleepers(), scene.troubles("ana")) == ([], [])
    project.model.script.clear()

    project.model.will(fail("Your credit balance is too low to access the Anthropic API"))
    terminal.type("once more")
    assert "Credit balance is too low" in scene.shows("agent_unavailable", "billing", ["ana"])["preview"]

    terminal.type("after paying")
    scene.shows("finished_turn", to=["ana"])
    scene.server.batch([{"command": "remove_member", "room": "ops", "account": id} for id in ("ben", "cho", "vic")])
    project.model.will(say("Plain text, for you alone."))
    scene.turn_ended(scene.mention())
    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "Plain text, for you alone."

    project.model.will(use("Bash", command="sleep 500"))
    terminal.type("the last one")
    eventually(sleepers, 60)
    next(each for each in sleepers()[0].parents() if each.name() == "claude").kill()
    scene.shows("stalled_turn", "failed", ["ana"])


@isolated
def test_fifty_healthy_turns_with_tools_subagents_and_an_esc_show_no_trouble(scene, project):
    set_policy(scene.server, quiet_after=6, answer_within=2, overdue_after=10)
    terminal = terminal_after_init(scene, project)

    def turns(*states):
        return [each for each in scene.server.get("/v1/turns", limit=100)["items"] if each["state"] in states]

    def answer(_):
        scene.server.do("post_message", "nova", id=f"answer-{time.time()}", room="ops", text="Here it is.")
        return say("Posted.")

    for n in range(50):
        project.model.script.clear()
        if n == 7:
            project.model.will(use("Bash", command="sleep 500"))
        elif n == 13:
            project.model.will(use("Bash", command="sleep 8"))
        elif n % 20 == 10:
            project.model.will(*with_a_subagent("sleep 3", [say("I wait."), say("Helped.")]))
        elif n % 3 == 0:
            project.model.will(use("Bash", command="true"))
        if n % 10 == 5:
            project.model.will(answer)
            scene.mention(sender="ben")
        else:
            terminal.type(f"job number {n}.")
        if n == 7:
            eventually(sleepers, 60)
            terminal.press("Escape")
        eventually(lambda n=n: len(turns("done", "stopped")) == n + 1, 60)

    assert (len(turns("done")), len(turns("stopped")), troubles_so_far(scene)) == (49, 1, [])
    assert (scene.troubles("ana"), scene.troubles("ben")) == ([("finished_turn", None)], [])
