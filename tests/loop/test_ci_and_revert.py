"""What can lower a verdict once it is given: the repository's CI, and the merge itself."""

import pytest

from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

FRONTEND = "manifests/frontend.yaml"


@pytest.mark.parametrize(
    ("with_it", "without_it", "level", "told"),
    [
        ({"lint": True, "unit": True}, {}, "unverified", "2 jobs passed"),
        ({"lint": True, "unit": False}, {"unit": True}, "failed", "failing with it: `unit`"),
        ({"unit": False}, {"unit": False}, "unverified", "not seen to pass without it either: `unit`"),
    ],
)
def test_ci_fails_a_fix_only_with_a_job_that_passes_without_it(world, with_it, without_it, level, told):
    base = world.mistype_redis()
    world.reconcile()
    world.forge.ci_results = lambda _, commit: without_it if commit == base else with_it
    world.reconcile()
    (comment,) = world.comments(world.threads[0])
    assert told in comment
    assert world.incident.attempts[-1].verdict.level == level


def test_a_job_that_passes_when_run_again_lifts_the_failure(world):
    base = world.mistype_redis()
    for passed in (False, True):
        world.forge.ci_results = lambda _, commit, passed=passed: {"unit": passed or commit == base}
        world.reconcile()
        assert world.incident.attempts[-1].passed == passed


def test_people_are_told_how_to_release_a_pin_that_keeps_the_merge_out(world):
    broken = world.mistype_redis()
    world.reconcile()
    world.change_app(sources=(world.cluster.frame.application.sources[0].but(target_revision=broken),))
    world.forge.merge(world.threads[0].ref)
    world.reconcile()
    assert "`argocd app set argocd/shop --revision main`" in world.comments(world.threads[0])[-1]


@pytest.fixture
def merged_over_another_fault(world, model):
    """SDO's merged fix for the frontend's wrong address also edits the cart, which then crashes."""

    def play(*edits, later=None):
        world.commit("Move checkout", (FRONTEND, "http://checkout", "http://chekout"))
        model.script = [calls(*edits, propose("Go further")), calls(escalate())]
        world.stay_healthy()
        world.forge.comment_as(world.threads[0].ref, "dev", "/sdo retry")
        world.reconcile()
        world.forge.merge(world.threads[0].ref)
        world.commit("Add a third cart", (CART, "replicas: 1", "replicas: 3"), *filter(None, [later]))
        for _ in range(2):
            world.break_without_a_commit("FATAL REDIS_TIMEOUT is not a number")
            world.reconcile()
        return world.incident

    return play


TIMEOUT = "- name: REDIS_ADDR", "- name: REDIS_TIMEOUT\n              value: soon\n            - name: REDIS_ADDR"


def test_a_fix_that_broke_what_was_working_is_reverted_and_later_commits_stay(world, merged_over_another_fault):
    incident = merged_over_another_fault(edit(CART, *TIMEOUT))
    first, revert = world.threads
    assert (incident.proposals[0].outcome, revert.title) == ("made it worse", "shop: Revert “Go further”")
    assert "SDO is opening a revert" in world.comments(first)[-1]
    assert [line for line in world.diff(revert) if "chekout" not in line and "checkout" not in line] == [
        "- - name: REDIS_TIMEOUT",
        "- value: soon",
    ]


def test_a_fix_is_not_reverted_for_what_a_later_commit_broke(merged_over_another_fault):
    incident = merged_over_another_fault(edit(CART, '"900"', '"600"'), later=(CART, *TIMEOUT))
    assert incident.proposals[0].outcome == "uncovered another fault"
    assert "revert" not in [attempt.origin for attempt in incident.attempts]


def test_a_revert_that_would_write_a_secret_back_is_left_to_people(world, merged_over_another_fault):
    dump = "# Until May: redis://cart:Zq8revert41xK7@redis\n"
    world.commit("Note the old address", (CART, "apiVersion: apps/v1", dump + "apiVersion: apps/v1"))
    world.settle()
    rewritten = (world.checkout / CART).read_text().replace(dump, "").replace(*TIMEOUT)
    incident = merged_over_another_fault(edit(CART, "", ""), edit(CART, "", rewritten))
    assert incident.proposals[0].outcome == "made it worse"
    assert "Zq8revert41xK7" not in world.git("log", "--patch", "--glob=refs/sdo/*")
    assert "would write a secret" in world.threads[-1].body
