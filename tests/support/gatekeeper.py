"""A real `attention watch` beside a real server, and a stand-in agent for `--exec`."""

import itertools
import json
import shlex
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support.forked import Forked
from tests.support.process import eventually

_AGENT = """
import json, os, pathlib, sys, time
folder, room = pathlib.Path(sys.argv[1]), os.environ["ATTENTION_ROOM"]
with (folder / "turns").open("a") as turns:
    turns.write(json.dumps({"prompt": sys.stdin.read(), "pid": os.getpid(), "env": dict(os.environ)}) + "\\n")
print("the agent's own output")
while (folder / f"hold-{room}").exists():
    time.sleep(0.02)
sys.exit(7 if (folder / "fail").exists() else 0)
"""


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Watcher:
    def __init__(self, arguments, env, log, cwd=None):
        self.log, self._out, self._err = log, log.with_suffix(".out"), log.with_suffix(".err")
        self.process = Forked(["watch", "--log", log, *arguments], env, self._out, self._err, cwd=cwd or log.parent)

    def logged(self, text, seconds=60):
        def look():
            ended = self.process.poll() is not None
            found = self.log.exists() and text in self.log.read_text()
            assert found or not ended, self._err.read_text()
            return found

        eventually(look, seconds)
        return self

    def ready(self):
        return self.logged("is open at epoch")

    def ended(self):
        """Its exit status. What it wrote is then in `out` and `err`."""
        status = self.process.wait(90)
        self.out, self.err = self._out.read_text(), self._err.read_text()
        return status

    def stop(self):
        self.process.terminate()
        return self.ended()

    def kill(self):
        self.process.kill()
        self.ended()

    def close(self):
        if self.process.poll() is None:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.kill()


class Scene(ExitStack):
    """Ana's agent nova, watched in window `w`."""

    def __init__(self, server, folder):
        super().__init__()
        self.server, self.folder, self.token = server, Path(folder), server.token_for("nova")
        self.agent = shlex.join([sys.executable, "-S", "-c", _AGENT, str(folder)])
        self._numbers = itertools.count(1)

    def watch(self, *arguments, window="w", env=None, cwd=None, **variables):
        env = (env or {}) | self.server.env(self.token) | variables
        watcher = Watcher(["--window", window, *arguments], env, self.folder / f"watch-{next(self._numbers)}.log", cwd)
        self.callback(watcher.close)
        return watcher

    def watch_agent(self, *arguments, **options):
        return self.watch("--exec", self.agent, *arguments, **options)

    def add_room(self, room):
        self.server.do("set_room", room=room)
        self.server.batch([{"command": "set_member", "room": room, "account": each} for each in ("ana", "nova")])

    def mention(self, text="please look", room="ops", sender="ana"):
        """Gives the wake's id."""
        id = f"m{next(self._numbers)}"
        return self.server.do("post_message", sender, id=id, room=room, text=text, mentions=["nova"])["wakes"][0]["id"]

    def wake_is(self, wake, *states, seconds=60):
        """Waits for the state, and gives the wake's delivery."""
        found = eventually(lambda: (w := self.server.get(f"/v1/wakes/{wake}"))["state"] in states and w, seconds)
        return found["delivery"] and self.server.get(f"/v1/deliveries/{found['delivery']}")

    def turn_ended(self, wake):
        return eventually(lambda: (each := self.wake_is(wake, "consumed", "blocked"))["turn"] and each, 60)

    def deliveries(self, **filters):
        return self.server.get("/v1/deliveries", **filters)["items"][::-1]

    def window(self, id="w"):
        return next(each for each in self.server.get("/v1/agents/nova")["windows"] if each["id"] == id)

    def events(self, type):
        return [each["data"] for each in self.server.get("/v1/events", limit=1000)["events"] if each["type"] == type]

    def usage(self):
        return self.server.get("/v1/reports/weekly")["total"]

    def troubles(self, who):
        """All that is in an inbox, but for unread rooms."""
        return [(each["kind"], each["reason"]) for each in self.server.items(who) if each["kind"] != "unread"]

    def shows(self, kind, reason=None, to=("ana", "ben")):
        """Waits until that is the one item of these people, and nobody else has any."""
        wanted = {who: [(kind, reason)] if who in to else [] for who in ("ana", "ben", "vic", "eve")}
        with suppress(AssertionError):
            eventually(lambda: {who: self.troubles(who) for who in wanted} == wanted, 60)
        assert {who: self.troubles(who) for who in wanted} == wanted
        return self.server.items(to[0], kind)[0]

    def turn_is(self, state):
        """Waits until the newest turn is in this state."""
        return eventually(
            lambda: [t for t in self.server.get("/v1/turns", limit=1)["items"] if t["state"] == state], 60
        )[0]

    def asked(self):
        """Waits for a pending permission in Ana's inbox."""
        (item,) = eventually(lambda: self.server.items("ana", "pending_permission"), 60)
        return self.server.get(f"/v1/permissions/{item['ref']}")

    def turns(self, at_least=0):
        """What the stand-in agent was given in each of its runs."""
        file = self.folder / "turns"
        file.touch()
        eventually(lambda: file.read_text().count("\n") >= at_least, 60)
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]]

    def hold(self, room="ops"):
        """The stand-in agent stays in its turn until `release`."""
        (self.folder / f"hold-{room}").touch()
        self.callback(self.release, room)

    def release(self, room="ops"):
        (self.folder / f"hold-{room}").unlink(missing_ok=True)
