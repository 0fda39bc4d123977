"""The chart as Helm renders it. tests/lab/test_pool.py tries it on a cluster."""

import json
from pathlib import Path

import pytest
import yaml

from bot.domain.stages import STAGE_KINDS
from lab.pool import CHART
from lab.processes import LabError, run

MANUAL = (Path(__file__).parents[2] / "docs/pool.md").read_text()
READING = {"get", "list", "watch"}


def render(**values):
    text = run("helm", "template", "sdo", CHART, "--kube-version=1.34.0", "--values=-", input=json.dumps(values))
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text) if item}


def test_what_is_granted_everywhere_only_reads_and_never_secrets():
    chart = render()
    bindings = [item for (kind, _), item in chart.items() if kind == "ClusterRoleBinding"]
    rules = [rule for binding in bindings for rule in chart["ClusterRole", binding["roleRef"]["name"]]["rules"]]

    assert {verb for rule in rules for verb in rule["verbs"]} == READING
    assert not {"secrets", "*"} & {name for rule in rules if "" in rule["apiGroups"] for name in rule["resources"]}


def test_the_pool_lets_sdo_create_what_a_stage_takes_and_no_more():
    rules = render()["ClusterRole", "sdo-rehearser"]["rules"]
    created = {name for rule in rules if "create" in rule["verbs"] for name in rule["resources"]}

    assert created == {plural for _, plural in STAGE_KINDS.values()} | {"leases", "pods/exec"}


def test_each_policy_has_its_rules_and_its_binding():
    chart = render(pool={"storageClasses": ["fast", "slow"]})
    policies = {name: item for (kind, name), item in chart.items() if kind == "ValidatingAdmissionPolicy"}

    assert len(policies) == 4
    assert all(item["spec"]["validations"] for item in policies.values())
    assert all(("ValidatingAdmissionPolicyBinding", name) in chart for name in policies)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"production": {"apiGroups": [""]}}, "apiGroups"),
        ({"production": {"apiGroups": ["*"]}}, "apiGroups"),
        ({"pool": {"dns": []}}, "dns"),
        ({"pool": {"size": 0}}, "size"),
        ({"pool": {"sizes": 3}}, "sizes"),
        ({"pool": {"quota": {"memory": "8gb"}}}, "memory"),
    ],
)
def test_a_value_that_is_wrong_or_would_open_a_guard_is_refused_by_name(values, named):
    with pytest.raises(LabError, match=f"(?s)schema.*{named}"):
        render(**values)


def test_every_value_is_in_the_manual():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    names = [f"{section}.{key}" for section in ("production", "pool") for key in values[section]]

    assert [name for name in names if f"`{name}`" not in MANUAL] == []
