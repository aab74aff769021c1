import os
import socket
import sys

import psutil
import pytest

from tests.support.isolation import agent_environment, isolated


@isolated
@pytest.mark.skipif(sys.platform != "linux", reason="namespaces are Linux's")
@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY"])
def test_an_isolated_test_has_only_loopback_its_own_processes_and_no_keys(name, tmp_path):
    assert [id for id, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    socket.create_server(("127.0.0.1", 0)).close()
    assert psutil.pids() == [1, os.getpid()]
    assert name not in os.environ
    assert agent_environment(tmp_path)["HOME"] == str(tmp_path)


def test_no_other_test_gets_an_environment_for_an_agent_program(tmp_path):
    with pytest.raises(AssertionError, match="isolated"):
        agent_environment(tmp_path)
