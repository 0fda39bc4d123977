import socket

import pytest

from tests.checks.site import Site
from tests.loop.conftest import model, new_world, recording, world  # noqa: F401


@pytest.fixture
def site():
    site = Site(ok=(200, {"store": "Corner", "open": True, "items": [{"sku": "tea pot", "cents": 5}, {"sku": "mug"}]}))
    yield site
    site.stop()


@pytest.fixture
def closed_port():
    """Held, so that no other program takes it, but not listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
