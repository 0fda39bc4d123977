import re
import textwrap
from pathlib import Path

import pytest

from bot.domain.applications import AppKey
from bot.phases.safeguards import safeguards
from bot.policy.differences import Change
from bot.policy.policies import DEFAULTS
from bot.policy.rules import rules_for
from bot.policy.subjects import KINDS
from tests.policy.shop import KEY, SHOP, WEB, edited, policies, refusing

ONE_REPLICA = edited({"Deployment/web spec replicas": 1})
MANUAL = (Path(__file__).parents[2] / "docs/policies.md").read_text()


def rule(refuse, each="field", more=""):
    return f"rules:\n- name: mine\n  reason: We need it.\n  each: {each}\n  refuse: {refuse}\n{more}"


def judged(rules, after=ONE_REPLICA):
    return safeguards(policies(rules=rules), {KEY: Change(SHOP, after)})


def test_an_own_rule_adds_to_the_defaults_and_is_cited_with_its_line():
    rules = rule('path == "spec.replicas" && new < 2')
    assert judged(rules).detail == "`mine` (policies/rules.yaml:5) refuses Deployment/web, `spec.replicas`. We need it."
    assert refusing(SHOP, edited({"Deployment/web spec replicas": 0}), rules=rules) == {"mine", "scaled-to-zero"}
    assert judged("").outcome == "passed"


def test_an_own_rule_may_be_for_some_applications():
    rules = rule("true", more="  applications: [cart]")
    assert refusing(SHOP, ONE_REPLICA, rules=rules) == set()
    assert refusing(SHOP, ONE_REPLICA, rules=rules, key=AppKey("argocd", "cart")) == {"mine"}


def test_a_default_is_turned_off_by_name_and_only_where_it_says():
    rules = "turn_off: [{rule: floating-image, applications: [preview-*], reason: Previews follow a branch.}]"
    after = edited({f"{WEB} image": ("1.4.2", "main")})
    assert refusing(SHOP, after, rules=rules) == {"floating-image"}
    assert refusing(SHOP, after, rules=rules, key=AppKey("argocd", "preview-7")) == set()


@pytest.mark.parametrize(
    ("registry", "image", "allowed"),
    [
        ("quay.io", "quay.io/team/web:1.5.0", True),
        ("quay.io/team/", "quay.io/team/web:1.5.0", True),
        ("quay.io/team/apps", "quay.io/team/apps/web:1.5.0", True),
        ("quay.io/team", "quay.io/teammate/web:1.5.0", False),
        ("quay.io", "quay.io.example/team/web:1.5.0", False),
    ],
)
def test_registries_can_be_added(registry, image, allowed):
    assert bool(refusing(SHOP, edited({f"{WEB} image": image}), rules=f"registries: [{registry}]")) != allowed


def test_the_cap_on_growth_can_be_moved():
    assert refusing(SHOP, edited({f"{WEB} resources limits memory": "1Gi"}), rules="limit_growth: 8") == set()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (rule("new <"), "5: mine: Syntax error"),
        (rule("nwe < 2"), "5: mine: undeclared reference to 'nwe'; a rule for each field has old, new"),
        (rule("1 + 1"), "5: mine: it should be true or false"),
        (rule("!has(new.spec)"), "5: .*put it in quotes"),
        (rule("true", each="feild"), "4: rules.each: should be one of resource, field"),
        (rule("true").replace("mine", "probe-removed"), "2: there is already a rule called probe-removed"),
        (rule("true").replace("  reason: We need it.\n", ""), "2: rules.reason: is missing"),
        ("turn_off:\n- rule: floating-images\n  reason: x", "2: no default rule .*did you mean floating-image"),
        (rule("new.spec == 1"), "5: the rule `mine` could not be evaluated for Deployment/web, `spec.replicas`"),
        (rule("new"), "5: the rule `mine` could not be evaluated .*true or false"),
        (rule("quantity(path) > 1.0"), "5: the rule `mine` could not be evaluated .*not a quantity"),
        (rule('count(path, "(") > 1'), "5: the rule `mine` could not be evaluated"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_rule_fails_a_harmless_change_and_names_its_line(rules, message):
    result = judged(rules)
    assert result.outcome == "failed"
    assert re.search(f"policies/rules.yaml:{message}", result.detail)


def test_every_application_that_a_change_reaches_is_judged_by_its_own_rules():
    change, other = Change(SHOP, edited({f"{WEB} livenessProbe": None})), AppKey("argocd", "staging")
    rules = "turn_off: [{rule: probe-removed, applications: [shop], reason: It has a watchdog.}]"
    assert safeguards(policies(rules=rules), {KEY: change, other: change}).detail.startswith("In staging, `probe-rem")


def test_an_objection_shows_no_value():
    after = edited({f"{WEB} env [DB_PASSWORD]": {"name": "DB_PASSWORD", "value": "canary"}})
    assert "DB_PASSWORD" in judged("", after).detail
    assert "canary" not in judged("", after).detail


@pytest.mark.parametrize("odd", [None, 7, "text", [None], {"a": [[]]}, 2**70])
def test_a_malformed_manifest_gets_a_verdict(odd):
    for place in (WEB, f"{WEB} env", f"{WEB} livenessProbe", "Role/web rules", "NetworkPolicy/db spec ingress"):
        assert judged("", edited({place: odd})).check == "Safeguards"


def test_the_examples_are_valid_and_the_manual_names_every_rule_and_kind():
    commented = "".join(re.findall(r"(?m)^#(   .*\n)", (DEFAULTS / "rules.yaml").read_text())[:5])
    (manual,) = re.findall(r"(?s)```yaml\n# policies/rules.yaml\n(.*?)```", MANUAL)
    for example in (manual, f"rules:\n{textwrap.dedent(commented)}"):
        assert any(each.own for each in rules_for(policies(rules=example), KEY)[0])
    for name in (*KINDS, *(each.text.name for each in rules_for(policies(), KEY)[0])):
        assert f"`{name}`" in MANUAL


def test_a_change_past_the_limit_of_size_is_refused():
    result = judged("", edited({"ConfigMap/files data big.conf": "".join(f"k{n} v\n" for n in range(10_001))}))
    assert result.outcome == "failed"
    assert "more than 10,000 settings differ" in result.detail
