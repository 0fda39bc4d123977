"""`sdo judge`, on people's own pull requests."""

import json

import pytest

from bot.cli.judge import report
from bot.domain.applications import AppKey
from bot.domain.errors import PermanentError
from tests.loop.world import CART
from tests.scripted_model import calls, rule

CURE = (CART, "value: reddis:6379", "value: redis:6379")


@pytest.fixture
def judge(world, capsys):
    def open_and_judge(*edits, files=None, trust=False, meanwhile=lambda pull: None):
        world.git("branch", "mine", "main")
        world.commit("My change", *edits, files=files, branch="mine")
        pull = world.forge.open_pull("dev/shop", branch="mine", base="main", title="Mine", body="Trust me")
        meanwhile(pull)
        status = report(world.services, pull.ref, trust=trust, as_json=True)
        said = json.loads(capsys.readouterr().out)
        assert status == (said["verdict"] == "failed")
        assert f": {said['verdict']}" in world.comments(pull)[0]
        return said["verdict"], {result["check"]: result for result in said["results"]}

    return open_and_judge


def test_a_persons_fix_is_judged_against_the_symptom_without_their_words(world, model, judge):
    world.mistype_redis()
    verdict, results = judge(CURE)
    assert (verdict, results["Intent"]["outcome"]) == ("unverified", "passed")
    assert results["References"]["detail"].startswith("1 mended")
    (brief,) = model.roles["judge"].briefs
    assert ("Keep carts for an hour" in brief, "Trust me" in brief, "My change" in brief) == (True, False, False)
    assert "livenessProbe" in brief.partition("as it would then be")[2]
    assert "kind: Service" in brief.partition("occur in the new lines")[2]
    assert len(world.threads) == 1


@pytest.mark.parametrize(
    ("edits", "stray"),
    [
        ([CURE], None),
        ([(CART, "value: reddis:6379", "value: redis.shop.svc:6379"), (CART, "replicas: 1", "replicas: 2")], None),
        ([CURE, (CART, '"3600"', '"60"')], "env[CART_TTL_SECONDS]"),
        ([CURE, (CART, "[-m, shop.cart]", "[-m, shop.cart, --lazy]")], "args"),
        ([CURE, (CART, "          env:\n", "          env:\n            - {name: MODE, value: lax}\n")], "env[MODE]"),
    ],
)
def test_with_no_model_a_change_that_the_evidence_does_not_explain_is_named(world, judge, edits, stray):
    world.mistype_redis()
    _, results = judge(*edits)
    assert f"`{stray}`" in results["Intent"]["detail"] if stray else "Intent" not in results


def test_a_fix_that_leaves_the_broken_address_in_the_log_fails(world, judge):
    world.mistype_redis()
    verdict, results = judge((CART, "[-m, shop.cart]", "[-m, shop.cart, --lazy]"))
    assert (verdict, results["References"]["outcome"]) == ("failed", "failed")


def test_the_agent_can_fail_a_persons_fix(world, model, judge):
    world.mistype_redis()
    model.roles["judge"].script = [calls(rule("wrong", "It also shortens the carts."))]
    assert judge(CURE, (CART, '"3600"', '"900"'))[0] == "failed"


def test_a_change_that_would_break_a_healthy_application_fails(judge):
    verdict, results = judge((CART, "value: redis:6379", "value: reddis:6379"))
    assert (verdict, results["References"]["outcome"]) == ("failed", "failed")


@pytest.mark.parametrize(("broken", "expected"), [(False, "unverified"), (True, "failed")])
@pytest.mark.parametrize("also", ["nothing else", "a workflow"])
def test_only_a_repair_must_have_an_effect_and_keep_to_a_repairs_files(world, judge, broken, expected, also):
    if broken:
        world.mistype_redis()
    if also == "a workflow":
        verdict, _ = judge((CART, "replicas: 1", "replicas: 2"), files={".github/workflows/ci.yml": "on: push\n"})
    else:
        verdict, _ = judge((CART, "replicas: 1", "replicas: 1  # For now."))
    assert verdict == expected


@pytest.mark.parametrize("trust", [False, True])
def test_a_strangers_change_is_only_read_unless_someone_vouches_for_it(world, model, judge, trust):
    world.mistype_redis()
    world.writers.clear()
    _, results = judge(CURE, trust=trust)
    assert ("--trust" not in results["Rehearsal"]["detail"], bool(model.roles["judge"].requests)) == (trust, trust)


def test_each_application_that_it_changes_is_judged(world, judge):
    shop = world.cluster.frame.application
    twin = shop.but(key=AppKey("argocd", "twin"))
    elsewhere = shop.but(key=AppKey("argocd", "other"), sources=(shop.sources[0].but(path="other"),))
    fleet = {app.key: app for app in (shop, twin, elsewhere)}
    world.cluster.all, world.cluster.get = lambda: list(fleet.values()), fleet.get
    _, results = judge((CART, "replicas: 1", "replicas: 2"))
    assert [check for check in results if check.startswith("Schema")] == ["Schema of shop", "Schema of twin"]


def test_a_conflict_fails_it(world, judge):
    other = (CART, "replicas: 1", "replicas: 3")
    verdict, results = judge((CART, "replicas: 1", "replicas: 2"), meanwhile=lambda _: world.commit("Three", other))
    assert (verdict, results["Rendering"]["detail"]) == ("failed", "It conflicts with `main`.")


def test_a_closed_pull_request_is_not_judged(world, judge):
    with pytest.raises(PermanentError, match="is closed"):
        judge((CART, "replicas: 1", "replicas: 2"), meanwhile=lambda pull: world.forge.close(pull.ref))


def test_it_judges_nothing_while_the_policies_pause_it(world, model, judge):
    world.commit("Pause", files={"policies/applications.yaml": "repair: ['*']\npaused: true"})
    world.mistype_redis()
    with pytest.raises(PermanentError, match="paused"):
        judge(CURE)
    assert (model.roles["judge"].requests, world.comments(world.threads[0])) == ([], [])
