"""What is particular to each database: PostgreSQL's write lock, and SQLite's file."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from ledger.store import postgres as driver
from ledger.store.database import CannotOpen
from ledger.store.setup import open_log
from ledger.store.sql import Outage
from projections.catalog import VIEWS
from tests.support.in_process import InProcess
from tests.support.process import eventually

MEBIBYTE = 1024 * 1024


def test_commands_go_on_while_vacuum_holds_its_lock_on_every_table(postgres_database, clock):
    with InProcess(postgres_database, clock) as ledger, psycopg.connect(postgres_database) as vacuum:
        for (table,) in vacuum.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
            vacuum.execute(f"LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE")
        ledger.given_a_team().do("post_message", "ana", id="m1", room="ops", text="hello")
        ledger.do("retract_message", "ana", message="m1")


def test_a_second_writer_waits_for_the_first_but_not_for_another_schemas(postgres_database):
    with psycopg.connect(postgres_database, autocommit=True) as admin:
        admin.execute("CREATE SCHEMA other")
        with (
            closing(open_log(postgres_database, VIEWS)) as log,
            closing(open_log(f"{postgres_database}?options=-csearch_path%3Dother", VIEWS)) as neighbour,
        ):
            entered = threading.Event()

            def write():
                with log.database.writing():
                    entered.set()

            with log.database.writing(), neighbour.database.writing():
                (second := threading.Thread(target=write)).start()
                eventually(lambda: admin.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
                assert not entered.is_set()
            second.join()
            assert entered.is_set()


def test_a_writer_that_froze_amid_a_pipeline_loses_the_write_lock(postgres_database, monkeypatch):
    monkeypatch.setattr(driver, "_SETTINGS", f"{driver._SETTINGS}; SET lock_timeout = '0.3s'")
    monkeypatch.setattr(driver, "_END_FROZEN_WRITER", driver._END_FROZEN_WRITER.replace("8s", "0.2s"))
    with closing(open_log(postgres_database, VIEWS)) as log, closing(psycopg.connect(postgres_database)) as frozen:
        with log.database.writing() as session:
            held = "pid = pg_backend_pid() AND objsubid = 2 AND mode = 'ExclusiveLock'"
            (key,) = session.query(f"SELECT classid, objid FROM pg_locks WHERE {held}")
        frozen.execute("SELECT pg_advisory_xact_lock(%s::int, %s::int)", key)
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()

        with pytest.raises(Outage, match="held the write lock too long"), log.database.writing():
            pass
        with log.database.writing() as session:
            assert log.head(session) == 0


def test_a_database_that_only_reads_grants_no_write_lock(postgres, postgres_database):
    open_log(postgres_database, VIEWS).close()
    postgres.administer(f"ALTER DATABASE {postgres_database.rpartition('/')[2]} SET default_transaction_read_only = on")
    with closing(open_log(postgres_database, VIEWS)) as log, pytest.raises(Outage), log.database.writing():
        pass


@pytest.mark.parametrize("server", ["idle", "busy"])
def test_the_wal_shrinks_after_a_long_reader(sqlite_database, server):
    wal = Path(f"{sqlite_database}-wal")

    def write(size):
        with log.database.writing() as session:
            session.execute("INSERT INTO filler VALUES (zeroblob(:size))", {"size": size})

    with closing(open_log(sqlite_database, VIEWS)) as log:
        with log.database.writing() as session:
            session.execute("CREATE TABLE filler (bytes BLOB)")
        log.clear_erased()
        with log.database.reading(snapshot=True) as reader:
            log.head(reader)
            write(40 * MEBIBYTE)
            log.clear_erased()
            assert wal.stat().st_size > 40 * MEBIBYTE
        if server == "idle":
            log.clear_erased()
        else:
            write(1)
            write(1)
        assert wal.stat().st_size <= (0 if server == "idle" else 32 * MEBIBYTE)


def test_an_old_sqlite_is_named_before_any_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(CannotOpen, match=r"has SQLite 3\.34\.1, and the ledger needs 3\.36"):
        open_log(str(tmp_path / "ledger.db"), VIEWS)
    assert list(tmp_path.iterdir()) == []
