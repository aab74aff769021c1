"""Freezes a sample of a new format, once: `python -m tests.upgrades.freeze`. A frozen sample is never edited."""

import json
import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from ledger.domain.rules.registry import EVENTS
from ledger.store import archive
from ledger.store.schema import FORMAT
from ledger.store.setup import derived_tables, open_log
from projections.catalog import VIEWS
from tests.support.in_process import InProcess, frozen_clock
from tests.support.postgres import Postgres
from tests.upgrades.story import CHANNEL_KEY, NO_LONGER_WRITTEN, PEOPLE, Story

_KEPT_FOR_GOOD = ("stored_events", "snapshots", "attention_meta")
# Wording may improve from release to release.
_WORDS = ("summary", "next_step", "detail")


def _without_words(value):
    if isinstance(value, dict):
        return {name: _without_words(item) for name, item in value.items() if name not in _WORDS}
    return [_without_words(item) for item in value] if isinstance(value, list) else value


def _answers(ledger):
    paths = [f"/v1/inbox?actor={account}" for account in (*PEOPLE, "nova")]
    paths += [f"/v1/{name}" for name in ("wakes", "deliveries", "permissions", "cards", "agents/nova")]
    paths += [f"/v1/channels?actor={person}" for person in PEOPLE]
    for wake in ledger.get("/v1/wakes")["items"]:
        why = f"/v1/wakes/{wake['id']}/why"
        paths += [why, f"{why}?at={ledger.get(why)['timeline'][-1]['position']}"]
    paths += ["/v1/messages/m1/why", "/v1/messages/m2/why", "/v1/reports/weekly?week=2026-W40&tz=Asia/Shanghai"]
    return {path: _without_words(ledger.request("GET", path).json()) for path in paths}


def _dump_sqlite(database):
    with closing(sqlite3.connect(database)) as connection:
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table not in _KEPT_FOR_GOOD:
                connection.execute(f"DROP TABLE {table}")
        return "\n".join(connection.iterdump()) + "\n"


def load(export, database):
    """The export's events and no more. A restore would add its pause."""
    with (
        export.open(encoding="utf-8") as lines,
        archive.loaded(database, VIEWS, [(lines, export.name)], lambda *_: None),
    ):
        pass


def _dump_postgres(export):
    with Postgres() as cluster, cluster.scratch_database() as url:
        load(export, url)
        derived = [f"--exclude-table={table.name}" for table in derived_tables(VIEWS)]
        command = [cluster.binaries / "pg_dump", "--inserts", "--no-owner", *derived, url]
        dump = subprocess.check_output(command, encoding="utf-8")
    return "".join(
        line for line in dump.splitlines(keepends=True) if line.strip() and not line.startswith(("--", "\\"))
    )


def main():
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(ATTENTION_CHANNEL_KEY=CHANNEL_KEY, ATTENTION_HOME=scratch)
        database = f"{scratch}/ledger.db"
        with frozen_clock() as clock:
            with closing(open_log(database, VIEWS)) as log:
                (story := Story(log, clock)).tell()
            told = {record.event.TYPE for record in story.records}
            assert not (missing := EVENTS.keys() - told - NO_LONGER_WRITTEN), missing
            with (folder / "export.jsonl").open("wb") as export:
                archive.export(database, export.write, lambda *_: None)
            with InProcess(database, clock) as ledger:
                assert ledger.position == len(story.records)
                answers = {"at": clock().isoformat(), "answers": _answers(ledger)}
        (folder / "sqlite.sql").write_text(_dump_sqlite(database), "utf-8")
    (folder / "postgres.sql").write_text(_dump_postgres(folder / "export.jsonl"), "utf-8")
    (folder / "answers.json").write_text(json.dumps(answers, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
