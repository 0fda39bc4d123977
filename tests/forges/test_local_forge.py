from pathlib import Path

import pytest

from bot.adapters.local_forge import LocalForge
from bot.domain.errors import PermanentError
from tests.forges.sites import Site


@pytest.fixture
def checkout(local) -> Site:
    """The forge is the person's own clone, work tree and all."""
    return Site(LocalForge(local.clone.folder), local.repository, local.clone)


@pytest.mark.parametrize("checked_out", ["main", "sdo/fix"])
def test_merging_leaves_the_work_tree_clean(checkout, checked_out):
    pull, git = checkout.propose(), checkout.clone.git
    git("switch", checked_out)

    checkout.merge(pull.ref)

    assert git("show", "main:app.yaml") == "replicas: 2"
    assert (git("branch", "--show-current"), git("status", "--porcelain")) == (checked_out, "")


def test_merging_does_not_overwrite_uncommitted_work(checkout):
    pull, file = checkout.propose(), checkout.clone.folder / "app.yaml"
    checkout.clone.git("switch", "main")
    file.write_text("mine")

    with pytest.raises(PermanentError):
        checkout.merge(pull.ref)

    assert (file.read_text(), checkout.forge.thread(pull.ref).state) == ("mine", "open")


def test_a_conflict_is_not_merged(checkout):
    pull = checkout.propose()
    base = checkout.clone.push("main", "replicas: 9\n")

    with pytest.raises(PermanentError, match="does not merge cleanly"):
        checkout.merge(pull.ref)

    assert checkout.clone.git("rev-parse", "main") == base


@pytest.mark.parametrize("style", ["--ff-only", "--no-ff"])
def test_a_merge_by_hand_is_noticed_even_after_later_commits(checkout, style):
    pull, git = checkout.propose(), checkout.clone.git
    git("switch", "main")
    git("merge", style, "sdo/fix")
    merge_commit = git("rev-parse", "main")
    git("branch", "-d", "sdo/fix")
    git("commit", "--allow-empty", "-m", "Later")

    assert checkout.forge.thread(pull.ref) == pull.but(state="merged", merge_commit=merge_commit)


def test_a_branch_with_nothing_new_gets_no_pull_request(checkout):
    checkout.clone.git("branch", "sdo/fix")

    with pytest.raises(PermanentError, match="no branch sdo/fix with commits"):
        checkout.open_pull()


def test_everything_is_markdown_in_the_git_directory(checkout):
    pull = checkout.propose()
    checkout.comment(pull.ref, "Looks right")
    checkout.forge.set_status(checkout.repository, pull.head, "success", "verified")

    folder = checkout.clone.folder / ".git/sdo"
    assert Path(pull.url) == folder / "1/thread.md"
    assert Path(pull.url).read_text().endswith("---\nWhy")
    assert (folder / "1/comment-1.md").read_text().endswith("---\nLooks right")
    assert (folder / f"statuses/{pull.head}.md").read_text().endswith("state: success\n---\nverified")


def test_a_damaged_file_is_named(local):
    issue = local.open_issue()
    Path(issue.url).write_text("No front matter")

    with pytest.raises(PermanentError, match=r"thread\.md"):
        local.forge.thread(issue.ref)


@pytest.mark.parametrize("folder", [".", "missing"])
def test_a_folder_that_is_no_repository_is_refused(tmp_path, folder):
    with pytest.raises(PermanentError):
        LocalForge(tmp_path / folder)
