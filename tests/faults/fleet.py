"""Several servers on one database, a standby for it, and PgBouncer in front of it."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg

from tests.support.needs import need
from tests.support.postgres import Postgres, free_port
from tests.support.process import ServerProcess, eventually


@contextmanager
def servers(database, home, count):
    """All started at the same moment."""
    fleet = [ServerProcess(database, home) for _ in range(count)]
    with ExitStack() as stack:
        with ThreadPoolExecutor(count) as pool:
            starts = [pool.submit(server.start) for server in fleet]
        for server in fleet:
            stack.push(server)
        for start in starts:
            start.result()
        yield fleet


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(sql).fetchall()


class Standby(Postgres):
    """Streams from a primary, which from then on commits only what this has too."""

    def __init__(self, primary):
        super().__init__()
        self.primary = primary

    def __enter__(self):
        source = self.primary.url()
        self.run("pg_basebackup", "-d", source, "-D", self.data, "--write-recovery-conf", "-c", "fast", "--no-sync")
        self.start()
        self.primary.administer("ALTER SYSTEM SET synchronous_standby_names = '*'")
        query(source, "SELECT pg_reload_conf()")
        eventually(lambda: query(source, "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"))
        return self

    def promote(self):
        self.run("pg_ctl", "promote", "-w", "-D", self.data)


@contextmanager
def pgbouncer(cluster, database, mode):
    """Gives the database's URL through it."""
    program = need(shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "PgBouncer")
    port = free_port()
    settings = cluster.folder / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = 40\n"
    )
    settings.chmod(0o644)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "--quiet", settings], user=cluster.user, cwd=cluster.folder) as process:
        try:
            eventually(is_listening)
            yield database.replace(f":{cluster.port}/", f":{port}/")
        finally:
            process.kill()
