"""Format 1 kept channel URLs in clear, and its servers locked a table."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ledger.domain.state.pushes import CHANNELS_OF
from ledger.store.channel_keys import ChannelKeys
from ledger.store.database import CannotOpen
from ledger.store.facts import StoredFacts
from ledger.store.schema import FORMAT
from ledger.store.setup import open_log
from projections.catalog import VIEWS
from tests.api.cli.test_operate import query, succeeds
from tests.upgrades.samples import frozen, put_in_place

URLS = [f"ntfy://127.0.0.1/secret-topic-{n}" for n in range(100)]
FORMAT_FOUND = "SELECT value FROM attention_meta WHERE name = 'format'"


@pytest.fixture
def old(database):
    """The frozen sample, with enough channels to fill several pages, and a snapshot that erasure skipped."""
    put_in_place(1, database)
    head, on_postgres = len(query(database)), "://" in database
    position, values = ("notification_id", "%s, %s, 1, %s, %s") if on_postgres else ("rowid", "?, ?, 1, ?, ?")
    columns = f"{position}, originator_id, originator_version, topic, state"
    with closing(psycopg.connect(database) if on_postgres else sqlite3.connect(database)) as connection:
        for n, url in enumerate(URLS):
            data = {"account": "ben", "url": url, "label": "手机", "language": "zh"}
            state = json.dumps({"at": 1790759000.0, "actor": "ben", "data": data}).encode()
            row = (head + 1 + n, f"channel/c{n}", "channel.added", state)
            connection.execute(f"INSERT INTO stored_events ({columns}) VALUES ({values})", row)
        connection.execute("INSERT INTO snapshots VALUES ('message/m1', 1, 'snapshot.message', 'secret-topic')")
        connection.execute("ANALYZE" if on_postgres else "PRAGMA journal_mode")
        connection.commit()
    return database


def urls_of(database, person):
    with closing(open_log(database, VIEWS)) as log, log.database.reading() as session:
        channels = StoredFacts(log, session, log.head(session), 0).find(CHANNELS_OF, person)
        return [ChannelKeys().decrypt(person, each.added.encrypted_url) for each in channels]


def stored_bytes(database):
    """The log's files, free space and all, and whatever else the database has copied from it."""
    if "://" not in database:
        return b"".join(file.read_bytes() for file in Path(database).parent.glob("ledger.db*"))
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        ((pages,),) = connection.execute("SELECT pg_read_binary_file(pg_relation_filepath('stored_events'))")
        samples = "SELECT unnest(histogram_bounds::text::bytea[]) FROM pg_stats WHERE tablename = 'stored_events'"
        copies = connection.execute(f"{samples} AND attname = 'state' UNION ALL SELECT state FROM snapshots")
        return pages + b"".join(copy for (copy,) in copies)


def test_the_first_start_encrypts_every_url_and_leaves_no_copy(old):
    assert b"secret-topic" in stored_bytes(old)
    with closing(open_log(old, VIEWS)) as log:
        log.clear_erased()
        assert b"secret-topic" not in stored_bytes(old)
    assert urls_of(old, "ben") == URLS
    assert query(old, FORMAT_FOUND) == [(str(FORMAT),)]
    succeeds("verify", "--database", old)


def test_an_upgrade_that_cannot_encrypt_changes_nothing(old, monkeypatch):
    before = query(old)
    monkeypatch.setenv("ATTENTION_CHANNEL_KEY", "short")
    with pytest.raises(CannotOpen, match="ATTENTION_CHANNEL_KEY must hold keys of 32"):
        open_log(old, VIEWS)
    assert (query(old), query(old, FORMAT_FOUND)) == (before, [("1",)])


def test_an_export_before_the_first_start_is_encrypted_too(old, tmp_path):
    succeeds("export", tmp_path / "export.jsonl", "--database", old)
    assert b"secret-topic" not in (tmp_path / "export.jsonl").read_bytes()
    assert query(old, FORMAT_FOUND) == [("1",)]
    succeeds("restore", tmp_path / "export.jsonl", "--database", tmp_path / "new.db")
    assert urls_of(str(tmp_path / "new.db"), "ben") == URLS


def test_an_export_of_format_1_is_encrypted_as_it_is_restored(database):
    succeeds("restore", frozen(1, "export-with-a-channel.jsonl"), "--database", database)
    assert b"secret-topic" not in stored_bytes(database)
    assert urls_of(database, "ana") == ["ntfy://127.0.0.1/secret-topic"]


def commit_as_format_1(connection, statement):
    with connection.transaction():
        connection.execute("LOCK TABLE stored_events IN EXCLUSIVE MODE")
        connection.execute(statement)


def test_a_server_of_format_1_keeps_the_upgrade_away_or_else_can_write_no_more(postgres_database):
    put_in_place(1, postgres_database)
    writes = [
        "INSERT INTO stored_events SELECT 'room/x', 1, topic, state, 9999 FROM log WHERE stream = 'room/ops'",
        "UPDATE stored_events SET state = state WHERE notification_id = 1",
        "INSERT INTO attention_meta VALUES ('recovered_at', '1') ON CONFLICT (name) DO UPDATE SET value = '1'",
    ]
    with psycopg.connect(postgres_database, autocommit=True) as running:
        commit_as_format_1(running, writes[2])
        running.execute("SELECT pg_advisory_lock_shared(1096044082, 500832014)")  # how it says that it is serving
        with pytest.raises(CannotOpen, match="Another server is running"):
            open_log(postgres_database, VIEWS)

        running.execute("SELECT pg_advisory_unlock_all()")  # as when that one connection is cut
        open_log(postgres_database, VIEWS).close()

        with psycopg.connect(postgres_database, autocommit=True) as reconnected:
            for connection in (running, reconnected):
                for statement in writes:
                    with pytest.raises(psycopg.OperationalError, match="Upgrade this server"):
                        commit_as_format_1(connection, statement)
