import pytest

from tests.checks.site import Site
from tests.loop.conftest import model, new_world, recording, world  # noqa: F401


@pytest.fixture
def site():
    site = Site(ok=(200, {"store": "Corner", "open": True, "items": [{"sku": "tea pot", "cents": 5}, {"sku": "mug"}]}))
    yield site
    site.stop()
