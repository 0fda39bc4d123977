"""How the adapters that speak HTTP classify trouble."""

import pytest

from bot.adapters.gitea import GiteaForge
from bot.adapters.github import GitHubForge
from bot.domain.errors import PermanentError, TemporaryError
from bot.domain.forge import ThreadRef
from tests.forges.canned import HANG_UP

ISSUE = ThreadRef(repository="dev/shop", kind="issue", number=1)

pytestmark = pytest.mark.parametrize("adapter", [GitHubForge, GiteaForge])


@pytest.mark.parametrize("status", [HANG_UP, 429, 500, 502])
def test_a_write_that_may_have_succeeded_is_sent_once(adapter, canned, status):
    canned.reply(status, b"<html>Try later</html>", {"Retry-After": "1"} if status == 429 else {})

    with pytest.raises(TemporaryError):
        adapter(canned.url, "token").add_comment(ISSUE, "Hello")

    assert [request.method for request in canned.received.queue] == ["POST"]


@pytest.mark.parametrize(
    ("status", "advice"),
    [(401, "SDO_FORGE_TOKEN is complete"), (403, "may write"), (404, "repository's name"), (422, "Check")],
)
def test_a_refusal_gives_the_reason_and_says_what_to_check(adapter, canned, status, advice):
    canned.reply(status, {"message": "The reason"})

    with pytest.raises(PermanentError, match=f"(?s)The reason.*{advice}") as refusal:
        adapter(canned.url, "s3cret").add_comment(ISSUE, "Hello")

    assert "s3cret" not in str(refusal.value)


def test_a_redirected_write_is_not_taken_for_a_success(adapter, canned):
    canned.reply(307, {"message": "Moved Permanently"}, {"Location": f"{canned.url}/renamed"})

    with pytest.raises(PermanentError, match="SDO_FORGE_URL"):
        adapter(canned.url, "token").add_comment(ISSUE, "Hello")


def test_an_outage_is_not_taken_for_a_lack_of_permission(adapter, canned):
    canned.reply(503)

    with pytest.raises(TemporaryError):
        adapter(canned.url, "token").can_write("dev/shop", "dev")


def test_a_url_without_a_scheme_is_explained(adapter):
    with pytest.raises(PermanentError, match="must start with https://"):
        adapter("127.0.0.1", "token").thread(ISSUE)
