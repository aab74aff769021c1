"""The loads by which the ledger is compared with others, in the workspace of `workload`."""

import re
import secrets
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.timing import Stopwatch
from tests.benchmarks.workload import AGENTS, PEOPLE, ROOMS, TEXTS, command
from tests.support.driver import SERVICE_TOKEN

TEXT, CHAT, WORKERS, SECONDS = TEXTS[0], 60_000, 16, 4
_EACH_REQUEST = """
wrk.method, sent = "POST", 0
wrk.headers.Authorization, wrk.headers["Content-Type"] = "Bearer {token}", "application/json"
function request()
  sent = sent + 1
  local room = sent % {rooms}
  local fields = '{{"id":"{run}%d","room":"r%d","actor":"p%d","agent":"a%d","text":"{text}"}}'
  return wrk.format(nil, nil, nil, fields:format(sent, room, room % {people}, room % {agents}))
end
"""


def single_commands(port, folder):
    """Requests a second, from wrk over 64 connections."""
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk: apt install wrk")
    names = {"rooms": ROOMS, "people": PEOPLE, "agents": AGENTS, "run": secrets.token_hex(4)}
    (script := folder / "requests.lua").write_text(_EACH_REQUEST.format(token=SERVICE_TOKEN, text=TEXT, **names))
    options = ["--threads=1", "--connections=64", f"--duration={SECONDS}", "--timeout=10", f"--script={script}"]
    said = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}/v1/commands/request_wake"], text=True)
    if re.search("Non-2xx|Socket errors", said):
        raise SystemExit(said)
    time.sleep(0.5)
    return float(said.partition("Requests/sec:")[2].split()[0])


def batched_chat(port):
    """Messages a second in batches of 500. One in ten wakes an agent."""
    watch, run = Stopwatch(port), secrets.token_hex(4)
    posts = [
        command("post_message", f"p{room % PEOPLE}", id=f"{run}{lap}-{room}", room=f"r{room}", text=TEXT)
        | {"mentions": [f"a{room % AGENTS}"] * (lap % 10 == 0)}
        for lap in range(CHAT // ROOMS)
        for room in range(ROOMS)
    ]
    began = time.perf_counter()
    for start in range(0, CHAT, 500):
        answer = watch.call("batch", "/v1/batch", {"commands": posts[start : start + 500]})
        assert {each["status"] for each in answer["results"]} == {200}
    return CHAT / (time.perf_counter() - began)


def _serve(watch, n, id):
    agent = f"a{n}"
    assert watch.do("claim_wakes", agent, id=id, window=f"w{n}", epoch=1, room=f"r{n}")["delivery"]
    watch.do("report_delivery", agent, delivery=id, outcome="accepted")
    watch.do("check_consumption", agent, delivery=id, consumed=True)
    watch.do("finish_turn", agent, delivery=id, outcome="done")


def _mention(watch, n):
    watch.do("post_message", f"p{n}", id=(id := secrets.token_hex(8)), room=f"r{n}", text=TEXT, mentions=[f"a{n}"])
    return id


def mention_to_window(port):
    """Median milliseconds from posting to the answer of a long poll that has waited a while. No wake may be queued."""
    sender, window, times = Stopwatch(port), Stopwatch(port), []

    def wait():
        assert window.get("/v1/windows/w0/due?actor=a0&epoch=1&wait=10")["rooms"] == ["r0"]
        return time.perf_counter()

    with ThreadPoolExecutor(1) as pool:
        for _ in range(60):
            rung = pool.submit(wait)
            time.sleep(0.05)
            began, id = time.perf_counter(), _mention(sender, 0)
            times.append(1000 * (rung.result() - began))
            _serve(sender, 0, id)
    return statistics.median(times)


def rate_of(workers):
    """Calls a second, when each of these functions is called over and over on a thread of its own."""
    began = time.perf_counter()

    def keep_at(work):
        calls = 0
        while time.perf_counter() - began < SECONDS:
            work()
            calls += 1
        return calls

    with ThreadPoolExecutor(len(workers)) as pool:
        return sum(pool.map(keep_at, workers)) / (time.perf_counter() - began)


def whole_wakes(port):
    """Wakes a second, each of five requests: post, claim, report, check and finish."""
    watches = [Stopwatch(port) for _ in range(WORKERS)]
    return rate_of([lambda n=n, each=each: _serve(each, n, _mention(each, n)) for n, each in enumerate(watches)])


def lone(port, path, body=lambda: None):
    """Median milliseconds for one request at a time."""
    watch = Stopwatch(port)
    for _ in range(200):
        watch.call(path, path, body())
    return watch.medians()[path]


def print_ratios(rows):
    """Each row is a name, our figure, theirs, and the target for the ratio, such as `>= 3`."""
    for name, ours, theirs, target in rows:
        ratio, (sign, limit) = ours / theirs, target.split()
        verdict = "ok" if (ratio >= float(limit) if sign == ">=" else ratio <= float(limit)) else "SHORT"
        print(f"{name:44} {ours:10,.2f} {theirs:10,.2f}  ratio {ratio:6.2f}, target {target}: {verdict}")
