"""Policies as people meet them: in issues, verdicts and the log."""

from tests.loop.test_shared_and_owned import overlays  # noqa: F401 - a fixture
from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

RULES, APPLICATIONS = "policies/rules.yaml", "policies/applications.yaml"
TTL_RULE = """rules:
  - name: keep-ttl
    reason: Sales decides how long carts are kept.
    each: setting
    refuse: name == "cart_ttl_seconds"
"""


def memory(old, new):
    return edit(CART, f"memory: {old}\n---", f"memory: {new}\n---")


def test_the_agent_hears_of_a_rule_and_where_only_breaking_it_helps_people_are_asked(world, model):
    world.commit("Add a rule", files={RULES: TTL_RULE})
    model.script = [calls(edit(CART, '"900"', '"600"'), ("render", {})), calls(escalate("It must be 600 or less."))]
    world.break_without_a_commit()
    world.reconcile()
    (issue,) = world.threads
    assert "keep-ttl: Sales decides how long carts are kept." in model.briefs[0]
    assert "Policy: `keep-ttl` (policies/rules.yaml:5) refuses Deployment/cart" in model.results[1]
    for told in ("It must be 600 or less.", "Do you want this change?", "Sales decides", '+          value: "600"'):
        assert told in issue.body
    assert world.branches == []


def test_a_second_raise_of_memory_for_the_same_symptom_is_a_likely_leak(world, model):
    model.script = [
        calls(memory("64Mi", "128Mi"), propose()),
        calls(memory("128Mi", "256Mi"), escalate("It grows." * 2)),
    ]
    world.break_without_a_commit()
    world.reconcile()
    world.git("merge", "--no-ff", "--no-gpg-sign", "--message", "Merge", *world.branches)
    world.restart(wipe=True)
    for _ in range(2):
        world.show("broken", log="FATAL the cart cannot start")
        world.reconcile()
    assert "likely-leak" in world.incident.attempts[-1].forbidden
    assert any("probably leaking" in thread.body for thread in world.threads)


def test_invalid_rules_stop_proposals_and_are_reported_until_mended(world):
    world.commit("Add a rule", files={RULES: TTL_RULE.replace("==", "=")})
    world.mistype_redis()
    world.reconcile()
    assert ["policies/rules.yaml:5: keep-ttl" in thread.body for thread in world.threads] == [True, True]
    assert world.branches == []
    world.commit("Mend the rule", files={RULES: TTL_RULE})
    world.restart(wipe=True)
    world.reconcile()
    assert [thread.state for thread in world.threads] == ["closed", "open"]


def test_an_observed_application_is_only_logged(world, caplog):
    world.commit("Only observe", files={APPLICATIONS: "observe: ['*']"})
    world.mistype_redis()
    world.reconcile()
    assert (world.threads, world.branches) == ([], [])
    assert "observed: Deployment/cart is crash-looping" in caplog.text


def test_a_file_that_the_policy_keeps_from_sdo_is_not_edited(world):
    world.commit("Keep SDO out", files={APPLICATIONS: f"repair: ['*']\nnever_edit: [{CART}]"})
    world.mistype_redis()
    world.reconcile()
    assert world.branches == []
    assert "never_edit" in world.incident.attempts[-1].verdict.summary


def test_a_rule_of_another_application_stops_an_edit_to_what_they_share(world, overlays):  # noqa: F811
    rule = TTL_RULE.replace("cart_ttl_seconds", "redis_addr") + "    restoring: refused\n    applications: [staging]"
    world.commit("Add a rule", files={RULES: rule})
    world.mistype_redis()
    world.reconcile()
    assert world.incident.attempts[-1].forbidden.startswith("In staging, `keep-ttl`")


def test_mending_a_files_syntax_is_not_blamed_for_what_the_file_says(world, model):
    args = "\n          args: [-m, shop.cart]"
    pinned, floating = f"localhost:5000/shop:1.0.0{args}", '"localhost:5000/shop:latest'
    world.commit("Follow the newest image", (CART, pinned, floating + args))
    model.script = [calls(edit(CART, pinned, f'{floating}"{args}'), ("render", {})), calls(propose())]
    world.break_without_a_commit()
    world.reconcile()
    world.forge.comment_as(world.threads[0].ref, "dev", "/sdo retry and keep the new tag")
    world.reconcile()
    assert "shop:latest" in model.results[1]
    assert "Policy:" not in model.results[1]
    assert world.diff(world.threads[0]) == [f"- image: {floating}", f'+ image: {floating}"']
