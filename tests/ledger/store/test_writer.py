import threading
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from ledger.contract.agents import PauseAll
from ledger.contract.directory import SetAccount, SetRoom
from ledger.contract.errors import Refusal
from ledger.contract.windows import OpenWindow, RenewWindow
from ledger.domain.rules import registry
from ledger.domain.rules.rule import SERVICE
from ledger.domain.state.directory import Room, RoomSet
from ledger.domain.state.windows import Window
from ledger.store.database import CannotOpen
from ledger.store.facts import StoredFacts
from ledger.store.log import SNAPSHOT_EVERY, open_database
from ledger.store.setup import open_log
from ledger.store.writer import Writer
from ledger.store.writer_thread import WriterThread
from projections.catalog import VIEWS
from tests.support.process import eventually

AN_AGENT = (SetAccount(account="ana", kind="person"), SetAccount(account="nova", kind="agent", owner="ana"))


def commit(writer, *commands):
    return writer.commit([(SERVICE, command) for command in commands])


def writer_on(log, heard=None):
    return Writer(log, VIEWS, (heard if heard is not None else []).append)


def query(log, sql):
    with log.database.reading() as session:
        return session.query(sql)


@pytest.fixture
def log(database):
    with closing(open_log(database, VIEWS)) as opened:
        yield opened


def test_commands_that_wait_together_share_one_commit(log, monkeypatch):
    monkeypatch.setattr("ledger.store.writer._TURN_SECONDS", 60)
    heard, busy, release = [], threading.Event(), threading.Event()
    writer_thread = WriterThread(writer_on(log, heard), lambda seconds: None)
    writer_thread.start()
    writer_thread.submit([(SERVICE, PauseAll(paused=False))], lambda _: (busy.set(), release.wait()))
    busy.wait()
    answers = []

    for n in range(50):
        writer_thread.submit([(SERVICE, SetRoom(room=f"r{n}"))], answers.extend)
    release.set()
    writer_thread.stop()

    assert [answer.position for answer in answers] == list(range(1, 51))
    assert [len(changes.all) for changes in heard if changes] == [50]


def test_a_rule_that_refuses_after_recording_leaves_no_trace(log, monkeypatch):
    def half_done(world, actor, command):
        world.record(Room, "ghost", RoomSet(None, False))
        raise Refusal("invalid", "on second thoughts")

    monkeypatch.setitem(registry._ALL_RULES, "open_window", replace(registry.RULES["open_window"], decide=half_done))

    *_, refused, after = commit(writer_on(log), *AN_AGENT, OpenWindow(actor="nova", id="w"), SetRoom(room="ghost"))

    assert (refused.code, after.position) == ("invalid", 3)
    assert query(log, "SELECT position, version FROM log WHERE stream = 'room/ghost'") == [(3, 1)]


def test_a_long_stream_is_loaded_from_a_snapshot_at_any_position(log, clock):
    writer, expiries = writer_on(log), {}
    commit(writer, *AN_AGENT, OpenWindow(actor="nova", id="w"))
    for _ in range(3 * SNAPSHOT_EVERY):
        clock.tick(1)
        (done,) = commit(writer, OpenWindow(actor="nova", id="w"))
        expiries[done.position] = writer.now() + 180

    with log.database.reading() as session:
        assert {at: StoredFacts(log, session, at, 0).get(Window, "w").expires_at for at in expiries} == expiries
        near_a_snapshot = log.load(session, ["window/w"], max(expiries)).bytes_read
        far_from_one = log.load(session, ["window/w"], max(expiries) - 2).bytes_read
    assert near_a_snapshot * 2 < far_from_one


@pytest.mark.parametrize("damage", ["DROP TABLE rooms", "UPDATE attention_meta SET value = '' WHERE name = 'derived'"])
def test_derived_tables_that_are_missing_or_from_another_release_are_folded_again(database, damage):
    with closing(open_log(database, VIEWS)) as log:
        commit(writer_on(log), SetRoom(room="ops"))
        with log.database.writing() as session:
            session.execute("DELETE FROM rooms")
            session.execute(damage)

    with closing(open_log(database, VIEWS)) as log:
        assert query(log, "SELECT id FROM rooms") == [("ops",)]


