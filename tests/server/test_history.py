from datetime import UTC, datetime

import pytest

from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt
from bot.domain.incidents import Incident
from bot.server.history import story_of

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("origin", "finder"), [("agent", "Repair agent"), ("revert", "Revert"), ("release", "New image")]
)
def test_an_untimed_attempt_that_came_to_nothing_says_why(origin, finder):
    attempt = Attempt(number=1, origin=origin, at=NOW, note="It cannot be done.")
    shop = AppKey("argocd", "shop")
    incident = Incident(id="one", applications=(shop,), opened_at=NOW, changed_at=NOW, symptoms=(), attempts=(attempt,))
    last = story_of(incident).timeline[-1]
    assert (last.what, last.detail) == (f"{finder}: no fix", "It cannot be done.")
