"""The stand-in is only worth having if it is as strict and as awkward as GitHub."""

import hmac
import json
import os

import httpx2
import pytest

from bot.domain.errors import PermanentError
from lab.github import description, rest


@pytest.mark.parametrize(
    ("method", "path", "fields", "complaint"),
    [
        ("GET", "pullz", {}, "no such route"),
        ("GET", "pulls?state=merged", {}, "the URL at /state"),
        ("GET", "pulls?branch=main", {}, "'branch' was unexpected"),
        ("POST", "issues", {"body": "No title"}, '"title" is a required'),
        ("POST", "issues", {"title": "Help", "bodi": "Misspelt"}, "unknown fields"),
    ],
)
def test_a_request_outside_the_description_fails_and_is_kept(github, stand_in, method, path, fields, complaint):
    with pytest.raises(httpx2.HTTPStatusError):
        github.dev.send(method, path, **fields)

    assert complaint in stand_in.violations.pop()


def test_a_reply_outside_the_description_fails_and_is_kept(github, stand_in, monkeypatch):
    monkeypatch.setitem(rest.HANDLERS, "repos/list-commit-statuses-for-ref", lambda call: [{"id": "not a number"}])

    with pytest.raises(httpx2.HTTPStatusError):
        github.dev.statuses("main")

    assert "the reply at /0/id" in stand_in.violations.pop()


def test_an_open_pull_request_has_a_trial_merge_and_a_ref(github):
    pull = github.propose()

    (listed,) = github.dev.pulls()

    assert listed["merge_commit_sha"] not in (None, pull.head, github.clone.tip("main"))
    assert "merged" not in listed
    assert github.clone.tip("refs/pull/1/head") == pull.head
    assert "pull_request" in github.dev.send("GET", "issues")[0]


def test_a_conflict_cannot_be_merged(github):
    pull = github.propose()
    github.clone.push("main", "replicas: 9\n")

    for method in ("merge", "squash", "rebase"):
        with pytest.raises(httpx2.HTTPStatusError, match=r"^405"):
            github.dev.merge(pull.ref.number, method)


def test_a_long_status_is_refused(github):
    with pytest.raises(httpx2.HTTPStatusError, match="too long"):
        github.dev.send("POST", f"statuses/{github.clone.tip('main')}", state="success", description="x" * 141)


def test_anyone_may_read_but_only_writers_push(github, stand_in):
    git, url = github.clone.git, f"{stand_in.url}/{github.repository}.git"
    head = github.clone.push("large", os.urandom(2_000_000).hex())  # Git sends this much in chunks.

    git("clone", "--bare", url, "copy.git")
    assert git("-C", "copy.git", "rev-parse", "large") == head
    with pytest.raises(PermanentError, match="could not read Username"):
        git("push", url, "HEAD:other")
    with pytest.raises(PermanentError, match="denied to visitor"):
        git("push", url.replace("://", f"://visitor:{stand_in.token('visitor')}@"), "HEAD:other")
    with pytest.raises(PermanentError, match="hidden ref"):
        git("push", "origin", "HEAD:refs/pull/1/head")


def test_webhooks_are_signed_and_tell_the_story_in_order(github, stand_in, canned):
    stand_in.add_webhook(github.repository, canned.url, "secret")

    pull = github.propose()
    github.clone.push("sdo/fix", "replicas: 3\n")
    github.dev.comment(1, "/sdo retry")
    github.forge.edit_comment(pull.ref, github.dev.comments(1)[0]["id"], "/sdo help")
    github.dev.review(1, "Better")
    github.dev.close(1)
    github.dev.send("PATCH", "pulls/1", state="open")
    github.dev.merge(1)

    expected = [
        ("push", None),
        ("pull_request", "opened"),
        ("push", None),
        ("pull_request", "synchronize"),
        ("issue_comment", "created"),
        ("issue_comment", "edited"),
        ("pull_request_review", "submitted"),
        ("pull_request", "closed"),
        ("pull_request", "reopened"),
        ("push", None),
        ("pull_request", "closed"),
    ]
    for event, action in expected:
        delivery = canned.received.get(timeout=30)
        payload = json.loads(delivery.body)
        signature = hmac.new(b"secret", delivery.body, "sha256").hexdigest()
        assert (delivery.headers["X-GitHub-Event"], payload.get("action")) == (event, action)
        assert delivery.headers["X-Hub-Signature-256"] == f"sha256={signature}"
        assert payload["repository"]["full_name"] == github.repository
    assert payload["pull_request"]["merged"]


def test_a_description_that_is_not_the_pinned_one_is_refused(monkeypatch):
    monkeypatch.setattr(description, "_pack", lambda _: b"another archive")
    with pytest.raises(ValueError, match="pinned checksum"):
        description.fetch(description.REST)
