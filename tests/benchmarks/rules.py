"""Trying a standing rule on 100,000 past requests, each different: `python -m tests.benchmarks.rules`."""

import argparse
import random
import threading

from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch

LINES = ["git diff src/f{}.py", "git diff --stat HEAD~{} | wc -l", "git diff f{} && make test", "git diff {} > out"]
RULE = {"agent": "nova", "tool": "Bash", "pattern": "git diff", "anyone": True}


def fill(server, count):
    chance = random.Random(1)
    for start in range(0, count, 500):
        commands = []
        for id in range(start, start + 500):
            request = {
                "room": "ops",
                "tool": "Bash",
                "cwd": "/srv/shop",
                "input": {"command": chance.choice(LINES).format(id)},
            }
            decision = "denied" if chance.random() < 0.01 else "approved"
            commands += [
                {"command": "request_permission", "actor": "nova", "id": f"p{id}", **request},
                {"command": "decide_permission", "actor": "ana", "permission": f"p{id}", "decision": decision},
            ]
        server.batch(commands)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    with scratch(options.postgres) as (folder, new_database), InstalledServer(new_database("l.db"), folder) as server:
        fill(server.given_a_team(), options.requests)
        server.do("add_rule", "ana", id="present", **RULE | {"pattern": "wc"})
        watch, bystander, over = Stopwatch(server.port), Stopwatch(server.port), threading.Event()

        def post():
            for n in range(10**9):
                bystander.do("post_message", "ben", id=f"m{n}", room="ops", text="meanwhile", mentions=["ana"])
                if over.wait(0.05):
                    return

        (posting := threading.Thread(target=post)).start()
        for _ in range(5):
            watch.call("try: every request begins alike", "/v1/rules/try", RULE)
            watch.call("try: a denying rule", "/v1/rules/try", RULE | {"effect": "deny", "pattern": "make"})
            watch.call("try: no request matches", "/v1/rules/try", RULE | {"pattern": "npm test"})
            watch.get("/v1/permissions/p1/rules", label="offer")
            watch.get("/v1/agents/nova/suggested_rules", label="suggest")
        over.set()
        posting.join()
    print_table([f"{options.requests:,} requests", "median ms"], [list(each) for each in watch.medians().items()])
    print_target("Slowest try", max(ms for name, ms in watch.medians().items() if name.startswith("try")), 1000, " ms")
    print(f"A post meanwhile took at most {max(bystander.times['post_message']):.0f} ms")


if __name__ == "__main__":
    main()
