"""A year's report over 10 million calls: `python -m tests.benchmarks.year`.

The calls go through the view's own summing, and not through the log, which would take several gigabytes. These reports
read only the sums.
"""

import argparse
import random
from contextlib import closing
from datetime import UTC, datetime

from ledger.store.setup import open_log
from projections.catalog import VIEWS
from projections.usage import sums
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import Stopwatch, print_table, print_target, scratch
from tests.benchmarks.usage import MODELS

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
AGENTS, IN_A_SESSION = 50, 200


def a_day(chance, day, calls):
    for number in range(calls // IN_A_SESSION):
        agent, at = chance.randrange(AGENTS), NEW_YEAR + (day + chance.random() * 0.95) * 86400
        keys = f"c{day}-{number // 3}", f"agent{agent}", f"s{day}-{number}", chance.choice(MODELS), "ops", f"p{agent}"
        for n in range(IN_A_SESSION):
            yield at + n * 20, "", *keys, n * 1000 + 6, 6, 400, n * 1000, 0, 0, 0, 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--calls", type=int, default=10_100_000)
    options, chance = parser.parse_args(), random.Random(3)
    with scratch(options.postgres) as (folder, new_database):
        with closing(open_log(database := new_database("year.db"), VIEWS)) as log:
            for day in range(365):
                with log.database.writing() as session:
                    sums.move(session, [], a_day(chance, day, options.calls // 365))
        with InstalledServer(database, folder) as server:
            watch, path = Stopwatch(server.port), "/v1/reports/usage?since=2026-01-01&until=2027-01-01"
            for _ in range(7):
                for query in ("month", "month&tz=Asia/Shanghai", "week", "agent", "model", "project"):
                    watch.get(f"{path}&by={query}", label=f"by={query}")
            calls = server.get("/v1/reports/usage", by="model")["total"]["calls"]
    medians = watch.medians()
    print_table([f"A year of {calls:,} calls", "median ms"], [list(each) for each in medians.items()])
    print_target("By month", max(medians["by=month"], medians["by=month&tz=Asia/Shanghai"]), 200, " ms")


if __name__ == "__main__":
    main()
