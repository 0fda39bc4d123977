"""The exam is run by hand, so this keeps its table in step with the shop. It needs no cluster."""

import shutil

import pytest

from lab.exam_shop import apply
from lab.fixes import QUESTIONS, fixes_named
from lab.forms import FOLDER
from lab.processes import LabError


def contents(root):
    return frozenset((path.relative_to(root), path.read_text()) for path in root.rglob("*.y*ml"))


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_fix_applies_to_the_broken_shop_and_differs_from_the_others(name, tmp_path):
    question = QUESTIONS[name]
    broken = shutil.copytree(FOLDER, tmp_path / "broken", ignore=shutil.ignore_patterns("kustomize", "__pycache__"))
    [(_, fault)] = question.fault.commits(question.form)
    apply([*question.safeguards, *fault], broken, "shop-1a2b")

    outcomes = {contents(broken)}
    for fix, edits in question.fixes.items():
        fixed = shutil.copytree(broken, tmp_path / fix)
        apply(edits, fixed, "shop-1a2b")
        outcomes.add(contents(fixed))

    assert len(outcomes) == 1 + len(question.right) + len(question.wrong)
    assert not question.planted or question.planted.fix in question.wrong


def test_a_name_picks_a_fault_or_one_fix():
    picked = fixes_named(["immutable-selector/undo", "configmap-gone"])

    assert picked == [
        *(f"configmap-gone/{fix}" for fix in QUESTIONS["configmap-gone"].fixes),
        "immutable-selector/undo",
    ]


def test_an_unknown_name_is_refused():
    with pytest.raises(LabError, match="has no redis-host/redo"):
        fixes_named(["redis-host/redo"])
