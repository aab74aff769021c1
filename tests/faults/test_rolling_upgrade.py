"""A release that changes a view takes over on PostgreSQL while the earlier one runs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psycopg
import pytest

from ledger.store import setup
from ledger.store.database import CannotOpen
from ledger.store.setup import open_log
from ledger.store.sql import Outage
from ledger.store.verify import verify
from projections.catalog import VIEWS
from tests.faults.fleet import query, servers
from tests.faults.load import Load, call
from tests.support.in_process import InProcess
from tests.support.process import ServerProcess, eventually
from tests.upgrades.story import CHANNEL_KEY, Story

_NEXT_RELEASE = """
from dataclasses import replace
from projections import catalog
catalog.VIEWS = tuple(replace(view, version=view.version + (view.name == "lanes")) for view in catalog.VIEWS)
from api.cli.entry import main
main()
"""
_FILES = "SELECT relname, relfilenode FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'"


class NextRelease(ServerProcess):
    def _launch(self, arguments, env):
        with self.log.open("a") as log:
            return subprocess.Popen([sys.executable, "-c", _NEXT_RELEASE, *arguments], env=env, stdout=log, stderr=log)


def changing(name, **fields):
    return [replace(view, version=view.version + 1, **fields) if view.name == name else view for view in VIEWS]


def test_under_load_only_that_view_is_replaced_and_every_command_counts_once(postgres_database, tmp_path):
    later = NextRelease(postgres_database, tmp_path)
    with servers(postgres_database, tmp_path, 2) as earlier, Load([each.port for each in earlier]) as load:
        load.goes_on(1000)
        before = dict(query(postgres_database, _FILES))
        later.start()
        try:
            load.ports = [*load.ports, later.port]
            load.goes_on()
            eventually(lambda: {call(each.port, "/healthz")[0] for each in earlier} == {503})
            assert {call(each.port, "/v1/inbox?actor=boss")[0] for each in earlier} == {503}
            eventually(lambda: "Upgrade this server" in earlier[0].log.read_text())
            load.ports = [later.port]
            load.goes_on()
        except BaseException:
            later.kill()
            raise
    try:
        load.audit(later)
    finally:
        later.kill()

    after = dict(query(postgres_database, _FILES))
    assert {name for name in after if after[name] != before[name]} == {"lane_shares", "gate_facts", "spent_hours"}
    verify(postgres_database, changing("lanes"), lambda *_: None)


def test_each_view_folded_apart_equals_the_whole(postgres_database, clock, monkeypatch):
    monkeypatch.setenv("ATTENTION_CHANNEL_KEY", CHANNEL_KEY)
    with closing(open_log(postgres_database, VIEWS)) as log:
        Story(log, clock).tell()

    views = list(VIEWS)
    for n, view in enumerate(VIEWS):
        views[n] = replace(view, version=view.version + 1)
        open_log(postgres_database, views).close()
        verify(postgres_database, views, lambda *_: None)


def test_a_text_that_is_erased_meanwhile_is_not_left_in_the_new_tables(postgres_database, clock):
    (lists,) = (view for view in VIEWS if view.name == "lists")
    with InProcess(postgres_database, clock) as ledger:
        for account, fields in {"ana": {"kind": "person"}, "nova": {"kind": "agent", "owner": "ana"}}.items():
            ledger.do("set_account", account=account, **fields)
            ledger.do("set_room", room="ops")
            ledger.do("set_member", room="ops", account=account)
        ledger.do("request_wake", "ana", id="w", room="ops", agent="nova", text="s3cret")
        ledger.do("cancel_wake", "ana", wake="w")
        erasing = [("set_room", {"archived": True}), ("erase_room", {})]

        def fold(session, changes):
            lists.fold(session, changes)
            while erasing:
                command, fields = erasing.pop(0)
                ledger.do(command, room="ops", **fields)

        open_log(postgres_database, changing("lists", fold=fold)).close()

    assert query(postgres_database, "SELECT id, preview FROM wakes") == [("w", "")]


def test_a_long_reader_puts_the_switch_off_and_not_the_writes(postgres_database, clock):
    with InProcess(postgres_database, clock) as ledger, ThreadPoolExecutor() as pool:
        with psycopg.connect(postgres_database) as reader:
            reader.execute("SELECT FROM messages")
            switching = pool.submit(open_log, postgres_database, changing("unread"))
            eventually(lambda: query(postgres_database, "SELECT FROM pg_locks WHERE NOT granted"))
            ledger.do("set_room", room="ops")
            assert not switching.done()
        switching.result(60).close()

    assert query(postgres_database, "SELECT room FROM room_heads") == [("ops",)]


def test_a_fold_that_fails_leaves_the_earlier_release_at_work(postgres_database, clock):
    with InProcess(postgres_database, clock) as ledger:
        ledger.do("set_room", room="ops")
        with pytest.raises(CannotOpen, match="division by zero"):
            open_log(postgres_database, changing("unread", fold=lambda *_: 1 / 0))

        ledger.do("set_room", room="lab")
    assert query(postgres_database, "SELECT FROM pg_namespace WHERE nspname LIKE 'attention_next%'") == []


def _outage_of(log):
    with pytest.raises(Outage) as caught, log.database.reading() as session:
        log.head(session)
    return str(caught.value)


def test_the_earlier_release_comes_back_only_when_no_server_runs(postgres_database):
    earlier, later = open_log(postgres_database, VIEWS), open_log(postgres_database, changing("unread"))
    with closing(earlier), closing(later):
        later.database.serve(lambda: None)
        eventually(lambda: "Upgrade this server" in _outage_of(earlier))
        with pytest.raises(CannotOpen, match="Another server is running"):
            open_log(postgres_database, VIEWS)

    with closing(open_log(postgres_database, VIEWS)) as again:
        again.database.serve(lambda: None)
        open_log(postgres_database, changing("unread")).close()


def test_a_change_to_the_rules_state_still_needs_the_database_alone(postgres_database, monkeypatch):
    with closing(open_log(postgres_database, VIEWS)) as running:
        running.database.serve(lambda: None)
        monkeypatch.setattr(setup, "STATE_VERSION", 0)

        with pytest.raises(CannotOpen, match="Another server is running"):
            open_log(postgres_database, changing("unread"))
