"""From a bad release to the post-mortem, on the recorded cluster."""

from bot.domain.errors import TemporaryError
from tests.code.yard import A_FIX, CODE, IMAGE, PROPOSE, Yard, edit_code
from tests.loop.hazards import Killed, assert_survives
from tests.loop.world import CART, PERSON
from tests.scripted_model import calls, escalate

ROLLBACK, FIX, RELEASE = "Restore", "shop: Give an empty", "Release “"


def offered(yard):
    yard.release_a_fault()
    yard.world.reconcile()


def merged_and_built(yard):
    yard.world.forge.merge(yard.thread(FIX).ref)
    yard.world.reconcile()
    yard.build("1.2.0")
    yard.world.reconcile()


def test_a_rollback_comes_first_then_the_fix_then_its_release_and_one_post_mortem(yard, world, model):
    offered(yard)
    rollback, fix = world.threads
    assert f"+ image: {IMAGE}:1.0.0" in world.diff(rollback)
    assert fix.url in yard.said_on(ROLLBACK)
    assert "unverified" in yard.said_on(FIX)
    assert "fails with the new test and passes with the fix" in yard.said_on(FIX)
    assert "Show the mean price" in model.briefs[0]
    assert "return total(prices) / len(prices)" in model.briefs[0]
    assert len(yard.pool.jobs) == 4  # The judge does not run again what `propose` has run.

    world.forge.merge(rollback.ref)
    yard.settle("1.0.0")
    assert (world.incident.stage, yard.thread(FIX).state) == ("waiting", "open")
    yard.build(f"sha-{fix.head[:7]}", fix.head)
    world.reconcile()
    assert f"CI built `{IMAGE}:sha-{fix.head[:7]}`" in yard.said_on(FIX)

    merged_and_built(yard)
    release = yard.thread(RELEASE)
    assert f"+ image: {IMAGE}:1.2.0" in world.diff(release)
    assert fix.url in release.body
    world.forge.merge(release.ref)
    yard.settle("1.2.0")

    assert [(each.outcome) for each in world.incident.pulls].count("cured") == 2
    assert world.incident.outcome == "repaired"
    branch = next(name for name in world.branches if name.startswith("sdo/kb/"))
    (path,) = world.git("ls-tree", "-r", "--name-only", branch, "kb/apps/shop/incidents").split()
    page = world.git("show", f"{branch}:{path}")
    assert all(
        words in page for words in ("Rollback proposed", "code proposed", "Release proposed", "if prices else 0")
    )
    assert "remedy:" not in page  # Moving a tag is nothing to recall.
    assert len(model.briefs) == 1


def test_a_rollback_that_is_still_open_becomes_the_release(yard, world):
    offered(yard)
    merged_and_built(yard)
    assert len(world.threads) == 2
    assert world.diff(yard.thread(RELEASE)) == [f"- image: {IMAGE}:1.1.0", f"+ image: {IMAGE}:1.2.0"]


def test_the_release_puts_back_a_setting_that_woke_the_fault(yard, world):
    yard.release()
    yard.settle("1.1.0")
    world.commit("Keep carts for an hour", (CART, '"900"', '"3600"'))
    yard.show("broken", "1.1.0")
    world.reconcile()
    world.forge.merge(yard.thread(ROLLBACK).ref)
    yard.settle("1.1.0")
    merged_and_built(yard)
    added = [line for line in world.diff(yard.thread(RELEASE)) if line.startswith("+")]
    assert added == [f"+ image: {IMAGE}:1.2.0", '+ value: "3600"']


def test_a_leak_gets_its_rollback_although_the_release_had_settled(yard, world):
    yard.release()
    yard.settle("1.1.0")
    yard.show("broken", "1.1.0", ending="OOMKilled")
    world.reconcile()
    assert world.incident.evidence.baseline.seen_healthy is False
    assert f"+ image: {IMAGE}:1.0.0" in world.diff(yard.thread(ROLLBACK))


