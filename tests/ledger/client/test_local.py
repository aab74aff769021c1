import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.client import Client, Refusal, local, reads
from ledger.client.local import LocalServer, NoLedger, announced, locate


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ATTENTION_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ATTENTION_HOME", str(tmp_path))


def server(port, database="other.db", demo_person=None):
    local.keep_token(local.token_file())
    return LocalServer(f"http://127.0.0.1:{port}", database, str(local.token_file()), demo_person)


def test_the_environment_comes_before_the_local_server(monkeypatch):
    monkeypatch.setenv("ATTENTION_URL", "https://ledger.example")
    monkeypatch.setenv("ATTENTION_TOKEN", " theirs\r\n")
    with announced(server(1)):
        assert locate() == ("https://ledger.example", "theirs", None)


def test_a_token_file_that_cannot_be_read_never_falls_back_to_the_service_token(monkeypatch, tmp_path):
    monkeypatch.setenv("ATTENTION_TOKEN_FILE", str(tmp_path / "agent-token"))
    with announced(server(1)):
        with pytest.raises(NoLedger, match="Cannot read the token"):
            locate()
        (tmp_path / "agent-token").write_text("the-agents\n")
        assert locate().token == "the-agents"


def test_an_account_token_alone_goes_to_the_local_server():
    with announced(server(1)):
        assert locate(token="mine")[:2] == ("http://127.0.0.1:1", "mine")


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:2", "https://127.0.0.1:1", "http://ledger.example:1", "http://127.0.0.1:1@ledger.example"]
)
def test_the_local_token_goes_to_no_other_url(url):
    with announced(server(1)), pytest.raises(NoLedger, match="ATTENTION_TOKEN"):
        locate(url)


def test_the_local_token_goes_with_the_local_url_however_it_is_spelt():
    with announced(server(1)):
        assert locate("http://localhost:1/")[:2] == ("http://127.0.0.1:1", local.read_token(local.token_file()))


@pytest.mark.parametrize("url", ["127.0.0.1:8750", "ftp://ledger.example", "http://", "http://host:port", "http://["])
def test_a_malformed_url_is_named(url):
    with pytest.raises(NoLedger, match="ATTENTION_URL is not a URL"):
        locate(url, "token")


def test_the_default_database_comes_first_and_a_demo_last():
    with announced(server(1, demo_person="ana")):
        assert locate().demo_person == "ana"
        with announced(server(2)):
            assert locate().url.endswith(":2")
            with announced(server(3, str(local.default_database()))):
                assert locate().url.endswith(":3")
                assert locate("http://127.0.0.1:1").demo_person == "ana"


def test_programs_that_look_at_once_do_not_take_each_other_for_a_server(tmp_path):
    with announced(server(1)):
        (path,) = tmp_path.glob("servers/*")
        record = path.read_text()
    for n in range(200):
        path.with_stem(str(n)).write_text(record)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: local.running_servers(), range(8))) == [[]] * 8
    assert list(tmp_path.glob("servers/*")) == []


def test_a_client_stops_sending_the_local_token_once_its_server_has_gone():
    with socket.create_server(("127.0.0.1", 0)) as newcomer:
        with announced(server(newcomer.getsockname()[1])):
            found = locate()
        with Client(found.url, found.token, patience=0.1) as client, pytest.raises(Refusal, match="has stopped"):
            client.read(reads.me())
        newcomer.setblocking(False)
        with pytest.raises(BlockingIOError):
            newcomer.accept()


def test_servers_that_start_together_agree_on_one_token(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(local.keep_token, [local.token_file()] * 8))) == 1
    assert list(tmp_path.iterdir()) == [local.token_file()]


def test_a_token_file_that_an_editor_saved_still_reads():
    local.token_file().write_bytes(b"\xef\xbb\xbfsecret\r\n")
    assert local.keep_token(local.token_file()) == "secret"


def test_an_empty_token_file_is_never_taken_for_a_token():
    local.token_file().write_text("\n")
    with pytest.raises(NoLedger, match="is empty"):
        local.keep_token(local.token_file())


def test_finding_the_ledger_loads_nothing_heavy():
    script = "import sys, ledger.client.local; print(*{'pydantic', 'httpx2', 'asyncio'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