def test_a_writer_decides_on_what_another_server_committed(postgres_database):
    with closing(open_log(postgres_database, VIEWS)) as one, closing(open_log(postgres_database, VIEWS)) as other:
        first, second = writer_on(one), writer_on(other)
        commit(first, *AN_AGENT, OpenWindow(actor="nova", id="w"))

        commit(second, OpenWindow(actor="nova", id="w"))

        assert commit(first, RenewWindow(actor="nova", window="w", epoch=1))[0].code == "stale_epoch"


def test_nothing_is_decided_while_another_holds_the_write_lock(postgres_database):
    with closing(open_log(postgres_database, VIEWS)) as log, psycopg.connect(postgres_database) as holder:
        holder.execute("LOCK TABLE stored_events IN EXCLUSIVE MODE")
        waiting = threading.Thread(target=commit, args=(writer_on(log), SetRoom(room="ops")))
        waiting.start()

        eventually(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
        assert query(log, "SELECT id FROM rooms") == []
        holder.rollback()
        waiting.join()

        assert query(log, "SELECT id FROM rooms") == [("ops",)]


def test_a_writer_that_froze_amid_a_pipeline_loses_the_lock(postgres_database):
    with closing(open_log(postgres_database, VIEWS)) as log, closing(psycopg.connect(postgres_database)) as frozen:
        frozen.execute("LOCK TABLE stored_events IN EXCLUSIVE MODE")
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()
        writer = writer_on(log)

        assert commit(writer, SetRoom(room="ops"))[0].code == "unavailable"
        assert commit(writer, SetRoom(room="ops"))[0].position == 1


def test_each_server_hears_of_the_others_commits_whichever_came_first(postgres_database):
    with closing(open_log(postgres_database, VIEWS)) as one, closing(open_log(postgres_database, VIEWS)) as other:
        hints = {one: threading.Semaphore(0), other: threading.Semaphore(0)}
        for log in (one, other):
            log.database.serve(hints[log].release)
        assert hints[one].acquire(timeout=30)  # the newcomer's greeting

        for n, (speaker, listener) in enumerate([(one, other), (other, one)]):
            commit(writer_on(speaker), SetRoom(room=f"r{n}"))

            assert hints[listener].acquire(timeout=30)


def test_a_server_that_lost_the_race_to_set_up_can_keep_snapshots(postgres_database, monkeypatch):
    late = open_database(postgres_database)
    open_log(postgres_database, VIEWS).close()
    monkeypatch.setattr("ledger.store.setup.open_database", lambda where: late)

    with closing(open_log(postgres_database, VIEWS)) as log:
        outcomes = commit(writer_on(log), *(SetRoom(room="ops", name=str(n)) for n in range(SNAPSHOT_EVERY)))

    assert outcomes[-1].position == SNAPSHOT_EVERY


def test_a_urls_options_reach_postgresql(postgres_database):
    with pytest.raises(CannotOpen, match="SSL"):
        open_log(f"{postgres_database}?sslmode=require", VIEWS)
    with psycopg.connect(postgres_database) as admin:
        admin.execute("CREATE SCHEMA workspace; CREATE TABLE public.someone_elses (n int)")

    with closing(open_log(f"{postgres_database}?options=-csearch_path%3Dworkspace", VIEWS)) as log:
        commit(writer_on(log), SetRoom(room="ops"))

        assert query(log, "SELECT id FROM workspace.rooms") == [("ops",)]


def test_the_event_librarys_own_variables_do_not_reconfigure_the_store(database, monkeypatch):
    monkeypatch.setenv("PERSISTENCE_MODULE", "no.such.module")
    monkeypatch.setenv("COMPRESSOR_TOPIC", "zlib")

    with closing(open_log(database, VIEWS)) as log:
        commit(writer_on(log), SetRoom(room="ops", name="运维"))

        assert "运维".encode() in query(log, "SELECT state FROM log")[0][0]


def test_commits_are_durable_even_where_the_database_is_set_to_hurry(postgres, postgres_database, sqlite_database):
    postgres.administer(f"ALTER DATABASE {postgres_database.rpartition('/')[2]} SET synchronous_commit = off")
    asked = {postgres_database: ("SHOW synchronous_commit", "on"), sqlite_database: ("PRAGMA synchronous", 2)}

    for database, (sql, full) in asked.items():
        with closing(open_log(database, VIEWS)) as log, log.database.writing() as session:
            assert session.query(sql) == [(full,)]
