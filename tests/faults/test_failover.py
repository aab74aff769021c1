"""A synchronous standby takes over, and nothing that was acknowledged is lost."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.fleet import Standby, query, servers
from tests.faults.load import Load, call
from tests.support.needs import need
from tests.support.postgres import Postgres, find_binaries
from tests.support.process import ServerProcess, eventually

_AWAITING_THE_STANDBY = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture
def pair():
    need(find_binaries(), "PostgreSQL (initdb)")
    with Postgres() as primary, Standby(primary) as standby:
        yield primary, standby


def both(primary, standby):
    # The standby comes first, so that a server which took the first host to answer would fail.
    return f"postgresql://postgres@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/postgres"


def test_the_servers_follow_a_promotion_by_themselves(pair, tmp_path):
    primary, standby = pair
    with servers(both(*pair), tmp_path, 2) as fleet:
        with Load([server.port for server in fleet]) as load:
            primary.stop("immediate")
            load.meets(503)
            standby.promote()
            load.goes_on()
        assert load.failures[None] == 0
        for server in fleet:
            load.audit(server, standby.url())


def test_a_repeat_is_not_acknowledged_while_only_the_primary_has_the_first_try(pair, tmp_path):
    """A commit whose wait for the standby is broken off stays on the primary, where other servers can see it."""
    primary, standby = pair
    path, command = "/v1/commands/set_room", {"room": "ops"}
    with servers(both(*pair), tmp_path, 2) as (first, second), ThreadPoolExecutor(2) as pool:
        standby.stop()
        first_try = pool.submit(call, first.port, path, command)
        ((waiting,),) = eventually(lambda: query(primary.url(), _AWAITING_THE_STANDBY))
        first.kill()
        query(primary.url(), f"SELECT pg_terminate_backend({waiting}, 30000)")
        assert first_try.result()[0] is None
        repeat = pool.submit(call, second.port, path, command)
        eventually(lambda: repeat.done() or query(primary.url(), _AWAITING_THE_STANDBY))
        primary.stop("immediate")
        assert repeat.result()[0] == 503
        standby.start()
        standby.promote()
        eventually(lambda: call(second.port, path, command)[0] == 200)
        assert second.get("/v1/rooms/ops")["id"] == "ops"


def test_a_server_starts_although_the_first_host_is_silent(postgres, postgres_database, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"127.0.0.1:{silent.getsockname()[1]},127.0.0.1:{postgres.port}"
        url = postgres_database.replace(f"127.0.0.1:{postgres.port}", hosts)
        with ServerProcess(url, tmp_path) as server:
            assert server.do("set_room", room="ops")["position"] > 0
