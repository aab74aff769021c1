from types import SimpleNamespace

import freezegun.api
import pytest

from tests.support.in_process import InProcess, frozen_clock
from tests.support.needs import need
from tests.support.postgres import Postgres, find_binaries
from tests.support.process import ServerProcess


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """A ledger in this process must neither read the developer's channel key nor make one in their data folder."""
    monkeypatch.delenv("ATTENTION_CHANNEL_KEY", raising=False)
    monkeypatch.setenv("ATTENTION_HOME", str(folder := tmp_path_factory.mktemp("data")))
    return folder


@pytest.fixture(scope="session")
def postgres():
    need(find_binaries(), "PostgreSQL (initdb)")
    with Postgres() as cluster:
        yield cluster


@pytest.fixture
def postgres_database(postgres):
    with postgres.scratch_database() as url:
        yield url


@pytest.fixture
def sqlite_database(tmp_path):
    return str(tmp_path / "ledger.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """An empty database of each kind."""
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture
def clock():
    with frozen_clock() as frozen:
        yield frozen


@pytest.fixture
def steady_rate_limits(monkeypatch):
    """freezegun sets the monotonic clock back with the other, which no real machine does."""
    monkeypatch.setattr("api.server.limits.time", SimpleNamespace(monotonic=freezegun.api.real_monotonic))


@pytest.fixture
def empty(database, clock):
    """A ledger in this process, on each database, with the clock stopped."""
    with InProcess(database, clock) as running:
        yield running


@pytest.fixture
def ledger(empty):
    """The same, holding the team of `Driver.given_a_team`."""
    return empty.given_a_team()


@pytest.fixture
def server(database, tmp_path):
    """A real server process on each database, holding the team."""
    with ServerProcess(database, tmp_path) as running:
        yield running.given_a_team()


@pytest.fixture
def local_server(sqlite_database, tmp_path):
    """The same on SQLite alone, for tests of what lies outside the server."""
    with ServerProcess(sqlite_database, tmp_path) as running:
        yield running.given_a_team()
