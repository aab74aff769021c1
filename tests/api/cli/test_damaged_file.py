"""A SQLite file with one page zeroed, as a bad disk leaves it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.api.cli.test_operate import fails, query, succeeds
from tests.support.in_process import InProcess
from tests.upgrades.freeze import load
from tests.upgrades.samples import frozen

PAGE = 4096


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "ledger.db"
    load(frozen(1, "export.jsonl"), str(path))
    return path


@pytest.fixture
def copy(sound, tmp_path):
    return shutil.copy(sound, tmp_path / "ledger.db")


def first_page_of(path, name):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()[0]


def zero(path, page):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))


@pytest.mark.parametrize(
    "name", ["messages", "tokens_1", "lookup", "snapshots", "attention_meta", "sqlite_autoindex_stored_events_1"]
)
def test_outside_the_log_verify_says_so_and_rebuild_mends_it(sound, copy, name):
    zero(copy, first_page_of(copy, name))
    assert "has a damaged page outside the log" in fails("verify", "--database", copy)
    succeeds("rebuild", "--database", copy)
    succeeds("verify", "--database", copy)
    assert query(copy) == query(sound)
    assert [each.name for each in copy.parent.iterdir() if each.is_dir()] == []


def test_in_the_log_it_is_named_by_position_and_nothing_is_written(sound, copy):
    position, *_, state = query(sound, "SELECT * FROM log WHERE topic = 'card.created'")[0]
    zero(copy, copy.read_bytes().index(state) // PAGE + 1)
    damaged = copy.read_bytes()
    first = min(row[0] for row in query(sound) if row[4] not in damaged)
    for command in (["verify"], ["rebuild"], ["export", "-"]):
        said = fails(*command, "--database", copy)
        assert "The log in" in said
        assert first - 30 < int(said.partition("at position ")[2].partition(".")[0]) <= min(first, position)
    assert copy.read_bytes() == damaged


def test_health_stays_bad_until_the_rebuild(copy, clock, caplog):
    zero(copy, first_page_of(copy, "messages"))
    post = {"id": "new", "room": "ops", "text": "hello"}
    with InProcess(str(copy), clock) as ledger:
        assert ledger.post("post_message", "ana", **post).status_code == 503
        ledger.settle()  # a commit that would miss the damaged page
        assert ledger.fetch("/healthz").status_code == 503
    assert "run `attention rebuild`" in caplog.text
    succeeds("rebuild", "--database", copy)
    with InProcess(str(copy), clock) as ledger:
        ledger.do("post_message", "ana", **post)
        assert ledger.fetch("/healthz").status_code == 200
