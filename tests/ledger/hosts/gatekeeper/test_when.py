"""`watch --when`: only new output wakes the agent."""

import shlex
import sys

from tests.support.process import eventually

_LOOK = """
import pathlib, sys
with open("looks", "a") as looks: looks.write(".")
text = pathlib.Path("found").read_text()
sys.exit("no network") if text == "fail" else print(text)
"""
WHEN = ["--when", shlex.join([sys.executable, "-S", "-c", _LOOK]), "--every=0.1"]


def find(scene, text):
    """Returns once the text has been looked at."""
    looks = scene.folder / "looks"
    (scene.folder / "draft").write_text(text)
    (scene.folder / "draft").replace(scene.folder / "found")
    looks.write_text("")
    eventually(lambda: len(looks.read_text()) >= 3)


def wakes(scene):
    return [(each["text"], each["state"]) for each in scene.server.get("/v1/wakes")["items"]][::-1]


def test_looking_appends_nothing_and_each_new_output_is_one_turn_even_across_a_restart(scene):
    (scene.folder / "found").write_text("")
    watcher = scene.watch_agent(*WHEN).ready()
    position = scene.server.get("/v1/inbox", "ana")["position"]
    find(scene, "")
    assert scene.server.get("/v1/inbox", "ana")["position"] == position

    find(scene, "PR 7 需要审查")
    assert "PR 7 需要审查" in scene.turns(1)[0]["prompt"]
    find(scene, "fail")
    watcher.stop()
    scene.watch_agent(*WHEN)
    find(scene, "PR 7 需要审查")
    assert wakes(scene) == [("PR 7 需要审查", "consumed")]

    scene.server.do("set_agent_policy", agent="nova", paused=True, allowed_senders=[])
    for text in ("PR 8", "PR 8, PR 9"):
        find(scene, text)
    assert wakes(scene)[1:] == [("PR 8", "cancelled"), ("PR 8, PR 9", "queued")]


def test_it_says_what_is_missing(scene):
    scene.add_room("lab")
    for arguments, words in [
        (WHEN, "needs --room"),
        (["--when=no-such-program"], "cannot find"),
        (["--every=5"], "--when"),
    ]:
        watcher = scene.watch_agent(*arguments)
        assert (watcher.ended(), words in watcher.err) == (1, True), watcher.err
