"""How long `attention hook` holds up an agent on each event that needs no person."""

import argparse
import json
import resource
import statistics
import subprocess
import time
import uuid
from datetime import UTC, datetime

from ledger.hosts.gatekeeper.marker import marker
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import print_table, scratch
from tests.support.gatekeeper import Scene
from tests.support.process import ATTENTION, eventually

TARGET_MS = 150
CALL = {"tool_name": "Bash", "tool_input": {"command": "make check"}}


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Host:
    def __init__(self, scene):
        self.scene, self.server, self.env = scene, scene.server, scene.server.env(scene.token, ATTENTION_ROOM="ops")
        self.transcript, self.calls = scene.folder / "s1.jsonl", 0
        self.epoch = self.server.do("open_window", "nova", id="w", lease=3600)["epoch"]

    def start(self, name, *arguments, **fields):
        event = {"hook_event_name": name, "session_id": "s1", "transcript_path": str(self.transcript), **fields}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([ATTENTION, "hook", *arguments], env=self.env, **pipes), json.dumps(event).encode()

    def time(self, name, *arguments, until=None, **fields):
        """Milliseconds until the hook has returned, on the processor, and until the ledger shows what it told."""
        began, used = time.perf_counter(), processor_seconds()
        hook, event = self.start(name, *arguments, **fields)
        complaint = hook.communicate(event)[1]
        held = time.perf_counter() - began
        if hook.returncode or complaint:
            raise SystemExit(f"{name} failed: {complaint!r}")
        return (
            held * 1000,
            (processor_seconds() - used) * 1000,
            until and eventually(until, 120) and (time.perf_counter() - began) * 1000,
        )

    def grant(self):
        hook, event = self.start("PreToolUse", "--gate", **CALL)
        hook.stdin.write(event)
        hook.stdin.close()
        self.server.do("decide_permission", "ana", permission=self.scene.asked()["id"], decision="approved_for_session")
        hook.wait()

    def write_calls(self, count):
        now, usage = datetime.now(UTC).isoformat(), {"input_tokens": 100, "output_tokens": 7}
        with self.transcript.open("a") as rows:
            for self.calls in range(self.calls + 1, self.calls + count + 1):  # noqa: B020
                message = {"id": f"msg_{self.calls}", "model": "claude-sonnet-4-5", "stop_reason": "end_turn"}
                message |= {"usage": usage, "content": [{"type": "text", "text": "x" * 2000}]}
                print(
                    json.dumps({"type": "assistant", "sessionId": "s1", "timestamp": now, "message": message}),
                    file=rows,
                )

    def one_turn(self):
        self.scene.mention()
        id = str(uuid.uuid4())
        self.server.do("claim_wakes", "nova", id=id, window="w", epoch=self.epoch)
        self.write_calls(5)
        return {
            "UserPromptSubmit": self.time("UserPromptSubmit", prompt="hello"),
            "UserPromptSubmit, confirming a delivery": self.time(
                "UserPromptSubmit",
                prompt=marker(id),
                until=lambda: self.server.get(f"/v1/deliveries/{id}")["state"] == "consumed",
            ),
            "PreToolUse --gate, approved earlier": self.time("PreToolUse", "--gate", **CALL),
            "PostToolUse": self.time("PostToolUse", **CALL, tool_response={"stdout": "ok"}),
            "PostToolUse, 1 MB of output": self.time(
                "PostToolUse", **CALL, tool_response={"stdout": "line\n" * 200_000}
            ),
            "Stop, ending the turn and recording usage": self.time(
                "Stop", until=lambda: self.server.fetch(f"/v1/usage/msg_{self.calls}").status_code == 200
            ),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--size", type=int, default=5000, help="calls already in the transcript")
    given = parser.parse_args()
    with scratch(given.postgres) as (folder, database), InstalledServer(database("hook"), folder) as server:
        host = Host(Scene(server.given_a_team(), folder))
        host.grant()
        host.write_calls(given.size)
        turns = [host.one_turn() for _ in range(given.turns)]
    rows = []
    for name in turns[0]:
        held, used, shown = zip(*(turn[name] for turn in turns), strict=True)
        verdict = "met" if max(held) <= TARGET_MS else "MISSED"
        delay = statistics.median(shown) if shown[0] else ""
        rows.append([name, statistics.median(held), max(held), TARGET_MS, verdict, statistics.median(used), delay])
    print_table(["Event", "median ms", "worst ms", "target", "", "processor ms", "in the ledger after ms"], rows)


if __name__ == "__main__":
    main()