def test_a_rollback_merged_at_once_does_not_end_the_search(yard, world, model):
    def merge_and_stall():
        world.forge.merge(world.threads[0].ref)
        yard.show("healthy", "1.0.0")
        model.script = [*[calls(("no_such_tool", {}))] * 2, A_FIX]
        return calls(("no_such_tool", {}))

    model.script = [merge_and_stall]
    offered(yard)
    assert yard.thread(FIX).state == "open"
    assert "ZeroDivisionError" in model.briefs[1]


def test_a_tag_that_another_tool_moved_is_left_to_it(yard, world, monkeypatch):
    monkeypatch.setitem(PERSON, "GIT_AUTHOR_NAME", "renovate[bot]")
    offered(yard)
    merged_and_built(yard)
    assert "left to renovate" in yard.said_on(FIX)
    assert world.diff(yard.thread(ROLLBACK))[-1].endswith(":1.0.0")
    yard.move_tag("1.2.0")
    yard.settle("1.2.0")
    assert (world.incident.outcome, yard.thread(ROLLBACK).state) == ("repaired", "closed")


def test_a_closed_fix_leaves_the_rollback_as_the_repair(yard, world):
    offered(yard)
    world.forge.merge(yard.thread(ROLLBACK).ref)
    yard.settle("1.0.0")
    world.forge.close(yard.thread(FIX).ref)
    world.reconcile()
    assert (world.incident.outcome, world.incident.code_fixes[0].outcome) == ("repaired", "rejected")


def test_a_retry_adds_to_the_same_pull_request_and_a_persons_commit_is_judged(yard, world, model):
    offered(yard)
    model.script = [calls(edit_code(CODE, "else 0", "else 0.0"), PROPOSE)]
    world.forge.comment_as(yard.thread(FIX).ref, "dev", "/sdo retry make it a float")
    world.reconcile()
    assert "make it a float" in model.briefs[1]
    assert any("else 0.0" in line for line in world.diff(yard.thread(FIX)))
    world.commit("Tidy", (CODE, "else 0.0", "else 1"), branch=world.incident.code_fix.branch)
    world.reconcile()
    assert "The new test fails with the fix" in yard.said_on(FIX)


def test_a_fix_that_does_not_help_in_production_starts_another_round(yard, world, model):
    offered(yard)
    merged_and_built(yard)
    world.forge.merge(yard.thread(RELEASE).ref)
    model.script = [calls(escalate())]
    yard.show("broken", "1.2.0")
    world.reconcile()
    world.wait(400)
    world.reconcile()
    assert "still unhealthy" in yard.said_on(FIX)
    assert world.incident.code_fixes[0].outcome == "failed"
    assert world.incident.proposal  # A rollback again.


def test_a_new_fault_is_not_kept_waiting_by_a_review(yard, world):
    offered(yard)
    world.forge.merge(yard.thread(ROLLBACK).ref)
    yard.settle("1.0.0")
    first = world.incident.id
    world.mistype_redis()
    world.reconcile()
    assert world.incident.id != first
    world.forge.merge(world.incident.proposal.pull)
    yard.settle("1.0.0")
    assert world.home.record(world.key).incident == first


def test_people_are_told_when_no_image_comes(yard, world):
    offered(yard)
    yard.registry.trouble = TemporaryError("the registry answered 503")
    world.forge.merge(yard.thread(FIX).ref)
    world.reconcile()
    world.wait(3700)
    world.reconcile()
    assert "cannot look for its image: the registry answered 503" in yard.said_on(FIX)


def test_a_kill_at_every_write_after_the_merge_changes_nothing(recording, tmp_path, world, model):
    claude, model.script = world.services.model, [A_FIX]

    def story(world):
        mishap, world.mishap = world.mishap, None
        world.restart(model=claude)
        offered(yard := Yard(world))
        world.restart(model=None)  # A kill cannot be staged in the threads of the explorers, who come later.
        world.mishap = mishap
        merged_and_built(yard)
        world.forge.merge(yard.thread(RELEASE).ref)
        yard.settle("1.2.0")
        assert world.incident.outcome == "repaired"

    assert_survives(story, recording, tmp_path, mishaps=[Killed])
