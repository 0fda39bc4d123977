import pytest

from bot.adapters.git import GitRepository, git
from bot.domain.forge import Remote
from bot.knowledge.shelf import Shelf


@pytest.fixture
def shelf(tmp_path, incident, page):
    git(tmp_path, "init", "--bare", "origin")
    repository = GitRepository(tmp_path / "mirror", "team/shop", lambda: Remote(url=str(tmp_path / "origin")))
    repository.fetch()
    files = {
        "kb/apps/shop/operations.md": "ours",
        "kb/apps/shop/incidents/1-sound.md": page,
        "kb/apps/shop/incidents/2-damaged.md": "<<<<<<< HEAD\n" + page,
        "kb/apps/shop/incidents/graph.svg": "",
        "kb/apps/shop-eu/incidents/1-other.md": page,
        "kb/components/redis.md": "redis",
        "values.yaml": "outside",
    }
    return Shelf(repository, repository.commit(None, files, "Add", incident.opened_at), incident.applications[0])


def test_a_damaged_post_mortem_is_skipped_with_a_warning(shelf, facts, caplog):
    assert shelf.postmortems() == {"1-sound.md": facts}
    (warning,) = caplog.messages
    assert "kb/apps/shop/incidents/2-damaged.md does not start with front matter" in warning


def test_pages_are_the_applications_own_newest_first_then_shared_ones(shelf):
    names = [path.rpartition("/")[2] for path in shelf.pages()]
    assert names == ["operations.md", "graph.svg", "2-damaged.md", "1-sound.md", "redis.md"]


def test_a_page_is_found_by_its_full_path_or_by_a_link(shelf):
    assert shelf.operations() == shelf.read("operations.md") == "ours"
    assert shelf.read("../../components/redis.md") == "redis"


@pytest.mark.parametrize("path", ["kb/../values.yaml", "../../../values.yaml", "absent.md", "incidents", "a\0"])
def test_nothing_but_pages_of_kb_can_be_read(shelf, path):
    assert shelf.read(path) is None
