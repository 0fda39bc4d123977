"""What GitHub does when branches move: it announces the push, and open pull requests follow."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.domain.values import Json
from lab.github import views
from lab.github.records import Pull, now
from lab.github.repository import Repository
from lab.github.webhooks import Webhooks

ABSENT = "0" * 40


@contextmanager
def following_refs(repo: Repository, webhooks: Webhooks, login: str) -> Iterator[None]:
    before = repo.refs()
    yield
    after = repo.refs()
    moved = {ref for ref in before | after if before.get(ref) != after.get(ref)}
    for ref in sorted(moved):
        push = _push(repo, before.get(ref, ABSENT), after.get(ref, ABSENT))
        webhooks.emit(repo, login, "push", {"ref": ref, "pusher": {"name": login}, **push})
    for pull in repo.pulls():
        if pull.state == "open" and moved & {f"refs/heads/{pull.branch}", f"refs/heads/{pull.base}"}:
            _follow(repo, webhooks, login, pull, after)


def announce(repo: Repository, webhooks: Webhooks, login: str, action: str, pull: Pull, **extra: str) -> None:
    pull.updated_at = now()
    fields = {"number": pull.number, "pull_request": views.pull(repo, pull), **extra}
    webhooks.emit(repo, login, f"pull-request/{action}", fields)


def _follow(repo: Repository, webhooks: Webhooks, login: str, pull: Pull, refs: dict[str, str]) -> None:
    head, base = refs.get(f"refs/heads/{pull.branch}"), refs.get(f"refs/heads/{pull.base}")
    if base and repo.is_ancestor(pull.head_sha, base):  # Merged on the command line.
        pull.merged_by, pull.merge_commit_sha = login, base
    if pull.merged_by or not (head and base):
        pull.closed_at = now()
        announce(repo, webhooks, login, "closed", pull)
        return
    previous = pull.head_sha
    repo.track(pull)
    if head != previous:
        announce(repo, webhooks, login, "synchronize", pull, before=previous, after=head)


def _push(repo: Repository, before: str, after: str) -> Json:
    created, deleted = before == ABSENT, after == ABSENT
    span = ["-1", after] if created else [f"{before}..{after}"]
    commits = [] if deleted else repo.git("rev-list", "--reverse", *span).split()
    return {
        "before": before,
        "after": after,
        "created": created,
        "deleted": deleted,
        "forced": not (created or deleted or repo.is_ancestor(before, after)),
        "commits": [_commit(repo, sha) for sha in commits],
        "head_commit": None if deleted else _commit(repo, after),
    }


def _commit(repo: Repository, sha: str) -> Json:
    tree, timestamp, message = repo.git("log", "-1", "--format=%T%n%cI%n%B", sha).split("\n", 2)
    return {"id": sha, "tree_id": tree, "timestamp": timestamp, "message": message}
