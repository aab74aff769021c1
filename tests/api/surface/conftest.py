from contextlib import ExitStack

import pytest

from tests.support.process import ServerProcess
from tests.support.receivers import HttpReceiver


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def served(request, tmp_path_factory):
    """One real server on each database for a whole module. Each test makes its own scenes."""
    home = tmp_path_factory.mktemp("surface")
    with ExitStack() as stack:
        database = str(home / "ledger.db")
        if request.param == "postgres":
            database = stack.enter_context(request.getfixturevalue("postgres").scratch_database())
        receiver = stack.enter_context(HttpReceiver())
        variables = {"ATTENTION_PUSH_ALLOW": receiver.address, "ATTENTION_PUSH_MERGE": "1000000"}
        server = stack.enter_context(ServerProcess(database, home, ATTENTION_TOKEN_RATE="100000", **variables))
        server.receiver = receiver
        yield server
