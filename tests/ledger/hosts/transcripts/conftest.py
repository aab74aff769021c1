import pytest

from ledger.client import Client
from tests.support.driver import SERVICE_TOKEN
from tests.support.usage import real_transcripts

collect_ignore = [] if real_transcripts() else ["test_real_transcripts.py"]


@pytest.fixture
def nova(local_server, tmp_path, monkeypatch):
    monkeypatch.setenv("ATTENTION_HOME", str(tmp_path / "data"))
    with Client(local_server.url, SERVICE_TOKEN, actor="nova", patience=0) as client:
        yield client
