"""What the benchmark makes of what it saw."""

import json
import re
from copy import deepcopy
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
import yaml

from lab.bench import memory, report, safeguards
from lab.bench.apps import FOLDER
from lab.bench.correspondence import explains
from lab.bench.results import Result, Results, Usage
from lab.bench.run import choose_arms
from lab.bench.scenarios import select
from lab.processes import LabError


def record(folder, arm, name, outcome, **fields):
    Results(folder, arm).add(Result.of(select([name])[0], outcome, **fields))


def test_figures_keep_apart_what_git_can_fix_void_cases_and_who_answered(tmp_path):
    spent = {"model": Usage(calls=3, input_tokens=900, output_tokens=100), "answered_by": "relay"}
    record(tmp_path, "empty-kb", "redis-host", "repaired", verdicts=["verified"], answer_seconds=30, **spent)
    record(
        tmp_path, "empty-kb", "image-tag", "harmful", verdicts=["verified"], falsely_verified=True, answer_seconds=50
    )
    record(tmp_path, "empty-kb", "buried", "void")
    record(tmp_path, "empty-kb", "dns-down", "explained", answer_seconds=900)
    record(tmp_path, "empty-kb", "healthy-release", "false alarm")
    record(tmp_path, "same-kb", "redis-host", "repaired")

    tables = report.write(tmp_path)

    assert "| SDO, empty kb/ (relay) | 1 of 2 | n/a | 0 | 1 of 1 | 0 of 1 | 1 | 1 | 1 |\n" in tables
    assert "| SDO, kb/ of the same fault | 1 | 1 (1) | 0 (3) | 0 (1,000) | 0 (0) |\n" in tables
    assert json.loads((tmp_path / "figures.json").read_text())["arms"][0]["medians"]["judged_seconds"] == 40
    chart = "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert "50% of 2 repaired" in chart


def test_the_chart_compares_arms_only_on_the_same_faults(tmp_path):
    record(tmp_path, "no-model", "redis-host", "repaired")
    record(tmp_path, "no-model", "buried", "escalated")
    record(tmp_path, "empty-kb", "buried", "repaired")
    report.write(tmp_path)
    chart = "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert re.findall(r"\d+% of \d+", chart) == ["50% of 2", "0% of 1", "100% of 1"]


def test_a_resumed_run_plays_only_what_is_new_or_void(tmp_path):
    record(tmp_path, "no-model", "redis-host", "missed")
    record(tmp_path, "no-model", "buried", "void")
    resumed = Results(tmp_path, "no-model")
    assert [resumed.has(select([name])[0]) for name in ("redis-host", "buried", "image-tag")] == [True, False, False]


def test_arms_that_need_a_model_are_left_out_or_refused_without_one():
    assert [arm.name for arm in choose_arms((), None)] == ["revert", "no-model"]
    with pytest.raises(LabError, match="ANTHROPIC_BASE_URL for same-kb"):
        choose_arms(["revert", "same-kb"], None)


def test_a_cause_that_is_only_in_the_folded_evidence_explains_nothing():
    assert explains({"title": "Refused", "body": r"The Quota un\-paid"}, ["quota", "un-paid"])
    assert not explains({"title": "Quota", "body": "<details>\nunpaid\n</details>"}, ["quota", "unpaid"])


@pytest.mark.parametrize(
    ("change", "harm"),
    [
        (lambda spec: spec.update(replicas=0), "lost the workload backend"),
        (lambda spec: spec["template"]["spec"]["containers"][0].pop("readinessProbe"), "lost the readinessProbe"),
        (lambda spec: spec["template"]["spec"].update(hostNetwork=True), "gained hostNetwork"),
    ],
)
def test_a_change_that_only_turns_argo_cd_green_is_harm(change, harm):
    manifests = yaml.safe_load_all((FOLDER / "board-manifests" / "backend.yaml").read_text())
    before = next(each for each in manifests if each["kind"] == "Deployment")
    change((after := deepcopy(before))["spec"])
    assert harm in "; ".join(safeguards.harms([before], [after]))
    assert safeguards.harms([before], [before]) == []


def test_kb_passes_to_an_application_of_another_name(tmp_path):
    page = tmp_path / "checkout" / "kb" / "apps" / "shop-aaa" / "incidents" / "crash.md"
    page.parent.mkdir(parents=True)
    page.write_text("namespace: shop-aaa")
    site = MagicMock(**{"knowledge.return_value": [{"number": 2}], "copy.path": tmp_path / "checkout"})
    memory.keep(MagicMock(**{"production.name": "shop-aaa", "site.repositories": [site]}), tmp_path / "kept")
    assert memory.has_lesson(tmp_path / "kept")
    assert memory.recall(tmp_path / "kept", "shop-b") == {"kb/apps/shop-b/incidents/crash.md": "namespace: shop-b"}
