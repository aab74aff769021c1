"""Under load, whatever breaks: each acknowledged command counts once, and no deadline is lost."""

import errno
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager

import pytest

from tests.faults.load import Load, call
from tests.faults.proxy import Proxy
from tests.support.isolation import isolated
from tests.support.needs import need
from tests.support.postgres import Postgres, find_binaries
from tests.support.process import ServerProcess


def test_kill_9_of_the_server(database, tmp_path):
    with ServerProcess(database, tmp_path) as server:
        with Load([server.port]) as load:
            for _ in range(3):
                server.kill()
                load.meets(None)
                server.start()
                load.goes_on()
        load.audit(server)


def test_postgres_crashes_and_restarts(tmp_path):
    need(find_binaries(), "PostgreSQL (initdb)")
    with Postgres(durable=True) as cluster, ServerProcess(cluster.url(), tmp_path) as server:
        with Load([server.port]) as load:
            for mode in ("immediate", "fast", "immediate"):
                cluster.stop(mode)
                load.meets(503)
                assert call(server.port, "/healthz")[0] == 503
                assert call(server.port, "/v1/inbox?actor=boss")[0] == 503
                cluster.start()
                load.goes_on()
        assert load.failures[None] == 0
        load.audit(server)


def test_the_connection_to_postgres_is_cut_in_the_middle_of_a_commit(postgres, postgres_database, tmp_path):
    with Proxy(postgres.port) as proxy:
        url = postgres_database.replace(f":{postgres.port}/", f":{proxy.port}/")
        with ServerProcess(url, tmp_path) as server:
            with Load([server.port]) as load:
                for delivered in [True, False] * 6:
                    before = proxy.cuts
                    proxy.cut_at(b"\0COMMIT", delivered=delivered)  # as a pipeline of writes sends it
                    load.until(lambda before=before: proxy.cuts > before)
                    load.goes_on(30)
            assert (load.failures[503] > 0, load.failures[None]) == (True, 0)
            load.audit(server)


def test_answers_are_lost_on_their_way_to_the_client(database, tmp_path):
    with ServerProcess(database, tmp_path) as server, Proxy(server.port) as proxy:
        with Load([proxy.port]) as load:
            # By a field of the body, so that the whole request has arrived.
            for marker in (b'"text"', b'"epoch"', b'"outcome"', b'"tool"', b'"decision"', b'"consumed"') * 5:
                proxy.cut_at(marker, delivered=True)
            load.until(lambda: proxy.cuts == 30)
        assert load.failures == {None: 30}
        load.audit(server)


@contextmanager
def filled(folder):
    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            ballast.writelines(iter(lambda: bytes(4096), None))
        yield


@isolated
@pytest.mark.skipif(sys.platform != "linux", reason="The small disk is a tmpfs in a mount namespace")
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_disk_fills_up(kind, tmp_path, monkeypatch):
    with ExitStack() as stack:
        disk = stack.enter_context(tempfile.TemporaryDirectory())
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        database = f"{disk}/ledger.db"
        if kind == "postgres":
            need(find_binaries(), "PostgreSQL (initdb)")
            monkeypatch.setattr(tempfile, "tempdir", disk)
            database = stack.enter_context(Postgres(durable=True)).url()
        server = stack.enter_context(ServerProcess(database, tmp_path))
        with Load([server.port]) as load:
            for _ in range(2):
                with filled(disk):
                    load.meets(503)
                    load.until(lambda: call(server.port, "/healthz")[0] == 503)
                load.goes_on()
        assert load.failures[None] == 0
        load.audit(server)
