import pytest

from tests.monitor.world import World


@pytest.fixture
def world():
    return World()
