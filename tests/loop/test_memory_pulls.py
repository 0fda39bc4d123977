"""The kb/ pull requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.domain.errors import PermanentError
from bot.phases.knowledge import deliver, propose_knowledge
from bot.phases.operator import Operator

NOTES = "kb/apps/shop/notes.md"


@pytest.fixture
def world(new_world):
    new_world.show("healthy")
    return new_world


def offer(world, line, path=NOTES, operator=None):
    turn = (operator or world.operator).observe(world.key, asked=True)
    propose_knowledge(turn, path, lambda old: f"{old or ''}{line}\n", f"Note {line}", key=line)
    deliver(turn)


def later(world):
    world.wait(61)
    deliver(world.operator.observe(world.key, asked=True))


def text(world, thread, path=NOTES):
    return world.git("show", f"{thread.head}:{path}").split()


def test_many_recoveries_at_once_lose_no_entry(world):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda line: offer(world, line), "abcd"))
    offer(world, "e", operator=Operator(world.services))
    (pull,) = world.threads
    assert sorted(text(world, pull)) == list("abcde")


def test_a_reviewed_pull_request_is_left_alone_and_the_next_entry_outlives_a_kill(world):
    offer(world, "a")
    (first,) = world.threads
    world.forge.comment_as(first.ref, "dev", "Reading this now.")
    offer(world, "b")
    assert world.threads == [first]
    world.forge.merge(first.ref)
    world.restart(wipe=True)
    later(world)
    assert text(world, world.threads[1]) == ["a", "b"]


def test_what_a_person_closed_is_not_offered_again(world):
    offer(world, "a")
    world.forge.close(world.threads[0].ref)
    offer(world, "a")
    offer(world, "b")
    assert text(world, world.threads[1]) == ["b"]


def test_an_edit_on_the_default_branch_wins_over_an_open_proposal(world):
    offer(world, "a")
    world.commit("Write our own", files={NOTES: "ours\n"})
    offer(world, "b")
    (pull,) = world.threads
    world.forge.merge(pull.ref)
    assert world.git("show", f"main:{NOTES}").split() == ["ours", "b"]


def test_each_set_of_code_owners_has_its_own(world):
    world.commit("Name owners", files={".github/CODEOWNERS": "\ufeff* @dev\r\n/kb/components/ @acme/platform\r\n"})
    for line, path in [("a", NOTES), ("b", "kb/components/redis.md"), ("c", "kb/apps/outlet/notes.md")]:
        offer(world, line, path)
    assert [pull.body.count("- Note") for pull in world.threads] == [2, 1]


def test_secrets_are_hidden_and_nothing_that_argo_cd_would_render_gets_in(world):
    offer(world, "password=hunter2hunter2")
    with pytest.raises(PermanentError, match="would take this for a manifest"):
        offer(world, "{}", "kb/lessons.json")
    assert "hunter2" not in world.everything_written()
