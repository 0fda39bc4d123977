import pytest

from bot.knowledge.postmortems import Postmortem
from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose


@pytest.fixture
def merged(world):
    world.mistype_redis()
    world.reconcile()
    world.forge.merge(world.threads[0].ref)
    world.reconcile()
    return world.threads[0]


def pages(world, pull):
    return {
        p: world.git("show", f"{pull.head}:{p}")
        for p in world.git("diff", "--name-only", f"main...{pull.head}").split()
    }


def test_a_confirmed_recovery_proposes_its_post_mortem(world, merged):
    world.settle()
    _, (path, postmortem), (summary_path, summary) = pages(world, world.threads[1]).items()
    facts = Postmortem.parse(postmortem.encode(), path).facts
    assert path.startswith("kb/apps/shop/incidents/")
    assert (facts.remedy[0].short_field, facts.found_by, facts.model_calls) == ("env[REDIS_ADDR]", "undo", 0)
    assert summary_path == "kb/apps/shop/operations.md"
    assert path.rpartition("/")[2] in summary
    assert "stayed healthy" in world.comments(merged)[-1]


def test_nothing_is_learned_before_the_settling_period_is_over(world, merged):
    world.show("healthy", after=5)
    world.reconcile()
    assert (len(world.threads), world.incident.stage) == (1, "merged")


def test_a_merge_that_argo_cd_has_not_synced_is_not_judged(world, merged):
    world.wait(3600)
    world.reconcile()
    assert (len(world.threads), world.incident.proposal.deployed_at) == (1, None)
    assert "argocd app get argocd/shop --refresh" in world.comments(merged)[-1]


def test_people_are_told_when_the_merge_waits_for_a_manual_sync(world, merged):
    world.change_app(sync="OutOfSync", auto_sync=False)
    world.reconcile()
    assert "argocd app sync argocd/shop" in world.comments(merged)[-1]


def test_a_later_commit_that_keeps_the_fix_does_not_matter(world, merged):
    world.commit("Keep carts for two hours", (CART, '"3600"', '"7200"'))
    world.settle()
    assert world.incident.outcome == "repaired"


def test_a_fix_that_was_replaced_gets_no_credit(world, merged):
    world.commit("Use the full name", (CART, "value: redis:6379", "value: redis.shop:6379"))
    world.settle()
    assert world.incident.proposals[0].outcome == "overwritten"
    assert "(a person's fix)" in pages(world, world.threads[1])["kb/apps/shop/operations.md"]


def test_a_crash_from_before_the_fix_does_not_fail_it(world, merged):
    world.show("broken", after=1)
    world.reconcile()
    world.wait(60)
    world.reconcile()
    assert world.incident.stage == "merged"


def test_a_remedy_that_fails_is_recorded_and_a_fresh_attempt_follows(world, model, merged):
    model.script = [calls(edit(CART, "replicas: 1", "replicas: 2"), propose("Run a second cart"))]
    world.commit("Go back to short carts", (CART, '"3600"', '"900"'))
    for _ in range(2):
        world.break_without_a_commit()
        world.reconcile()
    assert "the symptom remains" in world.comments(merged)[-1]
    assert "Outcome: failed" in model.briefs[0]
    _, follow_up = world.threads
    assert world.diff(follow_up) == ["- replicas: 1", "+ replicas: 2"]
    world.forge.merge(follow_up.ref)
    world.settle()
    summary = pages(world, world.threads[2])["kb/apps/shop/operations.md"]
    assert "**What cured it:** Run a second cart" in summary
    assert "**What did not help:** Restore env" in summary


def test_a_fix_that_a_person_reverted_is_not_offered_again(world, merged):
    world.commit("Revert the fix", (CART, "value: redis:6379", "value: reddis:6379"))
    for _ in range(2):
        world.show("broken")
        world.reconcile()
    assert [thread.ref.kind for thread in world.threads] == ["pull", "issue"]


def recur(world):
    world.commit("Mistype it again", (CART, "value: redis:6379", "value: reddis:6379"))
    world.show("broken")
    world.reconcile()
    world.forge.merge(world.threads[-1].ref)
    world.settle()


def test_an_open_knowledge_pull_request_takes_the_next_post_mortem(world, merged):
    world.settle()
    recur(world)
    (knowledge,) = (thread for thread in world.threads if thread.state == "open")
    written = pages(world, knowledge)
    assert len(written) == 4
    assert "Seen 2 times" in written["kb/apps/shop/operations.md"]


def test_the_agent_is_told_only_merged_knowledge(world, model, merged):
    model.script = [calls(escalate())]
    world.settle()
    knowledge = world.threads[1]
    world.break_without_a_commit()
    world.reconcile()
    world.forge.merge(knowledge.ref)
    world.forge.comment_as(world.threads[2].ref, "dev", "/sdo retry")
    world.reconcile()
    assert ["Cured by" in brief for brief in model.briefs] == [False, True]
