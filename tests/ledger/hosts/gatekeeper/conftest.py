import pytest

from tests.support.gatekeeper import Scene


@pytest.fixture
def scene(local_server, tmp_path):
    with Scene(local_server, tmp_path) as scene:
        yield scene
