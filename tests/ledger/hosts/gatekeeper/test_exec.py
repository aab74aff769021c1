import shlex
import sys

import psutil
import pytest

from ledger.hosts.gatekeeper.marker import marked_deliveries
from tests.support.gatekeeper import is_running
from tests.support.process import eventually


def test_a_mention_rings_once_and_exit_0_is_a_finished_turn(scene):
    watcher = scene.watch_agent().ready()
    assert scene.turns() == []

    delivery = scene.turn_ended(scene.mention("部署好了吗?"))

    assert (delivery["state"], delivery["report"], delivery["turn"]) == ("consumed", "accepted", "done")
    assert (delivery["route"], delivery["host_session"]) == ("exec", "w/ops")
    assert watcher.stop() == 0
    (turn,) = scene.turns()
    assert "部署好了吗?" in turn["prompt"]
    assert marked_deliveries(turn["prompt"]) == [delivery["id"]]
    assert (watcher.out, watcher.err) == ("", "")
    assert "the agent's own output" in watcher.log.read_text()
    assert "部署好了吗" not in watcher.log.read_text()
    assert scene.token not in watcher.log.read_text()
    assert watcher.log.stat().st_mode & 0o077 == 0
    assert scene.window()["state"] == "closed"


def test_another_exit_is_a_failed_turn_that_a_person_sees(scene):
    (scene.folder / "fail").touch()
    watcher = scene.watch_agent()

    scene.wake_is(scene.mention(), "blocked")

    assert [item["reason"] for item in scene.server.items("ana", "blocked_delivery")] == ["turn_failed"]
    watcher.logged("exited with status 7")


def test_failing_to_start_is_a_refusal_and_the_wake_rings_once_it_can(scene):
    program = scene.folder / "late"
    scene.server.do("set_agent_policy", agent="nova", backoff=0.2)
    scene.watch("--exec", f"{program} {scene.agent}")
    wake = scene.mention()
    eventually(lambda: scene.deliveries(state="refused"))

    program.symlink_to("/usr/bin/env")

    scene.wake_is(wake, "consumed")
    assert len(scene.turns()) == 1


def test_neither_the_command_nor_the_text_meets_a_shell(scene):
    keep = "import sys; open('seen', 'w').write(repr(sys.argv[1:]))"
    scene.watch("--exec", shlex.join([sys.executable, "-c", keep]) + " $HOME '; touch a' > b")

    scene.wake_is(scene.mention("$(touch c) `touch d`"), "consumed")

    assert (scene.folder / "seen").read_text() == repr(["$HOME", "; touch a", ">", "b"])
    assert not any((scene.folder / name).exists() for name in "abcd")


def test_the_program_gets_the_agents_token_and_no_stronger_secret(scene):
    scene.watch_agent(ATTENTION_SERVICE_TOKEN="strong", CODEBUDDY_GATEWAY_PASSWORD="strong", no_proxy="own.test")
    delivery = scene.wake_is(scene.mention(), "consumed")

    env = scene.turns()[0]["env"]

    assert (env["ATTENTION_TOKEN"], env["ATTENTION_DELIVERY"]) == (scene.token, delivery["id"])
    assert "strong" not in env.values()
    assert env["NO_PROXY"] == env["no_proxy"] == "own.test,127.0.0.1"


def test_of_a_gigabyte_of_output_the_log_keeps_the_start_and_the_end(scene):
    watcher = scene.watch("--exec", "sh -c 'echo the start; head -c 1000000000 /dev/zero; echo the end >&2'")

    assert scene.turn_ended(scene.mention())["turn"] == "done"

    watcher.logged("the start").logged("bytes of output are left out").logged("the end")
    assert sum(file.stat().st_size for file in scene.folder.glob("watch-*")) < 3 * 2**20
    assert psutil.Process(watcher.process.pid).memory_info().rss < 300 * 2**20


def test_the_longest_text_arrives_whole(scene):
    scene.watch_agent()
    text = "好" * (256 * 1024 // 3)

    scene.wake_is(scene.mention(text), "consumed")

    assert text in scene.turns()[0]["prompt"]


def test_a_command_that_hangs_is_one_item_and_can_be_stopped(scene):
    scene.server.do("set_agent_policy", agent="nova", quiet_after=1)
    scene.hold()
    scene.watch_agent()
    scene.mention(sender="ben")

    item = scene.shows("stalled_turn", "silent")
    assert scene.server.attention("stop", item["ref"], "--as=ben").returncode == 0

    scene.turn_is("stopped")
    assert (is_running(scene.turns(1)[0]["pid"]), scene.troubles("ana")) == (False, [])


@pytest.mark.parametrize("work", ["print(flush=True); time.sleep(0.1)", "pass"], ids=["prints", "computes"])
def test_a_long_command_is_no_trouble_and_with_reply_its_output_is_posted(scene, work):
    scene.server.do("set_agent_policy", agent="nova", quiet_after=2, answer_within=0)
    program = f"import sys, time\nend = time.time() + 3\nwhile time.time() < end: {work}\n"
    program += "print('好了'); print('noise', file=sys.stderr)"
    scene.watch("--reply", "--exec", shlex.join([sys.executable, "-S", "-c", program]))

    scene.turn_ended(scene.mention())

    assert scene.server.get("/v1/rooms/ops/messages")["items"][0]["text"] == "好了"
    assert scene.events("turn.silent") == []


@pytest.mark.parametrize(
    ("printed", "kind", "reason"),
    [
        ("Claude usage limit reached.", "agent_unavailable", "usage_limit"),
        ("testing that the usage limit reached is shown\n3 tests failed", "blocked_delivery", "turn_failed"),
    ],
)
def test_only_its_last_line_can_make_the_agent_unavailable(scene, printed, kind, reason):
    scene.watch("--exec", shlex.join([sys.executable, "-S", "-c", f"print({printed!r}); exit(1)"]))
    scene.mention(sender="ben")
    scene.shows(kind, reason)
