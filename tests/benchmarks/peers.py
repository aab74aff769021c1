"""The ledger beside Message DB, DBOS and ccusage, which it installs. It always uses PostgreSQL.

Each does less: Message DB only appends, DBOS runs inside its caller, and ccusage stores nothing.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.benchmarks import loads, usage
from tests.benchmarks.installed import InstalledServer
from tests.benchmarks.timing import scratch
from tests.benchmarks.workload import ROOMS, fill
from tests.faults.fleet import query
from tests.support import npm
from tests.support.postgres import find_binaries
from tests.support.process import ATTENTION

_PEERS = npm.CACHE / "peers"
_DBOS = _PEERS / "dbos-3.9.0"


def install():
    npm.install(_PEERS, "@eventide/message-db@1.3.1", "ccusage@20.0.24")
    if not _DBOS.exists():
        uv = Path(sys.executable).with_name("uv")
        words = ["pip", "install", "--quiet", f"--python={sys.executable}", f"--target={_DBOS}", "dbos==3.9.0"]
        subprocess.run([uv, *words], check=True)
    sys.path.append(str(_DBOS))


def bytes_in(database):
    return query(database, "SELECT pg_database_size(current_database())")[0][0]


def message_db(database, folder):
    """Appends a second from pgbench, with 1 or 8 clients, whichever is more; and the bytes for each."""
    url = urlsplit(database)
    env = os.environ | {"PGHOST": url.hostname, "PGPORT": str(url.port), "PGUSER": url.username}
    env |= {"DATABASE_NAME": url.path[1:], "CREATE_DATABASE": "off", "PGOPTIONS": "-c search_path=message_store,public"}
    script = _PEERS / "node_modules/@eventide/message-db/database/install.sh"
    subprocess.run(["bash", script], env=env, check=True, capture_output=True)
    data = f"json_build_object('actor', 'p0', 'text', '{loads.TEXT}')::jsonb"
    call = f"write_message(gen_random_uuid()::text, 'room-' || :room, 'Posted', {data})"
    (appends := folder / "appends.sql").write_text(f"\\set room random(1, {ROOMS})\nSELECT {call};\n")
    before, rates = bytes_in(database), []
    for clients in (1, 8):
        options = ["--no-vacuum", f"--time={loads.SECONDS}", f"--client={clients}", f"--file={appends}"]
        said = subprocess.check_output([find_binaries() / "pgbench", *options, database], env=env, text=True)
        rates.append(float(said.partition("tps = ")[2].split()[0]))
    ((stored,),) = query(database, "SELECT count(*) FROM message_store.messages")
    return max(rates), (bytes_in(database) - before) / stored


def dbos(database):
    """Median milliseconds from `send` to a waiting `recv`, and workflows of three steps a second."""
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": database, "log_level": "ERROR"})

    @DBOS.workflow()
    def receive():
        return DBOS.recv() and time.perf_counter()

    @DBOS.step()
    def do_nothing():
        return loads.TEXT

    @DBOS.workflow()
    def three_steps():
        return [do_nothing() for _ in range(3)][-1]

    def one_message():
        waiting = DBOS.start_workflow(receive)
        time.sleep(0.05)
        began = time.perf_counter()
        DBOS.send(waiting.workflow_id, loads.TEXT)
        return 1000 * (waiting.get_result() - began)

    DBOS.launch()
    try:
        return statistics.median(one_message() for _ in range(60)), loads.rate_of([three_steps] * loads.WORKERS)
    finally:
        DBOS.destroy()


def best_of_three(words, env):
    def once():
        began = time.perf_counter()
        subprocess.run(words, env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    return min(once() for _ in range(3))


def transcripts(folder):
    """Seconds for ccusage's weekly report on 300 MB, for our first import of them, and for our report after it."""
    usage.write_transcripts(projects := folder / "claude/projects", 300, usage.CODE)
    (program,) = _PEERS.glob("node_modules/@ccusage/*/bin/ccusage")
    program.chmod(0o755)
    with InstalledServer(str(folder / "usage.db"), folder) as server:
        env = server.env(CLAUDE_CONFIG_DIR=str(projects.parent))
        theirs = best_of_three([program, "claude", "weekly", "--offline", "--json"], env)
        server.given_a_team()
        first = usage.run_import(server, projects)[0]
        return theirs, first, best_of_three([ATTENTION, "report", "--week=2026-W39"], env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="changes nothing")
    parser.parse_args()
    install()
    with scratch(True) as (folder, new_database):
        appends, their_bytes = message_db(new_database("messages"), folder)
        their_ms, workflows = dbos(new_database("workflows"))
        fill(database := new_database("ledger"), 0)
        with InstalledServer(database, folder) as server:
            mention, wakes = loads.mention_to_window(server.port), loads.whole_wakes(server.port)
            before, batched = bytes_in(database), loads.batched_chat(server.port)
            our_bytes = (bytes_in(database) - before) / loads.CHAT
            single = statistics.median(loads.single_commands(server.port, folder) for _ in range(3))
        ccusage, first, report = transcripts(folder)
    loads.print_ratios(
        [
            ("Single commands a second, to Message DB", single, appends, ">= 1"),
            ("Batched messages a second, to Message DB", batched, appends, ">= 5"),
            ("Bytes on disk a message, to Message DB", our_bytes, their_bytes, "<= 2"),
            ("Mention to window, ms, to DBOS", mention, their_ms, "<= 0.5"),
            ("Whole wakes a second, to DBOS", wakes, workflows, ">= 4"),
            ("First import, s, to ccusage", first, ccusage, "<= 2"),
            ("attention report, s, to ccusage", report, ccusage, "<= 0.33"),
        ]
    )


if __name__ == "__main__":
    main()
