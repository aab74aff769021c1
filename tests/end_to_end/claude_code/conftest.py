import pytest

from tests.support.claude import Project
from tests.support.gatekeeper import Scene


@pytest.fixture
def scene(local_server, tmp_path):
    with Scene(local_server, tmp_path) as scene:
        yield scene


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:
        yield project
