import pytest

from tests.support.story import a_team


@pytest.fixture
def story():
    return a_team()
