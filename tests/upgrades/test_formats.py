"""What any release stored opens whole, and gives the same inbox, audit and report."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ledger.store import archive
from ledger.store.schema import FORMAT
from projections.catalog import VIEWS
from tests.support.in_process import InProcess

pytestmark = pytest.mark.parametrize("format", range(1, FORMAT + 1))


def frozen(format, name):
    return Path(__file__).with_name(f"format-{format}") / name


def fields_of(then, now):
    """`now`, less the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: fields_of(then[name], value) for name, value in now.items() if name in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [fields_of(*pair) for pair in zip(then, now, strict=True)]
    return now


def assert_same_as_then(format, database, clock):
    then = json.loads(frozen(format, "answers.json").read_bytes())
    events = [json.loads(line) for line in frozen(format, "export.jsonl").read_bytes().splitlines()[1:]]
    clock.move_to(then["at"])
    with InProcess(database, clock) as ledger:
        for path, answer in then["answers"].items():
            assert fields_of(answer, ledger.request("GET", path).json()) == answer, path
        kept = [(record.position, record.stream, record.at) for record in ledger.events()]
        assert kept == [(event["position"], event["stream"], event["at"]) for event in events]
        assert ledger.do("decide_permission", "ana", permission="p4", decision="denied")["position"] == len(events) + 1


def test_a_stored_ledger_opens_as_it_was(format, database, clock):
    if "://" in database:
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute(frozen(format, "postgres.sql").read_text("utf-8"))
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(frozen(format, "sqlite.sql").read_text("utf-8"))

    assert_same_as_then(format, database, clock)


def test_an_export_restores_as_it_was(format, database, clock):
    with frozen(format, "export.jsonl").open(encoding="utf-8") as lines:
        archive.restore(database, VIEWS, lines, "export.jsonl", lambda *_: None)

    assert_same_as_then(format, database, clock)
